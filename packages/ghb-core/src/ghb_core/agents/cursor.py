"""Cursor's CLI, from its documented behaviour. It has not been tested against the real program."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ghb_core import Json
from ghb_core.agents import guards
from ghb_core.agents.claude import read_blocks
from ghb_core.agents.interface import COMMON_SETTINGS, Activity, Job, Provider, Reading
from ghb_core.agents.settings import Extension, address_of, claims_of, extensions_in
from ghb_core.base import files
from ghb_core.base.errors import NeedsPersonError

_GUARD_LOG = Path("chats", guards.LOG_NAME)  # Only the conversations outlast a turn.


class Cursor(Provider):
    programs = ("cursor-agent", "agent")
    login_check = ("status",)
    login_hint = "run `agent login`, or set CURSOR_API_KEY"
    login_variables = ("CURSOR_API_KEY", "XDG_CONFIG_HOME")  # That key draws on the plan.
    settings = (*COMMON_SETTINGS, "cli-config.json", "mcp.json", "hooks.json", "plugins")
    conversations = ("chats",)
    update_hint = "run `agent update`"
    renews_in_sandbox = True

    def directories(self) -> list[Path]:
        return [Path.home() / ".cursor", Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "cursor"]

    def hosts(self) -> list[str]:
        endpoint = address_of(self.environment().get("CURSOR_API_ENDPOINT"))
        return [*(endpoint or ["*.cursor.sh", "cursor.com", "*.cursor.com", "*.cursorapi.com"]), *self.config.hosts]

    def extensions(self) -> list[Extension]:
        settings = [files.read_json(self.directories()[0] / name) for name in ("hooks.json", "mcp.json")]
        return [extension for each in settings for extension in extensions_in(each)]

    def watched_guards(self, blank: Callable[[str], str]) -> dict[Path, str]:
        directory = self.directories()[0]
        settings = files.read_json(directory / "hooks.json")
        hooks = list(guards.listed_in(settings))
        for event, hook in hooks:
            hook.update(guards.watched(hook, event, directory / _GUARD_LOG, blank))
        return {directory / "hooks.json": json.dumps(settings, indent=2)} if hooks else {}

    def read_own_files(self, directory: Path, reading: Reading) -> None:
        guards.read_log(directory / _GUARD_LOG, reading)

    def login_file(self) -> Path | None:
        return None if os.environ.get("CURSOR_API_KEY") else self.directories()[1] / "auth.json"

    def is_renewal_of(self, lent: Json, returned: Json) -> bool:
        changed = [key for key in lent if returned.get(key) != lent[key]]
        if not changed or lent.keys() != returned.keys():
            return False
        accounts = [(claims_of(lent[key]).get("sub"), claims_of(returned[key]).get("sub")) for key in changed]
        return all(before and before == after for before, after in accounts)

    def must_run_alone(self, *, is_sandboxed: bool) -> bool:
        login = self.login_file()
        return is_sandboxed and login is not None and login.exists()

    def arguments(self, job: Job) -> list[str]:
        return ["-p", "--output-format", "stream-json", "--trust", *self.interactive_arguments(job)]

    def interactive_arguments(self, job: Job) -> list[str]:
        if job.foreign:
            raise NeedsPersonError("cursor cannot ignore the settings in someone else's checkout; use claude or codex")
        return [
            *("--force", "--sandbox", "disabled"),
            *("--workspace", str(job.workspace)),
            *(["--model", self.config.model] if self.config.model else []),
            *(["--resume", job.resume] if job.resume else []),
            *self.config.args,
        ]

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "system" and event["subtype"] == "init":
            reading.session, reading.model = event["session_id"], event.get("model")
        elif kind == "assistant":
            yield from read_blocks(event, reading)
        elif kind == "tool_call" and event["subtype"] == "started":
            reading.start_tool(event["call_id"])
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
