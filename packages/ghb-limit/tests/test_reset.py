"""The expected values, here and in messages.jsonl, are model-labelled."""

import json
import random
import time
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from ghb_core.agents.reset import reset_time

MESSAGES = [json.loads(line) for line in Path(__file__).with_name("messages.jsonl").read_text("utf-8").splitlines()]
NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)  # A Saturday, 13:00 in Berlin.
BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize("case", [m for m in MESSAGES if m["expect"] == "limit"], ids=lambda case: case["text"][:60])
def test_collected_messages(case):
    for text in case["text"], case["text"].replace(" ", "\n  "):
        found = reset_time(text, datetime.fromisoformat(case["now"]), ZoneInfo(case["tz"]))
        assert found == (case["retry_at"] and utc(case["retry_at"]))


SPELLINGS = {
    "2027-01-05T16:00": [
        "limit reached|1799164800", "limit reached|1799164800000", '{"resets_at":1799164800}',
        '{\\"resetsAt\\": 1799164800}', "resets at 2027-01-05T16:00:00.000Z", "until 2027-01-05T21:30:00+05:30",
        "resets 2027-01-05 11:00:00 -0500 EST", "resets 2027/01/05 17:00", "Retry-After: Tue, 05 Jan 2027 16:00:00 GMT",
        "resets Jan 5 at 5pm", "resets January 5th, 2027, 5:00\u202fp.m.", "resets 5pm on the 5th of January",
        "resets 5 Jan 17:00", "available again on 05.01.2027 17:00", "resets 1/5/27, 5:00:00 PM", "resets 1/5 5pm",
        "resets Tuesday 5pm", "resets next Tue at 17:00", "resets 11am ET on Tuesday", "resets Tue Jan 5 17:00 2027",
        "resets Jan 5, 5pm (Mars/Olympus)", "resets on the 5th at 5pm", "resets Jan 5 · 5pm",
        "resets in 3d 4h", "try again in 3 days, and 4 hours", "resets in about 76 hrs", "resets in 76:00:00",
    ],
    "2027-01-02T20:00": [
        "resets 9pm", "resets 21:00", "RESETS 9 PM", "resets today at 9pm", "resets 9pm tonight", "resets 9.00pm",
        "resets 3pm (america/new_york)", "resets 3pm US/Eastern", "resets 3pm EST.", "resets noon PT",
        "resets 1:30am (Asia/Calcutta)", "resets 1:30am IST", "resets 5am (Japan)", "resets 3pm (Etc/GMT+5)",
        "resets 10pm (UTC+2)", "resets 5pm GMT−03:00", "resets 12 noon Pacific Standard Time",
        "resets 5pm (America/Argentina/Buenos_Aires)", "resets 3pm America/New_York.", "resets **9pm**",
        "resets 9pm (Central European Time)", "limit reached (resets: 9pm)", "try again at 9pm - 5 left",
        "[2027-01-02 13:00:00] 5-hour limit of gpt-5.1 resets 9pm", "Retry in 5s\nYour limit resets 9pm",
        "wait eight hours", "reset after 7h59m60s", "Retry-After: 28800", '"resets_in_seconds":28800',
        "retryDelayMs: 28800000", '"retryDelay": "28800s"', "resets in ~480 min", "8 hours until reset",
    ],
    "2027-01-02T23:00": [
        "resets at midnight", "resets 12am", "resets 24:00", "resets tomorrow", "resets midnight tonight",
        "resets daily at 00:00", "resets Jan 2", "ends on 12/31/2026", "resets Dec 31", "resets Sunday", "resets today",
    ],
    "2027-01-03T11:00": ["resets 12pm", "resets tomorrow at noon", "try again later tomorrow at 12:00"],
    "2027-01-14T23:00": ["renews on 15/01/2027", "renews Jan. 15", "until 2027-01-15", "ends 15-Jan-2027"],
    "2027-01-02T12:30": ["try again in half an hour", "in use, come back in 0.5 hours", "retry in 30 minutes"],
    "2026-12-31T16:00": ["resets Dec 31, 5pm", "try again at Dec 31st, 2026 5:00 PM"],
    "2027-01-02T08:00": ["resets today at 9am"],
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), [(text, when) for when, texts in SPELLINGS.items() for text in texts])
def test_spellings(text, expected):
    found = reset_time(text, NOW, BERLIN)
    assert found == utc(expected)
    assert found.tzinfo is UTC


@pytest.mark.parametrize(
    ("text", "now", "zone", "expected"),
    [
        ("resets Jan 2, 5pm", "2026-12-30T12:00", UTC, "2027-01-02T17:00"),
        ("resets Feb 29", "2028-02-20T12:00", UTC, "2028-02-29T00:00"),
        ("resets 7:40pm", "2027-01-02T19:40:30", UTC, "2027-01-02T19:40"),
        ("resets 11:59pm", "2027-01-01T00:00:10", UTC, "2026-12-31T23:59"),
        ("resets 7:40pm", "2027-01-02T19:45", UTC, "2027-01-03T19:40"),
        ("resets Sat 9am", "2027-01-02T12:00", UTC, "2027-01-09T09:00"),
        ("resets 9am", "2027-03-27T12:00", BERLIN, "2027-03-28T07:00"),
        ("resets in 1 day", "2027-03-27T12:00", BERLIN, "2027-03-28T12:00"),
        ("resets 2:30am", "2027-03-27T23:00", BERLIN, "2027-03-28T01:30"),
        ("resets 2:30am", "2027-10-31T00:00", BERLIN, "2027-10-31T00:30"),
        ("resets 2:30am", "2027-10-31T01:00", BERLIN, "2027-10-31T01:30"),
        ("resets 9pm CST", "2027-01-02T12:00", ZoneInfo("Asia/Shanghai"), "2027-01-02T13:00"),
        ("resets 9pm", "2027-01-02T12:00", timezone(timedelta(hours=-3)), "2027-01-03T00:00"),
    ],
)
def test_calendar_edges(text, now, zone, expected):
    assert reset_time(text, utc(now).astimezone(zone), zone) == utc(expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "You've hit your 5-hour limit for claude-opus-4-5-20251101",
        "2027-01-02T11:59:00Z ERROR limit reached, try again later\n2027-01-02T11:59:01Z exiting",
        "Limit reached. Please try again\n2027-01-02T11:59:01.123Z ERROR exiting",
        "Please try again\n[11:59:01] exiting",
        "connection reset at 11:59:00",
        "see https://example.com/reset/2027-01-05?retry=1799164800",
        "Limits reset every 5 hours",
        "Wait for your 5 hour limit to reset",
        "try again with 30000 tokens, or in 1M context",
        "retry 2/5",
        "resets Feb 30",
        "resets on the 45th",
        "resets 25:61",
        "resets in 99999999999999 days",
    ],
)
def test_no_time(text):
    assert reset_time(text, NOW, BERLIN) is None


def test_never_raises():
    words = [word for texts in SPELLINGS.values() for text in texts for word in text.split()]
    words += ["9999-12-31", "0001-01-01", "utc+99", "(../x)", "\0", "\ud800", "٣pm", "9" * 400, "0/0"]
    rng = random.Random(0)
    for _ in range(3000):
        reset_time("resets " + " ".join(rng.choices(words, k=4)), NOW, BERLIN)


@pytest.mark.parametrize("unit", ["1", " ", "reset ", "reset at at ", "wait , , , ", "until ((((", "1h ", "a"])
def test_long_input_is_quick(unit):
    start = time.process_time()
    reset_time(unit * (50_000 // len(unit)), NOW, BERLIN)
    assert time.process_time() - start < 5
