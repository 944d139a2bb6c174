"""Claude Code."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from ghb_core import Json
from ghb_core.agents.interface import Activity, Job, Provider, Reading

_FAILURES = {"authentication_failed": "auth", "billing_error": "auth", "server_error": "transient"}


class Claude(Provider):
    programs = ("claude",)
    login_check = ("auth", "status")
    login_hint = "run `claude /login`, or put the token from `claude setup-token` in CLAUDE_CODE_OAUTH_TOKEN"
    login_variables = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR")
    api_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_"),
        *("ANTHROPIC_BEDROCK_", "ANTHROPIC_VERTEX_", "ANTHROPIC_FOUNDRY_"),
    )
    protected: ClassVar = {
        **dict.fromkeys(("settings.json", "settings.local.json"), "{}\n"),
        "CLAUDE.md": "",
        **dict.fromkeys(("hooks", "plugins", "commands", "skills", "agents", "rules", "output-styles", "local")),
    }
    can_be_read_only = True
    private = (
        *("projects", "shell-snapshots", "session-env", "agent-memory", "backups", "file-history"),
        *("history.jsonl", "plans", "todos", "tasks", "paste-cache", "debug", "cache"),
    )

    def directories(self) -> list[Path]:
        return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")]

    def copied_files(self) -> list[Path]:
        return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"]

    def arguments(self, job: Job) -> list[str]:
        if job.read_only:
            powers = ["--restricted", "--tools", "Read,Grep,Glob", "--add-dir", str(job.context)]
            powers += ["--permission-mode", "dontAsk", "--disable-slash-commands"]
        elif os.geteuid() == 0:  # Claude refuses to bypass permissions as root.
            powers = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Skill,WebFetch,WebSearch"]
        else:
            powers = ["--permission-mode", "bypassPermissions"]
        return [
            *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
            *powers,
            *("--max-turns", str(self.config.max_turns)),
            *(["--model", self.config.model] if self.config.model else []),
            *(["--effort", self.config.effort] if self.config.effort else []),
            *(["--resume", job.resume] if job.resume else []),
            *(["--setting-sources", "user", "--strict-mcp-config"] if job.foreign else []),
            *self.config.args,
        ]

    def environment(self, extra: list[str]) -> dict[str, str]:
        return super().environment(extra) | {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "DISABLE_AUTOUPDATER": "1"}

    def stdin(self, prompt: str) -> str:
        # Without client_composed, the CLI would inline every @path and run a leading /command itself.
        message = {"type": "user", "message": {"role": "user", "content": prompt}, "client_composed": True}
        return json.dumps(message, ensure_ascii=False) + "\n"

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "system" and event["subtype"] == "init":
            reading.session = event["session_id"]
            if event.get("apiKeySource", "none") != "none":
                self.check_login(reading, event["apiKeySource"])
        elif kind == "rate_limit_event":
            self._read_allowance(event["rate_limit_info"], reading)
        elif kind == "assistant" and event.get("error"):
            if not event.get("parent_tool_use_id") and not reading.would_bill:
                is_limit = event.get("api_error") == "usage_limit_reached"
                reading.throttled = event["error"] == "rate_limit"
                reading.kind = "limit" if is_limit else _FAILURES.get(event["error"])
        elif kind in ("assistant", "user"):
            yield from read_blocks(event, reading)
        elif kind == "result":
            self._read_result(event, reading)

    def _read_allowance(self, info: Json, reading: Reading) -> None:
        window, rejected = info.get("rateLimitType"), info["status"] == "rejected"
        if window and (rejected or "utilization" in info):
            reading.windows[window] = {"used": info.get("utilization", 1), "resets_at": info.get("resetsAt")}
        for name, each in info.get("unifiedWindows", {}).items():
            reading.windows[name] = {"used": each["utilization"], "resets_at": each.get("resetsAt")}
        if not reading.would_bill:  # Plain throttling is "rejected" too, but names no window.
            reading.resets_at = info.get("resetsAt") if rejected and window else None
        if info.get("isUsingOverage") and not self.config.allow_overage:
            reading.would_bill, reading.kind = True, "limit"
            reading.error = "the plan's allowance is used up, and the run had moved to paid overage"

    def _read_result(self, event: Json, reading: Reading) -> None:
        usage = event.get("usage") or {}
        reading.tokens["input"] += usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0)
        reading.tokens["cached"] += usage.get("cache_read_input_tokens", 0)
        reading.tokens["output"] += usage.get("output_tokens", 0)
        reading.cost = event.get("total_cost_usd")
        reading.out_of_turns = event.get("subtype") == "error_max_turns"
        reading.succeeded = not event.get("is_error") and event.get("subtype") == "success"
        if reading.succeeded:
            reading.summary = event.get("result") or reading.summary
            if not reading.would_bill:
                reading.kind, reading.error = None, ""
        elif not reading.would_bill:
            reading.error = event.get("result") or "; ".join(event.get("errors", [])) or event.get("subtype", "")
            if event.get("api_error") == "usage_limit_reached":
                reading.kind = "limit"
            elif event.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
                reading.kind = "none"


def read_blocks(event: Json, reading: Reading) -> Iterator[Activity]:
    """The content of a message, in Anthropic's format."""
    for block in event["message"]["content"]:
        if block["type"] == "tool_use":
            reading.tools.add(block["id"])
            given = block.get("input", {})
            yield (
                "tool",
                f"{block['name']} {given.get('command') or given.get('file_path') or given.get('pattern', '')}",
            )
        elif block["type"] == "tool_result":
            reading.tools.discard(block["tool_use_id"])
        elif block["type"] == "text" and event["type"] == "assistant" and not event.get("parent_tool_use_id"):
            reading.summary = block["text"]
            yield "text", block["text"]
