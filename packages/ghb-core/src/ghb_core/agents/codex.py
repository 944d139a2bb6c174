"""OpenAI's Codex CLI."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from ghb_core import Json
from ghb_core.agents.interface import Activity, Job, Provider, Reading
from ghb_core.base import files

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call")
_NO_PROJECT_CONFIG = (
    *("--ignore-user-config", "--ignore-rules"),  # The user's config holds the trust that loads a project's.
    *("-c", "project_doc_max_bytes=0", "-c", "skills.include_instructions=false"),
)


class Codex(Provider):
    programs = ("codex",)
    login_check = ("login", "status")
    login_hint = "run `codex login`"
    login_variables = ("CODEX_HOME",)
    api_variables = ("CODEX_API_KEY",)
    protected: ClassVar = {
        **dict.fromkeys(("config.toml", "AGENTS.md", "AGENTS.override.md"), ""),
        "hooks.json": "{}\n",
        **dict.fromkeys(("prompts", "rules", "skills", "plugins", "hooks", "agents", "packages")),
    }
    private = (
        "sessions",
        "shell_snapshots",
        "memories",
        "tmp",
        ".tmp",
        "history.jsonl",
        "archived_sessions",
        "log",
        "cache",
    )
    default_jobs = 1  # Its refresh token can be used only once.
    zone = "UTC"  # It names reset times without a zone.
    counts_whole_conversation = True

    def directories(self) -> list[Path]:
        return [Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")]

    def paid_login(self) -> str | None:
        login = files.read_json(self.directories()[0] / "auth.json")
        return "auth.json" if login.get("OPENAI_API_KEY") and login.get("auth_mode") != "chatgpt" else None

    def arguments(self, job: Job) -> list[str]:
        return [
            *("exec", "--json", "-C", str(job.workspace), "--disable", "unbounded_connection_retries"),
            # Its own sandbox blocks commits and the network; ghb's is around it.
            *("-s", "danger-full-access", "-c", 'approval_policy="never"'),
            *(["--model", self.config.model] if self.config.model else []),
            *(["-c", f"model_reasoning_effort={json.dumps(self.config.effort)}"] if self.config.effort else []),
            *(_NO_PROJECT_CONFIG if job.foreign else []),
            *self.config.args,
            *(["resume", job.resume] if job.resume else []),
            "-",
        ]

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "thread.started":
            reading.session = event["thread_id"]
        elif kind == "error":  # It may still recover; if it never does, this was why.
            reading.error = event["message"]
        elif kind == "turn.failed":
            reading.succeeded, reading.error = False, event["error"]["message"]
        elif kind == "turn.completed":
            reading.succeeded, reading.error = True, ""
            usage = event.get("usage") or {}
            cached = usage.get("cached_input_tokens", 0)
            fresh = usage.get("input_tokens", 0) - cached
            reading.tokens = {"input": fresh, "cached": cached, "output": usage.get("output_tokens", 0)}
        elif kind.startswith("item.") and event["item"]["type"] != "error":
            reading.error = ""
            yield from self._read_item(event["item"], reading, started=kind == "item.started")

    def _read_item(self, item: Json, reading: Reading, *, started: bool) -> Iterator[Activity]:
        if item["type"] == "agent_message" and not started:
            reading.summary = item["text"]
            yield "text", item["text"]
        elif item["type"] in _TOOLS and started:
            reading.tools.add(item["id"])
            yield "tool", item.get("command") or item["type"]
        else:
            reading.tools.discard(item["id"])

    def finish(self, reading: Reading, exit_code: int, stderr: str) -> None:
        # Its log lines tell of errors in good runs too.
        super().finish(reading, exit_code, re.sub(r"(?m)^\d{4}-\S+ +[A-Z]+ .*\n?", "", stderr).strip())

    def read_own_files(self, directory: Path, reading: Reading) -> None:
        """The allowance is not in the stream, only in the conversation's file."""
        for folder, _, names in os.walk(directory / "sessions"):
            for path in (Path(folder, name) for name in names if name.endswith(f"-{reading.session}.jsonl")):
                if path.is_file() and not path.is_symlink():  # The agent can write here.
                    for line in files.tail(path, 500_000).splitlines():
                        with suppress(ValueError, LookupError, TypeError, AttributeError):
                            _read_windows(json.loads(line)["payload"]["rate_limits"], reading)


def _read_windows(limits: Json, reading: Reading) -> None:
    for name in ("primary", "secondary"):
        if window := limits.get(name):
            reading.windows[name] = {"used": window["used_percent"] / 100, "resets_at": float(window["resets_at"])}
