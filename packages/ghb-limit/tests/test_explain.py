"""captures.jsonl holds the real CLIs' output against a mock model. Its expected values are model-labelled."""

import io
import json
from datetime import datetime
from pathlib import Path

import pytest
from ghb_core.agents import providers
from ghb_core.agents.interface import Reading
from ghb_core.base import times
from ghb_core.config.schema import Config
from ghb_limit.failure import explain

HERE = Path(__file__).parent
CAPTURES = [json.loads(line) for line in (HERE / "captures.jsonl").open()]
MESSAGES = [json.loads(line) for line in (HERE / "messages.jsonl").open()]


def explained(monkeypatch, provider, text, now, zone):
    monkeypatch.setenv("TZ", zone)
    found = explain(Config(), provider, io.BytesIO(text.encode()), datetime.fromisoformat(now))
    return found.kind, found.reset and times.iso(found.reset)


@pytest.mark.parametrize("case", CAPTURES, ids=lambda case: f"{case['cli']}-{case['case']}")
def test_captures(monkeypatch, tmp_path, case):
    monkeypatch.setenv("HOME", str(tmp_path))
    for text in (case["stdout"], case["stdout"] + case["stderr"], case["stdout"].replace("\n", "\r\n")):
        found = explained(monkeypatch, case["cli"], text, case["captured_at"], case["tz"])
        assert found == (case["expect"], case["retry_at"])
    provider, reading = providers.get(Config(), case["cli"]), Reading()
    for line in case["stdout"].encode().splitlines():
        provider.read_line(line, reading)
    provider.finish(reading, case["exit"], case["stderr"])
    assert reading.succeeded == (case["outcome"] == "success")
    assert reading.out_of_turns == (case["outcome"] == "max_turns")


def test_bare_messages(monkeypatch):
    for case in MESSAGES:
        found = explained(monkeypatch, case["provider"], case["text"], case["now"], case["tz"])
        assert found == (case["expect"], case["retry_at"]), case["text"]


def test_the_command_reads_bare_times_in_tz_and_changes_nothing(world):
    argv = ["ghb-limit", "--explain", "--provider", "codex", "--now", "2027-01-02T16:00:00Z"]
    result = world.run(*argv, stdin="You've hit your usage limit. Try again at 8:40 PM.", env={"TZ": "Europe/Berlin"})
    assert result.records == [{"kind": "limit", "retry_at": "2027-01-02T19:40:00Z"}]
    assert world.run("ghb-limit", "--list").records == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("429 Too Many Requests. Retry-After: 7200", ("limit", "2027-01-02T14:00:00Z")),
        ("429 Too Many Requests. Retry-After: 120", ("transient", None)),
        ("Service unavailable. Try again in 2 hours.", ("transient", None)),
        ("gh: API rate limit exceeded for user ID 1. Try again in 50 minutes.", ("none", None)),
    ],
)
def test_only_the_providers_throttling_with_a_long_wait_is_a_limit(monkeypatch, text, expected):
    assert explained(monkeypatch, "other", text, "2027-01-02T12:00:00Z", "UTC") == expected
