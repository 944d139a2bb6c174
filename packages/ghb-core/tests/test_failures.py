"""Every failure has a scope and a cap."""

from datetime import UTC, datetime, timedelta

import pytest
from ghb_core.base.errors import Scope
from ghb_core.config.schema import Config
from ghb_core.model import failures
from ghb_core.model.failures import Fault, Step

START = datetime(2027, 1, 2, tzinfo=UTC)


def fault(scope, step, number=1, reason="No"):
    return Fault(Scope(scope), Step(step), reason, "Ann/app", number)


def after(*faults, seconds_apart=1):
    """The last failure's subject, what it led to, and the seconds until the next try."""
    troubles = {}
    for index, each in enumerate(faults):
        now = START + timedelta(seconds=index * seconds_apart)
        name = failures.note(troubles, each, Config(), now)
    trouble = troubles[name]
    state = "paused" if trouble.needs_person else "to park" if trouble.wants_parking else "retry"
    return name, state, (datetime.fromisoformat(trouble.until) - now).total_seconds()


OUTAGE, REFUSED = fault("passing", "publish"), fault("item", "publish")


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (after(OUTAGE), ("ann/app#1", "retry", 0)),
        (after(*[OUTAGE] * 4), ("ann/app#1", "retry", 8)),
        (after(*[OUTAGE] * 40), ("ann/app#1", "retry", 3600)),
        (after(*[OUTAGE] * 2, seconds_apart=9000), ("ann/app#1", "retry", 2)),
        (after(*[OUTAGE] * 3, seconds_apart=1800), ("ann/app#1", "to park", 0)),
        (after(*[OUTAGE] * 4, seconds_apart=1800), ("ann/app#1", "paused", 3600)),
        (after(*[REFUSED] * 2), ("ann/app#1", "retry", 0)),
        (after(*[REFUSED] * 3), ("ann/app#1", "to park", 0)),
        (after(*[REFUSED] * 4), ("ann/app#1", "paused", 3600)),
        (after(*[fault("item", "claim")] * 3), ("ann/app#1", "paused", 3600)),
        (after(*[fault("item", "setup")] * 5), ("ann/app#1", "retry", 0)),
        (after(*(fault("item", "setup", n, f"503 at 10:0{n}") for n in (1, 2, 3))), ("ann/app", "paused", 3600)),
        (after(*(fault("item", "setup", n, "abc"[n - 1]) for n in (1, 2, 3))), ("ann/app#3", "retry", 0)),
        (after(*(fault("item", "publish", n) for n in (1, 2, 3))), ("ann/app#3", "retry", 0)),
        (after(*(fault("passing", "claim", n) for n in (1, 2, 3))), ("ann/app", "retry", 4)),
        (after(fault("repository", "claim")), ("ann/app", "retry", 0)),
        (after(*[fault("repository", "claim")] * 2), ("ann/app", "paused", 3600)),
        (after(*[fault("passing", "fetch")] * 3, seconds_apart=1800), ("ann/app", "paused", 3600)),
        (after(fault("host", "claim")), ("host", "paused", 3600)),
    ],
)
def test_what_follows(result, expected):
    assert result == expected
