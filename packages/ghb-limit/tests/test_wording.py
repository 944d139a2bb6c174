"""messages.jsonl holds captured and publicly quoted messages, each with its source.

Its expected values are model-labelled; for public quotes, `now` and `tz` were chosen to fit.
"""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest
from ghb_core.agents.wording import kind

MESSAGES = [json.loads(line) for line in Path(__file__).with_name("messages.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", MESSAGES, ids=lambda case: case["text"][:60])
def test_collected_messages(case):
    text = case["text"]
    wait = datetime.fromisoformat(case["retry_at"] or case["now"]) - datetime.fromisoformat(case["now"])
    assert kind(text, wait) == case["expect"]
    assert kind(text.replace("'", "’").replace(" ", "\n  "), wait) == case["expect"]
    assert (
        kind(f"\x1b[31m{text}\x1b[0m\n    at rateLimit (file:///cli/unauthorized.js:429:401)", wait) == case["expect"]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "none"),
        ("You've hit your usage limit. Try again in 45 seconds.", "limit"),
        ("You've hit your usage limit. Please retry in 45s.", "limit"),
        ("Connection lost, reconnecting\nYou've hit your weekly limit", "limit"),
        ('{"error":{"type":"usage_limit_reached","resets_at":1799000000}}', "limit"),
        ("You've used 100% of your weekly limit", "limit"),
        ("You have used all of your included requests", "limit"),
        ("No credits remaining", "limit"),
        ("Limit reached · resets 3pm", "limit"),
        ("You've hit your rate limit · resets 3pm (UTC)", "limit"),
        ("You've hit the rate limit. Please wait a moment.", "transient"),
        ("Rate limit exceeded. Upgrade your plan for higher limits.", "transient"),
        ("Quota exceeded for 'Requests per minute'", "transient"),
        ("You're close to your usage limit", "none"),
        ("You've reached the context window limit", "none"),
        ("stream disconnected before completion: Your input exceeds the context window of this model.", "none"),
        ("gh: API rate limit exceeded for user ID 1. (HTTP 403)", "none"),
        ("HTTP 403: You have exceeded a secondary rate limit. Please try again later.", "none"),
        ("EDQUOT: disk quota exceeded", "none"),
        ("FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory", "none"),
        ("SyntaxError on line 429; see https://example.com/rate-limit", "none"),
        ('429 {"error":{"code":"insufficient_quota"}}', "auth"),
    ],
)
def test_made_up_neighbours(text, expected):
    assert kind(text) == expected


@pytest.mark.parametrize("unit", ["a", " ", "\n", "1", "1,", "hit usage ", "not your ", "at ", "\x1b[1", "http://"])
def test_long_input_is_quick(unit):
    start = time.process_time()
    kind(unit * (100_000 // len(unit)))
    assert time.process_time() - start < 5
