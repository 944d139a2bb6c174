"""What the CLIs' readers make of waits, failures, versions and token counts."""

import json
import os
import time
import tomllib
from datetime import UTC, datetime

import pytest
from ghb_core.agents import failure, providers, rollouts
from ghb_core.agents.interface import Reading
from ghb_core.agents.settings import inline_toml
from ghb_core.config.schema import Config
from ghb_core.host.builds import size_limit

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
LIMIT = "You've hit your weekly limit · resets 3pm (UTC)"
WORDLESS = {"type": "result", "subtype": "success", "is_error": True, "result": ""}


def read(name, *events, stderr=""):
    provider, reading = providers.get(Config(), name), Reading()
    for event in events:
        provider.read_line(json.dumps(event).encode(), reading)
    provider.finish(reading, 1, stderr)
    return reading


def said(text, **more):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **more}


def called(name, tool_id, parent=None):
    block = {"type": "tool_use", "id": tool_id, "name": name}
    return {"type": "assistant", "message": {"content": [block]}, "parent_tool_use_id": parent}


def codex_said(text):
    return {"type": "item.completed", "item": {"id": "2", "type": "agent_message", "text": text}}


@pytest.mark.parametrize(
    ("name", "events", "stderr", "kind"),
    [
        ("claude", [said(LIMIT), WORDLESS], "", "limit"),
        ("claude", [said(LIMIT, error="unknown"), WORDLESS], "", "limit"),
        ("cursor", [said(LIMIT), WORDLESS], "", "limit"),
        ("codex", [codex_said(LIMIT), {"type": "turn.failed", "error": {"message": ""}}], "", "limit"),
        ("claude", [said(LIMIT), WORDLESS | {"result": "Prompt is too long"}], "", "none"),
        ("claude", [said(LIMIT), called("Bash", "1"), WORDLESS], "", "none"),
        ("claude", [said(f"I made it print {LIMIT}. " * 20), WORDLESS], "", "none"),
        ("claude", [said(LIMIT)], "", "none"),
        ("claude", [], "error: unknown option '--restricted'", "outdated"),
        ("codex", [], "Error: Unknown feature flag: unbounded_connection_retries", "outdated"),
        ("codex", [], "error: unexpected argument '--ignore-rules' found", "outdated"),
        ("codex", [{"type": "thread.started", "thread_id": "t"}], "error: unknown option '-x'", "none"),
        ("codex", [], "workspace routing discovery failed", "transient"),
        ("claude", [], "API Error: 400 Identity verification is required to continue.", "auth"),
        ("claude", [], "API Error: 400 Please verify your phone number to continue.", "auth"),
        ("codex", [], "Your organization must be verified to use this model.", "auth"),
        ("claude", [], "Your account is on hold.", "auth"),
        ("claude", [], "Host key verification failed.", "none"),
        ("cursor", [], "We're experiencing high demand for the selected model. Please upgrade to Pro.", "transient"),
    ],
)
def test_the_kind_of_a_failure(name, events, stderr, kind):
    assert failure.sort(read(name, *events, stderr=stderr), NOW, UTC).kind == kind


@pytest.mark.parametrize(("used", "hours", "expected"), [(1, 50, 50), (0.9, 50, None), (1, -1, None)])
def test_a_limit_that_names_no_time_lasts_until_its_spent_window_resets(used, hours, expected):
    reading = read("codex", stderr="Your workspace is out of credits.")
    reading.windows = {"secondary": {"used": used, "resets_at": NOW.timestamp() + hours * 3600}}
    reset = failure.sort(reading, NOW, UTC).reset
    assert (reset and (reset - NOW).total_seconds() / 3600) == expected


@pytest.mark.parametrize(
    ("version", "must_stop"), [("2.1.200", True), ("2.1.1000", False), ("3.0.0", False), ("", False)]
)
def test_an_old_claude_that_starts_is_stopped(version, must_stop):
    init = {"type": "system", "subtype": "init", "session_id": "s", "claude_code_version": version}
    assert read("claude", init).must_stop == must_stop


def test_the_tokens_of_subagents_count():
    models = {name: {"inputTokens": 5, "cacheCreationInputTokens": 1, "outputTokens": 2} for name in ("opus", "haiku")}
    reading = read("claude", WORDLESS | {"usage": {"input_tokens": 5}, "modelUsage": models})
    assert reading.tokens == {"input": 12, "cached": 0, "output": 4}


@pytest.mark.parametrize(
    ("events", "is_waiting"),
    [
        ([called("Bash", "1")], True),
        ([called("Agent", "1")], False),
        ([called("Agent", "1"), called("Bash", "2", parent="1")], True),
        ([called("Skill", "1"), said("Looking", parent_tool_use_id="1")], False),
        ([{"type": "system", "subtype": "hook_started", "hook_id": "h"}], True),
    ],
)
def test_what_claude_waits_for(events, is_waiting):
    assert bool(read("claude", *events).tools) == is_waiting


def test_a_heartbeat_is_no_sign_of_life_and_a_planned_retry_is_waited_for():
    assert read("claude", {"type": "tool_progress"}).active_at is None
    retry = {"type": "system", "subtype": "api_retry", "retry_delay_ms": 3_600_000}
    assert read("claude", retry).active_at > time.monotonic()


def call(name):
    return {"type": "function_call", "name": name, "call_id": name}


RETURNED = {"type": "function_call_output", "call_id": "exec_command"}


@pytest.mark.parametrize(
    ("parent", "child", "is_idle"),
    [
        ([call("sleep")], None, False),
        ([call("exec_command"), RETURNED], None, True),
        ([call("sleep"), {"type": "task_started"}], None, True),
        ([call("wait_agent")], [call("exec_command")], False),
        ([call("wait_agent")], [call("exec_command"), RETURNED], True),
    ],
)
def test_what_codex_waits_for(tmp_path, parent, child, is_idle):
    (tmp_path / "sessions").mkdir()
    for name, payloads in {"main": parent, "sub": child, "other": [call("sleep")]}.items():
        if payloads:
            path = tmp_path / f"sessions/rollout-{name}.jsonl"
            first = {"id": name, "parent": "main" if name == "sub" else None}
            path.write_text("".join(json.dumps({"payload": each}) + "\n" for each in [first, *payloads]))
            os.utime(path, (0, 0))
    assert (rollouts.idle_seconds(tmp_path, "main") > 0) == is_idle


def test_inline_toml_reads_back():
    value = {"a.b": [{"command": 'say "é😀"\n', "timeout": 9, "async": False}]}
    assert tomllib.loads(f"x={inline_toml(value)}") == {"x": value}


def test_a_large_file_keeps_whole_lines_of_its_start_and_end(tmp_path):
    path, line = tmp_path / "transcript", b"x" * 776 + b"\n"
    with path.open("ab", buffering=0) as log:
        log.write(b"first\n")
        for _ in range(3):
            log.write(line * 30_000)
            size_limit.shorten(path)
        log.write(b"last\n")
    lines = path.read_bytes().splitlines(keepends=True)
    assert path.stat().st_size < size_limit.MAX_BYTES
    assert [each for each in lines if each != line] == [b"first\n", size_limit.GAP, b"last\n"]
