"""ghb's notes in a pull request's description, as `pull.ensure` keeps them."""

import sys

import pytest
from harness import WORK

ENSURE = """
import json, sys
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.model.lifecycle import RunFacts
from ghb_core.model.record import Record
from ghb_core.model.summary import Summary
from ghb_core.model.terms import Terms
from ghb_report import pull

config = Config()
item = items.read(config, "ann/app", 1)
salvage = {"commits": 1, "branch": item.pull.head}
record = Record.parse({"repo": "ann/app", "number": 1, "salvage": salvage})
facts = RunFacts(record, Terms(), Summary.parse(sys.argv[2]), item, item)
pull.ensure(facts, config, item, "claude", complete=True, notes=json.loads(sys.argv[1]))
"""


def ensure(world, notes, said=""):
    """The description afterwards, and how many requests were made for it."""
    world.github.reset_log()
    world.run(sys.executable, "-c", ENSURE, notes, said)
    return world.pulls()[0]["body"], len([entry for entry in world.github.log() if "/pulls/" in entry["path"]])


@pytest.mark.scenario
def test_notes_are_kept_apart_from_the_agents_text_and_the_owners(world):
    world.add_issue()
    world.agent(WORK | {"message": "<ghb-pr>Fix B\nFirst text</ghb-pr>\nghb-outcome: complete"})
    world.tick()

    body, _ = ensure(world, '"Not verified"')
    assert "Not verified" in body
    assert ensure(world, '"Not verified"') == ensure(world, "null") == (body, 0)

    body, _ = ensure(world, "null", "<ghb-pr>Fix B\nSecond text</ghb-pr>")
    assert "Second text" in body
    assert "Not verified" in body

    mine = "Mine\r\n\r\n" + body[body.index("<!-- ghb notes") :] + "\r\nAnd below"
    world.api("PATCH", "pulls/2", {"body": mine})
    assert ensure(world, '"Verified"', "<ghb-pr>T\nThird text</ghb-pr>")[0] == mine.replace("Not verified", "Verified")
    assert ensure(world, '""')[0] == "Mine\r\nAnd below"
