"""The present, the morning report, transcripts and the monitoring check."""

import json
import os
from pathlib import Path

import pytest
from harness import WORK, wait_for
from host import WIDE, on_terminal
from markdown_it import MarkdownIt

HOSTILE = "[red]x[/b] \x1b]0;title\x07 | <img> *a* [b](http://c) `d` :smile: @bob"
ASK = {"message": "Which colour?\nghb-outcome: need-attention"}


def states(host, *args, **options):
    found = host.run("ghb-status", *args, **options).records
    return {(each["state"], each.get("number") or each.get("provider")): each for each in found}


def shown(world, *args):
    return on_terminal(lambda terminal: world.start("ghb-status", *args, stdout=terminal, env=WIDE))


def held_until(path):
    return {"run": [["sh", "-c", f"until [ -e '{path}' ] || [ ! -d '{path.parent}' ]; do sleep 0.05; done"]]}


def test_a_night_of_every_outcome(world):
    world.install("codex")
    world.configure(attempts=1)
    done, asked, crashed = (world.add_issue(title=HOSTILE) for _ in range(3))
    limited, strangers = world.add_issue(labels=["codex"]), world.add_issue(author="eve")
    rules = [{"match": rf"app#{asked}\b", **ASK}, {"match": rf"app#{crashed}\b", "outcome": "crash"}]
    world.agent(rules=[*rules, {"cli": "codex", "outcome": "limit"}])
    world.tick(check=1)
    queued, behind = world.add_issue(), world.add_issue(labels=["codex"])
    with (world.host.state / "history.jsonl").open("a") as history:
        history.write('{"event": "cut sho')
    (world.host.state / "history.jsonl").rename(world.host.state / "history.jsonl.1")
    old = {"event": "pr-ready", "at": "2001-01-01T00:00:00Z", "repo": "ann/app", "number": 99}
    (world.host.state / "history.jsonl").write_text(json.dumps(old) + "\n")

    now = states(world)
    assert now.keys() == {
        *(("done", done), ("waiting", asked), ("waiting", crashed), ("queued", limited), ("queued", queued)),
        *(("queued", behind), ("skipped", strangers), ("paused", "codex"), ("tick", None)),
    }
    assert now["waiting", asked]["reason"] == "Which colour?"
    assert "eve, is not trusted" in now["skipped", strangers]["reason"]

    night = world.run("ghb-status", "--since", "12h").records
    happened = sorted((each["section"], each.get("number") or 0) for each in night if "event" in each)
    assert happened == [("failures", crashed), ("limits", 0), ("pull-requests", done), ("questions", asked)]
    claude, codex, repo = (each for each in night if "runs" in each)
    assert (claude["runs"], claude["cost"], claude["tokens"]["output"], claude["unpriced"]) == (3, 0.02, 20, 1)
    assert (codex["cost"], repo["repo"], repo["runs"]) == (None, "ann/app", 4)
    assert [each["section"] for each in world.run("ghb-status", "--since=1h", "--repo=a/b").records] == ["limits"]

    for screen in (shown(world), shown(world, "--since", "12h")):
        assert "[red]x[/b] ]0;title | <img> *a* [b](http://c) `d` :smile:" in screen
        assert "Which colour?" in screen
        assert "\x1b]0;" not in screen
    page = MarkdownIt().enable("table").render(world.run("ghb-status", "--since", "12h", "--markdown").stdout)
    assert "<td>[red]x[/b] ]0;title | &lt;img&gt; *a* [b](http://c) `d` :smile:" in page
    assert "<td>$0.02+</td>" in page
    assert "@bob" not in page

    log = world.run("ghb-status", "--log", f"ann/app#{limited}").stdout
    assert "! You've hit your usage limit" in log
    assert "-- paused." in log
    (world.host.state / "history.jsonl.1").unlink()  # As after a crash, only the claim file names the provider.
    assert "Which colour?" in world.run("ghb-status", "--log", f"ann/app#{asked}").stdout.splitlines()


def test_a_live_run_shows_on_every_host_and_can_be_followed(world):
    n, go = world.add_issue(), world.agent_dir / "go"
    world.agent(WORK | {"say": ["ghb-stage: plan", "\x1b[31mOn it, oat-secret"], "tool": True, **held_until(go)})
    tick = world.start("handle-issues")
    wait_for(lambda: "ai-plan" in world.labels(n))

    here, there = states(world), states(world.add_host())
    assert here.keys() == there.keys() == {("running", n), ("tick", None)}
    for seen in (here["running", n], there["running", n]):
        assert (seen["provider"], seen["stage"], seen["since"]) == ("claude", "plan", here["running", n]["since"])
    assert here["running", n]["host"] == "this" != there["running", n]["host"]
    assert "still running" in world.run("ghb-status", "--log", f"#{n}").stdout

    url = f"{world.github.url}/ann/app/issues/{n}"
    follower = world.start("ghb-status", "--log", url, "--follow", env={"CLAUDE_CODE_OAUTH_TOKEN": "oat-secret"})
    assert "claude" in os.read(follower.stdout.fileno(), len(f"-- ann/app#{n}, claude")).decode()
    go.touch()
    world.finish(tick)
    lines = world.finish(follower).stdout.splitlines()
    assert lines[1:5] == ["ghb-stage: plan", "On it, [redacted]", "$ Bash make", "Done."]
    assert lines[-1].startswith("-- complete. http")


def test_without_github_it_shows_what_this_host_knows(world):
    n = world.add_issue()
    world.agent(WORK | {"write": {"key": "ghp_" + "aB3dE5gH7jK9" * 3}})
    world.tick(check=False)
    world.configure(repos=None)
    world.github.add_fault("error")

    found = states(world, check=1)

    assert found.keys() == {("waiting", n), ("kept", n), ("tick", None), ("unknown", None)}
    assert "GitHub did not answer GET /repos/ann/app" in found["unknown", None]["reason"]
    assert "ghp_" in Path(found["kept", n]["path"], "key").read_text()
    [failure] = [each for each in world.run("ghb-status", "--since", "1h").records if "event" in each]
    assert "looks like a GitHub token" in failure["reason"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"labels": ["bug"]}, "no opt-in label"),
        ({"state": "closed"}, "it is closed"),
        ({"labels": ["codex"]}, "codex was not found on PATH"),
    ],
)
def test_why_one_issue_was_not_picked_up(world, spec, words):
    n, _ = world.add_issue(**spec), world.add_issue()
    found = states(world, f"ann/app#{n}")
    assert found.keys() == {("skipped", n), ("tick", None)}
    assert words in found["skipped", n]["reason"]


def test_an_issue_in_a_repository_that_ticks_may_not_scan(world):
    world.seed("ann/site")
    world.tick()
    outside, inside = world.add_issue("ann/site"), world.add_issue()
    assert "has looked for claude in ann/site yet" in states(world, f"ann/site#{outside}")["queued", outside]["reason"]
    assert states(world, f"ann/app#{inside}")["queued", inside]["reason"] is None

    world.tick("--repo", "ann/site")
    later = world.add_issue("ann/site")
    assert states(world, f"ann/site#{later}")["queued", later]["reason"] is None


def test_a_dead_login_comes_with_its_remedy(world):
    n = world.add_issue()
    world.agent({"outcome": "auth"})
    world.tick(check=1)
    reason = states(world, f"ann/app#{n}")["paused", "claude"]["reason"]
    assert reason.endswith("; log in again, then run `ghb-limit --clear claude`")


def test_check_fails_when_ticks_stop_or_keep_failing(world):
    assert "no tick has run" in world.run("ghb-status", "--check", check=1).stderr
    world.tick(env={"GH_TOKEN": "t-expired"}, check=2)
    world.run("ghb-status", "--check")
    for _ in range(2):
        world.tick(env={"GH_TOKEN": "t-expired"}, check=2)
    assert "GitHub rejected the token" in world.run("ghb-status", "--check", check=1).stderr

    world.tick()
    world.github.reset_log()
    well = world.run("ghb-status", "--check")
    assert (well.stdout, well.stderr, world.github.log()) == ("", "", [])

    (world.host.state / "last-discover.json").write_text('{"at": "2001-01-01T00:00:00Z"}')
    world.run("ghb-status")  # Looking is no tick.
    assert "ticks have stopped" in world.run("ghb-status", "--check", check=1).stderr


@pytest.mark.parametrize(("outcome", "code"), [("auth", 1), ("limit", 0)])
def test_check_fails_for_a_providers_pause_only_if_it_needs_a_person(world, outcome, code):
    world.add_issue()
    world.agent({"outcome": outcome})
    world.tick(check=False)

    assert ("log in again" in world.run("ghb-status", "--check", check=code).stderr) == bool(code)


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["--since", "yesterday"], 2, "a duration such as"),
        (["--log", "ann/app"], 2, "OWNER/NAME#N"),
        (["--log", "ann/app#7"], 1, "no run of ann/app#7"),
        (["ann/app#7"], 1, "check the number"),
    ],
)
def test_bad_arguments(world, args, code, words):
    assert words in world.run("ghb-status", *args, check=code).stderr
