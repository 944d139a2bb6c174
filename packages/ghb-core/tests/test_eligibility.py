"""Which items may run, and which leases may be taken."""

import pytest
from ghb_core.model import eligibility
from ghb_core.model.item import Item, Standing
from ghb_core.model.record import Record
from ghb_core.model.terms import Terms, Viewpoint, obstacle


@pytest.mark.parametrize(
    ("standing", "options", "code"),
    [
        ({}, {}, None),
        ({"closed": True}, {}, "closed"),
        ({"labels": []}, {}, "no-opt-in"),
        ({"labels": ["claude", "ai-complete"]}, {}, "has-outcome"),
        ({"labels": ["claude", "ai-complete"]}, {"lifted": ["ai-complete"]}, None),
        ({"labels": ["claude", "ai-need-attention"]}, {"lifted": ["ai-complete"]}, "has-outcome"),
        ({"labels": ["claude", "ai-in-progress"]}, {}, "foreign-run"),
        ({"labels": ["claude", "ai-in-progress"]}, {"leased": True}, None),
        ({"text_doubt": "eve wrote it"}, {}, "untrusted"),
        ({"opt_in_doubts": {"claude": "eve applied it"}}, {}, "untrusted"),
        ({"opt_in_doubts": {"claude": None, "codex": "eve applied it"}}, {}, None),
        ({"removal_doubts": {"ai-complete": "eve removed it"}}, {"leased": True}, "untrusted"),
        ({"removal_doubts": {"ai-in-progress": "eve removed it"}}, {}, "untrusted"),
        ({"removal_doubts": {"ai-in-progress": "eve removed it"}}, {"leased": True}, None),
    ],
)
def test_refusal(standing, options, code):
    standing = Standing.parse({"labels": ["claude"], **standing})
    refusal = eligibility.refusal(standing, "claude", **{"leased": False, **options})
    assert (refusal and refusal.code) == code


ASKED = {"kind": "comment", "role": "instruction", "id": 5, "url": "u", "author": "ann", "at": "t", "text": "Do it"}
ANSWER = {"id": 6, "url": "u", "kind": "comment", "answers": "comment-5"}


@pytest.mark.parametrize(
    ("task", "fields", "code"),
    [
        ("work", {"posts": [ASKED], "labels": ["ai-complete"]}, None),
        ("work", {"posts": [ASKED | {"role": "untrusted"}]}, "untrusted"),
        ("work", {"posts": [ASKED], "labels": ["ai-in-progress"]}, "foreign-run"),
        ("work", {"posts": [ASKED], "marks": [ANSWER], "closed": True}, "answered"),
        ("reply", {}, None),
        ("reply", {"closed": True}, "closed"),
        ("review", {}, "stale-request"),
        ("review", {"pull": {"number": 1, "url": "u", "commit": "abc"}}, None),
    ],
)
def test_a_request_of_the_drain(task, fields, code):
    request = {"kind": "comment", "id": 5, "key": "comment-5"}
    record = Record.parse({"repo": "ann/app", "number": 1, "task": task, "request": request})
    refusal = eligibility.request_refusal(record, Item.parse(fields), leased=False)
    assert (refusal and refusal.code) == code


@pytest.mark.parametrize(
    ("terms", "holder_lives", "watched_for", "is_free"),
    [
        ({"host": "other"}, False, 899, False),
        ({"host": "other"}, False, 900, True),
        ({"host": "here"}, True, 5000, False),
        ({"host": "here"}, False, 0, True),
        ({"host": "here", "supervised": False}, False, 0, False),
        ({"host": "other", "state": "free"}, False, 0, True),
        ({"host": "other", "state": "limited"}, False, 0, True),
        ({"host": "other", "state": "free", "reserved": True}, False, 0, False),
        ({"host": "here", "state": "free", "reserved": True}, False, 0, True),
        ({"host": "other", "state": "frozen"}, False, 0, False),
        ({"host": "here", "state": "frozen"}, False, 0, False),
        ({"host": "other", "state": ["free"]}, False, 0, False),
        ({"host": "other", "state": "frozen", "seconds": 60}, False, 60, True),
        ({"host": "other", "state": "free", "version": 2}, False, 0, False),
        ({"host": "other", "state": "free", "version": 2}, False, 900, True),
        ({"host": "other", "seconds": 10**8}, False, 7 * 86400, True),
        ("not an object", False, 0, False),
    ],
)
def test_whether_a_lease_may_be_taken(terms, holder_lives, watched_for, is_free):
    here = Viewpoint(Terms.parse(terms).host == "here", holder_lives, watched_for)
    assert (obstacle(Terms.parse(terms), here, reclaim=True) is None) == is_free


def test_without_reclaim_a_dead_holders_lease_stays():
    assert obstacle(Terms(host="here"), Viewpoint(True, False, 0), reclaim=False)
    assert not obstacle(Terms(host="here").charged(), Viewpoint(True, False, 0), reclaim=False)


def test_a_new_claim_uses_an_attempt_and_inherits_the_counts():
    terms = Terms(provider="codex").following(Terms(provider="claude", attempts=1, continuations=4, head="abc"))
    assert (terms.provider, terms.attempts, terms.continuations, terms.head) == ("codex", 2, 4, "abc")
