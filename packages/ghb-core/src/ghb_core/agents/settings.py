"""Read the parts of the CLIs' settings that have the same shape for all of them. Any part may be damaged."""

import json
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ghb_core import Json

# A hook on one of these events may forbid what the agent is about to do. The last four are Cursor's.
GUARD_EVENTS = (
    *("PreToolUse", "PermissionRequest"),
    *("preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"),
)


class Extension(NamedTuple):
    """A hook or a local MCP server of the owner's."""

    title: str
    command: str  # As a shell reads it.
    is_guard: bool = False


def table(value: object, *keys: str) -> Json:
    """The table below those keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parse_toml(text: str) -> Json:
    import tomllib  # This takes 5 ms, which only the start of an agent needs to spend.

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def read_toml(path: Path) -> Json:
    return parse_toml(path.read_text(encoding="utf-8", errors="replace")) if path.is_file() else {}


def inline_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline_toml(key)} = {inline_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def extensions_in(settings: Json) -> Iterator[Extension]:
    for event, hooks in table(settings, "hooks").items():
        for command in _commands(hooks):
            yield Extension(f"{event} hook", command, event in GUARD_EVENTS)
    for name, server in (table(settings, "mcpServers") | table(settings, "mcp_servers")).items():
        if table(server).get("command") and server.get("enabled", True):
            yield Extension(f"MCP server `{name}`", _quoted(server))


def _commands(hooks: object) -> Iterator[str]:
    for hook in map(table, hooks if isinstance(hooks, list) else []):
        if isinstance(hook.get("command"), str):
            yield _quoted(hook) if "args" in hook else hook["command"]
        yield from _commands(hook.get("hooks"))


def _quoted(program: Json) -> str:
    arguments = program["args"] if isinstance(program.get("args"), list) else []
    return " ".join(json.dumps(str(word), ensure_ascii=False) for word in (program["command"], *arguments))


def address_of(url: object) -> list[str]:
    """A base URL as `host:port`, in a list that is empty if it is no URL."""
    try:
        parts = urlsplit(str(url))
        port = parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError:
        return []
    if not parts.hostname:
        return []
    return [f"[{parts.hostname}]:{port}" if ":" in parts.hostname else f"{parts.hostname}:{port}"]


def claims_of(token: object) -> Json:
    """What a JWT says of itself. Its signature is not checked."""
    try:
        return table(json.loads(urlsafe_b64decode(str(token).split(".")[1] + "==")))
    except (ValueError, IndexError, RecursionError):
        return {}


def option_values(arguments: list[str], *names: str) -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [value for name, value in pairwise(words) if name in names]
