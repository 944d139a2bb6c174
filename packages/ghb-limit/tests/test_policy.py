"""How long each failure pauses a provider."""

from datetime import UTC, datetime, timedelta

import pytest
from ghb_core.base import times
from ghb_core.model.pause import Failure, PauseKind, ProviderState, pause_of
from ghb_core.model.record import RunSection, RunStatus, Window
from ghb_limit.policy import after_run, is_news

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
BACKOFF = 3600


def later(seconds):
    return NOW + timedelta(seconds=seconds)


def after(*failures, status="failed", same_item=False):
    state = ProviderState()
    for number, failure in enumerate(failures):
        name = f"ann/app#{1 if same_item else number}"
        state = after_run(
            state, name, RunSection(status=RunStatus(status if failure else "success")), failure, BACKOFF, NOW
        )
    return state


TRANSIENT, CRASH = Failure("transient", "Overloaded"), Failure("none", "Segmentation fault")


@pytest.mark.parametrize(
    ("state", "kind", "seconds"),
    [
        (after(Failure("limit")), "limit", 3601),
        (after(Failure("limit", reset=later(600))), "limit", 661),
        (after(Failure("limit", reset=later(600), is_exact=True)), "limit", 602),
        (after(Failure("limit", reset=later(-600))), "limit", 301),
        (after(Failure("auth")), "auth", 3601),
        (after(TRANSIENT), "transient", 61),
        (after(TRANSIENT, TRANSIENT, TRANSIENT, same_item=True), "transient", 241),
        (after(*[TRANSIENT] * 20, same_item=True), "transient", 3601),
        (after(TRANSIENT, TRANSIENT, TRANSIENT), "failing", 241),
        (after(CRASH, CRASH), None, None),
        (after(CRASH, CRASH, CRASH), "failing", 3601),
        (after(CRASH, CRASH, CRASH, same_item=True), None, None),
        (after(CRASH, CRASH, None, CRASH), None, None),
        (after(CRASH, CRASH, Failure("none", "Out of memory")), None, None),
        (after(CRASH, CRASH, CRASH, status="timeout"), None, None),
        (after(Failure("limit"), None), "limit", 3601),
        (after(Failure("limit"), TRANSIENT), "limit", 3601),
    ],
)
def test_pause(state, kind, seconds):
    assert (state.kind, state.until) == (kind, seconds and times.iso(later(seconds)))


@pytest.mark.parametrize(("used", "reserve", "is_paused"), [(0.8, 0.2, False), (0.81, 0.2, True), (1, 0, False)])
def test_reserve(used, reserve, is_paused):
    state = ProviderState(windows={"week": Window(used=used, resets_at=later(60).timestamp())})
    assert bool(pause_of("claude", state, reserve, NOW)) == is_paused
    assert not pause_of("claude", state, reserve, later(60))


@pytest.mark.parametrize(
    ("before", "kind", "seconds", "expected"),
    [
        ("limit", "limit", 0, False),
        ("limit", "limit", 9999, True),
        ("auth", "auth", 9999, False),
        ("limit", "auth", 0, True),
    ],
)
def test_the_owner_hears_of_a_pause_once(before, kind, seconds, expected):
    assert is_news(after(Failure(before)), PauseKind(kind), later(seconds)) == expected
