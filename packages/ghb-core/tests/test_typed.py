"""Typed values keep what they do not know, and name what is wrong."""

import pytest
from ghb_core.base import stored
from ghb_core.base.errors import UsageError
from ghb_core.model.record import Record
from ghb_core.model.state import Session, WorkspaceState
from ghb_core.tool.records import parse_record

ITEM = {"repo": "ann/app", "number": 1}


def test_a_record_is_written_back_as_it_was_read():
    given = ITEM | {"mine": [1], "parse": 2, "provider": None, "run": {"status": "failed", "mine": {"a": None}}}
    assert Record.parse(given).to_json() == given


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"run": {"status": "success", "ended": "yesterday"}}, "`run.ended` must be a time"),
        ({"run": {"status": "fine"}}, "`run.status` must be one of success, "),
        ({"run": {"status": "success", "tokens": {"input": "many"}}}, "`run.tokens.input` must be a whole number"),
        ({"run": {"status": "success", "seconds": float("inf")}}, "`run.seconds` must be a number"),
        ({"claim": {"file": "f"}}, "`claim.id` must be given"),
        ({"lease": {"number": True}}, "`lease.number` must be a whole number"),
        ({"salvage": {"concerns": "one"}}, "`salvage.concerns` must be a list"),
    ],
)
def test_a_bad_value_is_named(home, fields, message):
    with pytest.raises(ValueError, match=message):
        parse_record(ITEM | fields)


def test_a_record_may_be_typed_loosely(home):
    nulls = dict.fromkeys(("skipped", "task", "labels", "error", "claim", "request", "lease", "opt_in"))
    record = parse_record(ITEM | nulls | {"provider": " CLAUDE"})
    assert (record.provider, record.task, record.is_skipped, record.is_discovered) == ("claude", "work", False, False)


def test_a_damaged_stored_value_takes_its_default_and_a_later_format_is_refused(tmp_path):
    path = tmp_path / "facts.json"
    path.write_text('{"branch": "b", "aside": 5, "sessions": {"claude": {"id": "s", "cost": "free"}}}')
    state = stored.read(WorkspaceState, path)
    assert (state.branch, state.aside, state.sessions["claude"]) == ("b", (), Session(id="s"))
    path.write_text('{"version": 2}')
    with pytest.raises(UsageError, match="upgrade ghb"):
        stored.read(WorkspaceState, path)
