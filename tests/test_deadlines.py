"""A GitHub that hangs, trickles or lags, and a token that changes under a run."""

import os
import signal

import psutil
import pytest
from ghb_core.base import clock
from ghb_core.base.errors import UnavailableError
from ghb_core.config.loading import load_config
from ghb_core.github import client, comments, items
from ghb_core.host import store
from ghb_core.model.item import HiddenLine
from harness import REPO, WORK, wait_for

FOR_EVER = 600
SOON = 20  # Seconds. It is less than the deadline of any one call, so only a call that was cut short can meet it.


@pytest.fixture
def in_process(world, monkeypatch):
    """The host's environment in this process, with no waits between tries."""
    monkeypatch.setattr(os, "environ", world.host.env)
    monkeypatch.setattr(clock, "FIRST_BACK_OFF", 0)
    client.client.cache_clear()
    load_config.cache_clear()
    yield
    client.client.cache_clear()
    load_config.cache_clear()


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    ("kind", "seconds"), [("delay", FOR_EVER), ("trickle", 0.1), ("trickle", 0.0004)], ids=["hang", "headers", "body"]
)
def test_a_reply_that_does_not_end_in_time_is_given_up(world, monkeypatch, kind, seconds):
    monkeypatch.setattr(client, "REPLY_DEADLINE", 0.5)
    world.add_issue(body="x" * 20_000)
    world.github.add_fault(kind, seconds=seconds)
    with pytest.raises(UnavailableError):
        client.GitHub("t-ann").get(f"/repos/{REPO}/issues")
    assert len(world.github.log()) == client.TRIES


@pytest.mark.usefixtures("in_process")
def test_a_git_call_that_trickles_is_given_up(world):
    copy = store.Store(REPO)
    copy.create()
    world.github.add_fault("trickle", git=True, seconds=0.05)
    with pytest.raises(UnavailableError, match="no answer"):
        copy.read_remote("list", "ls-remote", "origin", timeout=0.3)


def is_struck(world):
    return any(entry["fault"] for entry in world.github.log())


@pytest.mark.parametrize(
    "hanging", [{}, {"git": True}, {"path": "graphql", "skip": 1}], ids=["scan", "lease", "read under the lease"]
)
def test_a_signal_ends_a_tick_that_holds_nothing(world, hanging):
    n = world.add_issue()
    world.github.add_fault("delay", seconds=FOR_EVER, **hanging)
    tick = world.start("handle-issues")
    wait_for(lambda: is_struck(world))
    started = psutil.Process(tick.pid).children(recursive=True)

    tick.send_signal(signal.SIGTERM)

    world.finish(tick, check=False, timeout=SOON)
    wait_for(lambda: not any(process.is_running() and process.status() != "zombie" for process in started), 5)
    assert world.labels(n) == {"claude"}
    assert not world.leases()


def test_the_watch_skips_ticks_while_three_scans_hang(world):
    world.github.add_fault("delay", seconds=FOR_EVER)
    watch = world.start("handle-issues", "--watch", "1")
    seen = set()

    def children():
        found = psutil.Process(watch.pid).children()
        seen.update(child.pid for child in found)
        return found

    wait_for(lambda: children() and len(seen) > 10)

    assert len(children()) <= 4  # Three ticks, and the sleep.
    watch.send_signal(signal.SIGTERM)
    world.finish(watch, timeout=SOON)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(("stale_reads", "posts"), [(1, 1), (5, 2)])
def test_a_comment_is_not_doubled_when_its_reply_is_dropped_and_reads_are_stale(world, stale_reads, posts):
    n = world.add_issue()
    world.github.add_fault("drop_after", method="POST", path="/comments$", count=1)
    config = load_config()
    item = items.read(config, REPO, n)
    world.github.add_fault("stale", path="graphql|/comments", count=stale_reads)

    url = comments.post(config, item, "claude", "Done.", HiddenLine(run="a1"))

    assert [each["html_url"] for each in world.api("GET", f"issues/{n}/comments")] == [url]
    sent = [entry for entry in world.github.log() if entry["method"] == "POST" and entry["path"].endswith("/comments")]
    assert len(sent) == posts


@pytest.mark.usefixtures("in_process")
def test_the_second_copy_of_a_thread_reply_is_deleted(world):
    n = world.add_issue(labels=[], pull={"head": "topic"}, review_comments=[{"author": "bob", "body": "Why?"}])
    [question] = world.api("GET", f"pulls/{n}/comments")
    world.github.add_fault("drop_after", method="POST", path="/replies$", count=1)
    config = load_config()
    item = items.read(config, REPO, n)
    world.github.add_fault("stale", path="graphql|/comments", count=5)

    url = comments.reply(config, item, question["id"], "claude", "Because.", HiddenLine(run="a1"))

    assert [each["html_url"] for each in world.api("GET", f"pulls/{n}/comments")] == [question["html_url"], url]
    assert [entry["method"] for entry in world.github.log() if entry["write"]] == ["POST", "POST", "DELETE"]


@pytest.mark.usefixtures("in_process")
def test_an_answer_that_its_thread_refuses_becomes_a_comment(world):
    world.push("topic", {"a.txt": "a\n"})
    n = world.api("POST", "pulls", {"title": "Topic", "head": "topic", "base": "main"})["number"]
    world.github.add_fault("error", method="POST", path="/replies$", status=422)
    config = load_config()

    comments.reply(config, items.read(config, REPO, n), 1, "claude", "Because.", HiddenLine(run="a1"))

    [posted] = world.comments(n)
    assert posted.endswith("Because.")


@pytest.mark.scenario
def test_a_token_file_that_is_replaced_during_a_run_is_used_at_once(world):
    token_file = world.host.home / "token"
    token_file.write_text("t-ann")
    world.configure(token_file=str(token_file))
    n = world.add_issue()
    gate, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})
    tick = world.start("handle-issues", env={"GH_TOKEN": None})
    wait_for(world.agent_runs)

    world.github.seed(users=[{"login": "ann", "token": "t-new"}])
    token_file.write_text("t-new")
    world.github.reset_log()
    gate.touch()
    world.finish(tick)

    assert world.labels(n) == {"claude", "ai-complete"}
    assert {entry["token"] for entry in world.github.log()} == {"t-new"}
