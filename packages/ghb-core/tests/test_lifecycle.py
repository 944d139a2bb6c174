"""What becomes of an item: its outcome, its attempts and its labels."""

from pathlib import Path

import pytest
from ghb_core.config.schema import Config
from ghb_core.model import lifecycle
from ghb_core.model.item import Item
from ghb_core.model.lifecycle import RunFacts, Why
from ghb_core.model.record import Record
from ghb_core.model.state import ClaimState
from ghb_core.model.summary import Summary
from ghb_core.model.terms import Terms

URL = "https://github.example/ann/app/pull/2"
DONE = {"status": "success", "outcome": "complete", "id": "r1"}
PUSHED = {"commits": 1, "changed": True, "new_commits": True}


def post(id, text, kind="comment"):
    return {"kind": kind, "role": "instruction", "id": id, "url": f"u{id}", "author": "ann", "at": "t", "text": text}


def note(**hidden):
    return {"id": 9, "url": "u9", "kind": "comment", **hidden}


def item(**fields):
    return Item.parse({"repo": "ann/app", "number": 1, "labels": ["claude"], **fields})


def decide(run=DONE, salvage=PUSHED, *, attempts=1, continuations=0, said="Done.", given=None, now=None, **more):
    learnt = {key: more.pop(key) for key in ("lease_lost", "pull_refusal", "summary_refusal") if key in more}
    record = Record.parse(
        {"repo": "ann/app", "number": 1, "provider": "claude", "run": run, "salvage": salvage, **more}
    )
    terms = Terms(attempts=attempts, continuations=continuations)
    facts = RunFacts(record, terms, Summary.parse(said), item(**given or {}), item(**now or given or {}), **learnt)
    return lifecycle.decide(facts, Config())


def error(stage, retry):
    return {"stage": stage, "message": "No", "retry": retry}


# Each row: the facts, then the outcome, the rule and the attempts that the lease is left with.
CASES = [
    ({}, "complete", "finished", 0),
    ({"salvage": {}, "said": "It is in main.py."}, "complete", "finished", 0),
    ({"salvage": {"concerns": ["No change."]}}, "need-attention", "concerns", 0),
    ({"run": DONE | {"outcome": "need-attention"}}, "need-attention", "agent-asked", 0),
    ({"run": DONE | {"outcome": None}}, "need-attention", "concerns", 0),
    ({"run": DONE | {"verify": {"passed": False}}}, "need-attention", "verify-failed", 0),
    ({"run": DONE | {"verify": {"passed": True}}}, "complete", "finished", 0),
    ({"salvage": PUSHED | {"concerns": ["A stash."]}}, "need-attention", "concerns", 0),
    ({"salvage": PUSHED | {"closes": ["ann/app#1"]}}, "complete", "finished", 0),
    ({"salvage": PUSHED | {"closes": ["ann/app#7"]}}, "need-attention", "concerns", 0),
    (
        {"salvage": PUSHED | {"closes": ["ann/app#7"]}, "given": {"posts": [post(3, "As #7")]}},
        "complete",
        "finished",
        0,
    ),
    ({"now": {"posts": [post(3, "Also this")]}}, "need-attention", "concerns", 0),
    ({"now": {"title": "Another"}}, "need-attention", "concerns", 0),
    ({"given": {"pull": {"number": 2, "url": URL}}, "now": {"pull": None}}, "need-attention", "concerns", 0),
    ({"pull_refusal": "No."}, "need-attention", "concerns", 0),
    ({"summary_refusal": "It is locked"}, "need-attention", "summary-refused", 0),
    ({"lease_lost": True}, "lost", "lease-lost", 1),
    ({"salvage": {"lost": True}}, "lost", "lease-lost", 1),
    ({"now": {"closed": True}}, "stopped", "cancelled", 0),
    ({"now": {"labels": []}}, "stopped", "cancelled", 0),
    ({"now": {"labels": ["claude", "ai-complete"]}}, "stopped", "cancelled", 0),
    ({"now": {"notes": [note(run="r1", outcome="need-attention")]}}, "need-attention", "reported-already", 0),
    ({"run": {"status": "failed"}}, "retry", "failed", 1),
    ({"run": {"status": "stalled"}, "attempts": 2}, "retry", "failed", 2),
    ({"run": {"status": "failed"}, "attempts": 3}, "need-attention", "out-of-attempts", 3),
    ({"run": {"status": "failed"}, "limit": {"kind": "transient"}}, "retry", "failed", 1),
    ({"run": {"status": "failed"}, "limit": {"kind": "limit"}, "attempts": 3}, "paused", "provider-paused", 2),
    ({"run": {"status": "failed"}, "limit": {"kind": "auth"}}, "paused", "provider-paused", 0),
    ({"run": {"status": "failed"}, "limit": {"shared": True}, "attempts": 3}, "retry", "shared-failure", 2),
    ({"run": {"status": "failed"}, "limit": {"shared": True}, "continuations": 10}, "retry", "failed", 1),
    ({"run": {"status": "stopped"}, "attempts": 3}, "stopped", "stop-request", 2),
    ({"run": {"status": "setup-failed"}}, "need-attention", "setup-failed", 1),
    ({"run": {"status": "timeout"}, "attempts": 3}, "continue", "making-progress", 0),
    ({"run": {"status": "max-turns"}, "salvage": {}}, "retry", "failed", 1),
    ({"run": {"status": "max-turns"}, "continuations": 10}, "retry", "failed", 1),
    ({"run": None, "error": error("checkout", "never")}, "need-attention", "stage-needs-person", 1),
    ({"run": None, "error": error("checkout", "free"), "attempts": 3}, "retry", "outage", 2),
    ({"error": error("salvage", "counted")}, "retry", "failed", 1),
    ({"error": error("salvage", "counted"), "limit": {"kind": "limit"}}, "need-attention", "stage-needs-person", 1),
    ({"task": "reply", "said": "Yes."}, "complete", "finished", 0),
    ({"task": "reply", "said": ""}, "retry", "no-answer", 0),
]


@pytest.mark.parametrize(("facts", "outcome", "why", "attempts"), CASES)
def test_outcome_and_attempts(facts, outcome, why, attempts):
    decision = decide(**facts)
    assert (decision.outcome, decision.why, decision.terms.attempts) == (outcome, why, attempts)


def test_every_rule_has_a_case_and_a_row_in_the_manual():
    assert {why for _, _, why, _ in CASES} == set(Why)
    manual = (Path(__file__).parents[3] / "docs/architecture.md").read_text()
    assert [why for why in Why if f"| `{why}` |" not in manual] == []


def labels_after(change, present):
    return ({*present, *change.add}) - set(change.remove)


@pytest.mark.parametrize(
    ("facts", "wanted", "ends_round"),
    [
        ({}, {"claude", "ai-complete"}, True),
        ({"salvage": {"concerns": ["No change."]}}, {"claude", "ai-need-attention"}, True),
        ({"run": {"status": "failed"}}, {"claude"}, False),
        ({"request": {}, "salvage": {}, "said": "It is in main.py."}, {"claude"}, True),
        ({"opt_in": "auto-ai"}, set(), True),
        ({"now": {"notes": [note(run="r1", outcome="complete", round=0)]}}, {"claude", "ai-complete"}, True),
        ({"now": {"round": 1, "notes": [note(run="r1", outcome="complete", round=0)]}}, {"claude", "ai-plan"}, True),
    ],
)
def test_labels(facts, wanted, ends_round):
    decision = decide(**facts)
    assert (labels_after(decision.labels, {"claude", "ai-plan"}), decision.ends_round) == (wanted, ends_round)


@pytest.mark.parametrize(
    ("record", "present", "wanted"),
    [
        ({"opt_in": "claude"}, ["claude"], {"claude", "ai-in-progress"}),
        ({}, [], {"claude", "ai-in-progress"}),
        ({"request": {}}, [], {"ai-in-progress"}),
        ({"opt_in": "auto-ai"}, ["auto-ai", "codex"], {"auto-ai", "claude", "ai-in-progress"}),
    ],
)
def test_labels_on_claim(record, present, wanted):
    record = Record.parse({"repo": "ann/app", "number": 1, "provider": "claude", **record})
    change = lifecycle.labels_on_claim(record, item(labels=present, opt_in_doubts=dict.fromkeys(present)))
    assert labels_after(change, present) == wanted


@pytest.mark.parametrize(
    ("attempts", "has_result", "is_parked"), [(3, False, False), (4, False, True), (4, True, False), (5, True, True)]
)
def test_runs_that_keep_dying_are_capped(attempts, has_result, is_parked):
    reason = lifecycle.reason_not_to_start(item(), Terms(attempts=attempts), Config(), has_unreported_result=has_result)
    assert bool(reason) == is_parked


@pytest.mark.parametrize(
    ("state", "failed", "has_work", "left"),
    [
        ({}, False, False, None),
        ({}, True, False, ("free", 2, False)),
        ({}, True, True, ("free", 2, True)),
        ({"next": None}, True, True, None),
        ({"next": {"state": "free", "attempts": 1}}, True, False, ("free", 1, False)),
    ],
)
def test_what_a_lease_is_left_with(state, failed, has_work, left):
    state = ClaimState.parse({"terms": {"attempts": 2}, **state})
    terms = lifecycle.terms_to_leave(state, command_failed=failed, has_unpublished_work=has_work)
    assert (terms and (terms.state, terms.attempts, terms.reserved)) == left


@pytest.mark.parametrize(
    ("fields", "task", "label"),
    [
        ({"notes": [note(outcome="complete", round=0)]}, "work", "ai-complete"),
        ({"notes": [note(outcome="complete", round=0)], "round": 1}, "work", None),
        ({}, "follow-up", "ai-complete"),
        ({"pull": {"number": 2, "url": URL}}, "follow-up", None),
    ],
)
def test_the_label_that_an_interrupted_holder_left_unset(fields, task, label):
    assert lifecycle.label_left_unset(item(**fields), Terms(task=task)) == label
