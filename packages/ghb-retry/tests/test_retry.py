import json

import pytest
from ghb_core.model.item import Item
from ghb_core.model.refusal import BUSY_HERE
from ghb_retry.verdict import judge

PARKED = ["claude", "ai-need-attention"]


@pytest.mark.parametrize(
    ("item", "around", "code"),
    [
        ({}, {}, "queued"),
        ({}, {"lease": "free"}, "queued"),
        ({"removal_doubts": {"ai-need-attention": "eve"}}, {}, "queued"),
        ({"labels": ["claude"]}, {"trouble": True}, "queued"),
        ({"labels": ["claude", "ai-in-progress"]}, {"trouble": True, "lease": "held"}, "queued"),
        ({"closed": True}, {}, "closed"),
        ({"labels": [*PARKED, "ai-complete"]}, {"trouble": True}, "complete"),
        ({}, {"lease": "held", "holder": BUSY_HERE, "trouble": True}, "running"),
        ({"labels": ["claude"]}, {}, "not-parked"),
        ({"round": 1, "limited_in_round": 0}, {"lease": "limited"}, "limited"),
        ({"labels": ["ai-need-attention"], "opt_in_doubts": {}}, {}, "would-not-run"),
        ({"opt_in_doubts": {"claude": "eve"}}, {}, "would-not-run"),
        ({"text_doubt": "eve"}, {}, "would-not-run"),
        ({"labels": [*PARKED, "ai-in-progress"]}, {}, "would-not-run"),
    ],
)
def test_which_items_go_back(item, around, code):
    given = Item(**{"labels": PARKED, "opt_in_doubts": {"claude": None}} | item)
    assert judge(given, around.get("lease"), around.get("holder"), has_trouble="trouble" in around).code == code


def codes(result):
    return {record["number"]: record["retry"]["code"] for record in result.records}


def test_a_bots_token_puts_what_waits_back_in_the_queue(world):
    world.host.env["GH_TOKEN"] = "t-bob"
    world.configure(trusted=["ann"])
    parked, done = world.add_issue(labels=PARKED), world.add_issue(labels=["claude", "ai-complete"])

    result = world.run("bash", "-c", """ghb-status --jq 'select(.state=="waiting")' | ghb-retry""")

    assert codes(result) == {parked: "queued"}
    assert (world.labels(parked), world.labels(done)) == ({"claude"}, {"claude", "ai-complete"})
    assert world.run("ghb-discover", "--jq", ".number").stdout == f"{parked}\n"


def test_arguments_a_pause_on_this_host_and_a_dry_run(world):
    paused, parked = world.add_issue(), world.add_issue(labels=PARKED)
    done = world.add_issue(labels=["claude", "ai-complete"])
    troubles = world.host.state / "troubles.json"
    troubles.parent.mkdir(parents=True)
    troubles.write_text(json.dumps({f"ann/app#{paused}": {"needs_person": True, "until": "2999-01-01T00:00:00Z"}}))
    named = ["nonsense", f"Ann/App#{paused}", "99", world.api("GET", f"issues/{parked}")["html_url"], done]
    expected = {paused: "queued", parked: "queued", done: "complete"}

    assert codes(world.run("ghb-retry", "--dry-run", *named, check=2)) == expected
    assert troubles.exists()
    assert not any(entry["write"] for entry in world.github.log())

    result = world.run("ghb-retry", *named, check=2)

    assert codes(result) == expected
    assert all(
        part in result.stderr for part in ("not 'nonsense'", "#99: there is no such", "left alone: it is complete")
    )
    assert not troubles.exists()
    assert world.labels(parked) == {"claude"}


@pytest.mark.scenario
def test_an_item_that_another_host_has_is_left_alone(world):
    n = world.add_issue()
    world.add_host().run("ghb-claim", stdin=[{"repo": "ann/app", "number": n}])
    assert codes(world.run("ghb-retry", n)) == {n: "running"}
    assert world.labels(n) == {"claude", "ai-in-progress"}
