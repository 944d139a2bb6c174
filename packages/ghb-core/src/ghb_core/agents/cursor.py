"""Cursor's CLI, from its documented behaviour. It has not been tested against the real program."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from ghb_core import Json
from ghb_core.agents.claude import read_blocks
from ghb_core.agents.interface import Activity, Job, Provider, Reading
from ghb_core.base.errors import NeedsPersonError


class Cursor(Provider):
    programs = ("cursor-agent", "agent")
    login_check = ("status",)
    login_hint = "run `agent login`, or set CURSOR_API_KEY"
    login_variables = ("CURSOR_API_KEY", "XDG_CONFIG_HOME")  # That key draws on the plan.
    protected: ClassVar = {
        "mcp.json": '{"mcpServers": {}}\n',
        "hooks.json": '{"version": 1, "hooks": {}}\n',
        **dict.fromkeys(("hooks", "rules", "commands", "skills", "agents", "plugins", "extensions")),
    }
    private = ("chats",)

    def directories(self) -> list[Path]:
        return [Path.home() / ".cursor", Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "cursor"]

    def arguments(self, job: Job) -> list[str]:
        if job.foreign:
            raise NeedsPersonError("cursor cannot ignore the settings in someone else's checkout; use claude or codex")
        return [
            *("-p", "--output-format", "stream-json", "--force", "--trust", "--sandbox", "disabled"),
            *("--workspace", str(job.workspace)),
            *(["--model", self.config.model] if self.config.model else []),
            *(["--resume", job.resume] if job.resume else []),
            *self.config.args,
        ]

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "system" and event["subtype"] == "init":
            reading.session = event["session_id"]
        elif kind == "assistant":
            yield from read_blocks(event, reading)
        elif kind == "tool_call" and event["subtype"] == "started":
            reading.tools.add(event["call_id"])
            name, call = next(iter(event["tool_call"].items()))
            given = call.get("args", {})
            yield "tool", given.get("command") or f"{name} {given.get('path', '')}"
        elif kind == "tool_call":
            reading.tools.discard(event["call_id"])
        elif kind == "result":
            reading.succeeded = not event.get("is_error")
            # `result` runs all of the agent's messages together, so the last message is the better summary.
            reading.summary = reading.summary or event.get("result", "")
            reading.error = "" if reading.succeeded else event.get("result", "")
            usage = event.get("usage") or {}
            names = {"input": "inputTokens", "cached": "cacheReadTokens", "output": "outputTokens"}
            reading.tokens = {ours: usage.get(theirs, 0) for ours, theirs in names.items()}
