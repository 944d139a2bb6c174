"""Another dispatcher's context file, whose parts replace ghb's own view."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ghb_core import Json
from ghb_core.base import text
from ghb_core.base.errors import UsageError
from ghb_core.model import markdown

from .body import NAME, PROGRESS
from .model import Flight

MAX_BYTES = 1_000_000

# Each form is a pattern, and the words for it in an error message.
_FIELD = (r"(?:(?!<!--| · |\]).)+", "one line of text without ` · `, `]` or `<!--`")
_ADAPTER = (NAME, "an adapter's name")
_LIMIT = (r"AVAILABLE|UNKNOWN|RATE LIMITED(?:(?!<!--).)*", "AVAILABLE, UNKNOWN or RATE LIMITED until TIME")
_QUOTA = (r"(?:(?!<!--).)+", "one line of text without `<!--`")


class Context(NamedTuple):
    limits: dict[str, str]
    flights: list[Flight] | None = None
    slots: dict[str, str] | None = None
    default: str | None = None


def read(path: Path) -> Context:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        return _parse(json.loads(data))
    except OSError as error:
        raise UsageError(f"cannot read the context file {path}: {error.strerror}; check its path") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not JSON ({error.msg}); give one JSON object") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: {error}; correct the context file") from None


def _parse(given: Any) -> Context:
    top = _object(given, "the context")
    keys = ("rate_limits", "in_flight", "slots", "config")
    if top and top.keys().isdisjoint(keys):
        raise ValueError(f"it has none of the keys {', '.join(keys)}")
    limits = _limits(_object(top.get("rate_limits", {}), "rate_limits"))
    flights = top.get("in_flight")
    if not isinstance(flights, list | None):
        raise ValueError("in_flight must be a list")
    default = _object(top.get("config", {}), "config").get("default_adapter")
    if flights is not None:
        flights = [_flight(each, f"in_flight[{index}]") for index, each in enumerate(flights)]
    slots = _slots(_object(top["slots"], "slots")) if "slots" in top else None
    if default is not None:
        default = _string(default, "config.default_adapter", *_ADAPTER)
    return Context(limits, flights, slots, default)


def _limits(given: Json) -> dict[str, str]:
    limits = {}
    for name, value in given.items():
        checked_name = _string(name, "a name in rate_limits", *_ADAPTER)
        form = _QUOTA if name == "github" else _LIMIT
        limits[checked_name] = _string(value, f"rate_limits.{name}", *form)
    return limits


def _object(value: Any, where: str) -> Json:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a JSON object")
    return {key: each for key, each in value.items() if each is not None}


def _string(value: Any, where: str, pattern: str, expected: str) -> str:
    found = str(value).strip() if type(value) in (str, int) else ""
    has_control_character = re.search(r"[\x00-\x1f\u2028\u2029]", found)
    if len(found) > 200 or has_control_character or not re.fullmatch(pattern, found):
        raise ValueError(f"{where} must be {expected}, not {text.one_line(json.dumps(value), 60)}")
    return markdown.defused(found, spare_code=False)


def _flight(given: Any, where: str) -> Flight:
    each = _object(given, where)
    issue = _string(each.get("issue"), f"{where}.issue", f"#?{NAME}", "an issue's number or an Epic's slug")
    return Flight(
        f"#{issue.removeprefix('#')}",
        _string(each.get("adapter", "unknown"), f"{where}.adapter", *_ADAPTER),
        "the dispatcher has it",
        _string(each.get("progress", "running"), f"{where}.progress", PROGRESS, "`running` or `sub-issue M/N`"),
        _string(each.get("last_heartbeat", "unknown"), f"{where}.last_heartbeat", *_FIELD),
        _string(each.get("session", "none"), f"{where}.session", *_FIELD),
    )


def _slots(given: Json) -> dict[str, str]:
    def usage(name: str, *keys: str) -> str:
        pool = _object(given[name], f"slots.{name}")
        return "/".join(_string(pool.get(key), f"slots.{name}.{key}", "[0-9]+", "a whole number") for key in keys)

    found = {_string(name, "a name in slots", *_ADAPTER): usage(name, "used", "max") for name in given}
    if given.get("total", {}).keys() & {"global_used", "global_max"}:
        found["global"] = usage("total", "global_used", "global_max")
    return found
