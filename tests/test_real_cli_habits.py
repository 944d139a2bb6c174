"""Old CLIs, the allowance before a run, floods of output, and limits at awkward moments."""

import json
import sys
from pathlib import Path

import pytest
from ghb_core.host.builds.size_limit import MAX_BYTES
from harness import WORK

pytestmark = pytest.mark.scenario


def pauses(world):
    return world.run("ghb-limit", "--list").records


def test_an_old_cli_that_fails_without_a_word_pauses_its_provider_at_no_cost(world):
    world.configure(attempts=1)
    world.add_issue()
    (world.agent_dir / "claude").write_text('#!/bin/sh\n[ "$1" != --version ] || echo "2.1.200 (Claude Code)"\n')

    assert "claude 2.1.200 is too old" in world.tick(check=1).stderr

    assert [pause["kind"] for pause in pauses(world)] == ["outdated"]
    assert world.labels(1) == {"claude"}
    world.install("claude")
    world.run("ghb-limit", "--clear", "claude")
    world.tick()
    assert "ai-complete" in world.labels(1)


@pytest.mark.parametrize(("reserve", "used", "asks", "runs"), [("20%", 85, 1, 0), ("20%", 10, 1, 2), (None, 85, 0, 2)])
def test_the_allowance_is_read_once_and_only_for_a_reserve(world, reserve, used, asks, runs):
    (world.host.home / ".claude").mkdir(exist_ok=True)
    (world.host.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": {"accessToken": "dummy"}}))
    world.configure(providers={"claude": {"reserve": reserve}})
    world.agent(WORK | {"used": used})
    for _ in range(2):
        world.add_issue()
        world.tick()
    events = [entry["event"] for entry in world.agent_log()]
    assert (events.count("allowance"), events.count("start")) == (asks, runs)


@pytest.mark.parametrize(("label", "program"), [("codex", "codex"), ("cursor", "agent"), ("aider", "aider")])
def test_a_limit_during_the_ask_for_an_outcome_pauses_the_provider(world, label, program):
    world.install(program)
    world.configure(providers={label: {"command": program}})
    world.add_issue(labels=[label])
    limited = {"match": "stated no outcome", "commit": None, "outcome": "limit", "message": "Usage limit reached."}
    world.agent(WORK | {"message": "I fixed it."}, [limited])
    assert world.tick().records[0]["report"]["outcome"] == "paused"
    assert [pause["provider"] for pause in pauses(world)] == [label]


def test_an_outage_during_the_ask_for_an_outcome_parks_nothing(world):
    n = world.add_issue()
    outage = {"match": "stated no outcome", "commit": None, "outcome": "error", "message": "API Error: 529 Overloaded"}
    world.agent(WORK | {"message": "I fixed it."}, [outage])

    [record] = world.tick(check=1).records

    assert (record["limit"]["kind"], record["report"]["outcome"]) == ("transient", "retry")
    assert record["salvage"]["pushed"]
    assert world.labels(n) == {"claude"}


def test_a_flood_of_output_is_cut_and_the_limit_after_it_is_read(world):
    world.add_issue()
    flood = "import os\nfor fd in 1, 2: open(f'/proc/{os.getppid()}/fd/{fd}', 'a').write(('0' * 9999 + '\\n') * 4500)"
    world.agent({"run": [[sys.executable, "-c", flood]], "outcome": "limit"})
    [record] = world.tick().records
    assert record["limit"]["kind"] == "limit"
    for name in ("transcript", "stderr"):
        assert MAX_BYTES / 4 < Path(record["run"][name]).stat().st_size <= MAX_BYTES
