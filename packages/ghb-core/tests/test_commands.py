"""What counts as a command, and when one is spent."""

import pytest
from ghb_core.model import adoption, commands, eligibility
from ghb_core.model.commands import Labelling
from ghb_core.model.item import Item, Mark, PostKind
from ghb_core.model.record import Record
from ghb_core.model.refusal import Skip


@pytest.mark.parametrize(
    ("body", "is_command", "provider"),
    [
        ("/ghb", True, None),
        ("/ghb please also fix the docs", True, None),
        ("/ghb codex", True, "codex"),
        ("/GHB Codex, go on", True, "codex"),
        ("/ghb: codex: go on", True, "codex"),
        ("\r\n\r\n  /ghb\r\ncodex is slow", True, None),
        ("/ghb codex.md is out of date", True, None),
        ("/ghb codexes", True, None),
        ("/ghb-status is broken", False, None),
        ("/ghb/config.yml is wrong", False, None),
        ("/ghb.log is empty", False, None),
        ("> /ghb go", False, None),
        ("`/ghb` go", False, None),
        ("```\n/ghb\n```", False, None),
        ("    /ghb", False, None),
        ("\t/ghb", False, None),
        ("Say /ghb to go on", False, None),
        ("Thanks.\n/ghb", False, None),
        ("<!-- claude-automation -->\n/ghb", False, None),
    ],
)
def test_what_is_a_command(body, is_command, provider):
    assert (commands.is_command(body), commands.provider_in(body, ["claude", "codex"])) == (is_command, provider)


@pytest.mark.parametrize(
    ("added", "is_opted_in", "is_spent"),
    [
        ([], False, False),
        ([("ai-in-progress", "1"), ("ai-complete", "2")], True, False),
        ([("ai-in-progress", "4"), ("ai-complete", "6")], True, False),  # It came too late for that round.
        ([("ai-in-progress", "5"), ("ai-complete", "5")], True, False),
        ([("ai-need-attention", "6")], False, False),  # Every provider was limited.
        ([("ai-in-progress", "6")], True, False),  # It is running, or is to be tried again.
        ([("ai-in-progress", "6")], False, True),  # It was cancelled.
        ([("ai-in-progress", "6"), ("ai-need-attention", "7")], True, True),
    ],
)
def test_a_command_written_at_5_is_spent_by_a_later_round(added, is_opted_in, is_spent):
    assert commands.is_spent("5", [Labelling(*each) for each in added], (), is_opted_in=is_opted_in) == is_spent


@pytest.mark.parametrize(("summarised", "is_spent"), [({0, 1}, False), ({1}, False), ({0}, True)])
def test_a_round_whose_summary_lacks_the_command_does_not_spend_it(summarised, is_spent):
    """A review has the time at which it was begun, so whole rounds can pass before it is submitted."""
    added = [("ai-in-progress", "1"), ("ai-complete", "2"), ("ai-in-progress", "6"), ("ai-complete", "7")]
    assert commands.is_spent("5", [Labelling(*each) for each in added], summarised, is_opted_in=True) == is_spent


@pytest.mark.parametrize(("answered", "is_answered"), [("comment-7", True), ("comment-8", False), ("inline-7", False)])
def test_the_drain_leaves_a_mention_that_a_tick_answered_as_a_command(answered, is_answered):
    request = {"kind": "comment", "id": 7, "key": "comment-7"}
    record = Record.parse({"repo": "ann/app", "number": 1, "request": request})
    item = Item(marks=[Mark(id=9, url="", kind=PostKind.COMMENT, commands=[answered])])
    assert (eligibility.request_refusal(record, item, leased=False).code == Skip.ANSWERED) == is_answered


@pytest.mark.parametrize(("edited_at", "is_doubted"), [(None, False), ("4", False), ("5", True), ("6", True)])
def test_a_request_at_5_adopts_only_earlier_text(edited_at, is_doubted):
    assert bool(adoption.doubt(edited_at, "5")) == is_doubted
