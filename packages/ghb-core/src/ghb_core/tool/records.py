"""JSON lines in and out."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.base.hosts import repo_name
from ghb_core.base.text import printable

MAX_LINE_BYTES = 1_000_000
READ_ONLY_TASKS = ("triage", "review", "reply")
TASKS = ("work", "follow-up", *READ_ONLY_TASKS)

_EXAMPLE = '{"repo":"ann/app","number":12}'
_SHAPES: dict[str, dict[str, type]] = {
    "claim": {"file": str, "id": str},
    "workspace": {"path": str, "branch": str},
    "run": {"status": str},
    "error": {"stage": str, "message": str},
    **{key: {} for key in ("lease", "route", "limit", "salvage", "report", "request")},
}
_filter: Callable[[Json], list[Any]] | None = None


def name(record: Json) -> str:
    return f"{record['repo']}#{record['number']}"


def is_read_only(record: Json) -> bool:
    return record.get("task") in READ_ONLY_TASKS


class Reader:
    """The records on stdin. A bad line is reported and skipped, and sets `failed`."""

    failed = False

    def __iter__(self) -> Iterator[Json]:
        if sys.stdin.isatty():
            raise UsageError(f"records come on stdin, one a line; pipe in ghb-discover, or: echo '{_EXAMPLE}' | ...")
        for count, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE_BYTES + 1), b""), 1):
            try:
                if len(line) > MAX_LINE_BYTES:
                    while line and not line.endswith(b"\n"):
                        line = sys.stdin.buffer.readline(MAX_LINE_BYTES)
                    raise ValueError(f"it is over {MAX_LINE_BYTES:,} bytes")
                if text := line.decode("utf-8-sig").strip():
                    yield _checked(json.loads(text))
            except (ValueError, RecursionError) as error:
                cause = {json.JSONDecodeError: "it is not JSON", UnicodeDecodeError: "it is not UTF-8"}.get(type(error))
                log.warn(f"skipped input line {count}: {cause or error}. Give one record a line, such as {_EXAMPLE}")
                self.failed = True


def _checked(record: Any) -> Json:

    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object (for a list, add --jq '.[]')")
    if "repo" not in record and (page := re.fullmatch(r"(.+)/(?:issues|pull)/(\d+)", str(record.get("url")))):
        record = {"repo": page[1], "number": int(page[2]), **record}
    if not isinstance(record.get("repo"), str):
        raise ValueError("it has no `repo` or `url`")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(record.get("number"))):
        raise ValueError("`number` must be an issue's or pull request's number")
    record |= {"repo": repo_name(record["repo"]), "number": int(record["number"])}
    if record.get("task", "work") not in TASKS:
        raise ValueError(f"`task` must be one of {', '.join(TASKS)}")
    if not isinstance(record.get("provider") or "", str) or not isinstance(record.get("labels", []), list):
        raise ValueError("`provider` must be a string, and `labels` a list")
    if "labels" in record:  # gh prints each label as an object.
        record["labels"] = [str(each.get("name") if isinstance(each, dict) else each) for each in record["labels"]]
    for key, fields in _SHAPES.items():
        given = record.get(key)
        if key in record and not (
            isinstance(given, dict) and all(isinstance(given.get(k), t) for k, t in fields.items())
        ):
            raise ValueError(f"`{key}` is not as its stage wrote it")
    return dict(record)


def set_filter(program: str | None) -> None:
    global _filter
    if program:
        import jq

        try:
            compiled = jq.compile(program)
        except ValueError as error:
            raise UsageError(f"--jq: {str(error).splitlines()[0]}; check the filter's syntax") from None
        _filter = lambda record: compiled.input_value(record).all()  # noqa: E731


def emit(record: Json) -> None:
    try:
        values = _filter(record) if _filter else [record]
    except ValueError as error:
        raise GhbError(f"--jq failed on a record: {error}; change the filter") from None
    write("".join(f"{printable(each) if isinstance(each, str) else _encoded(each)}\n" for each in values))


def _encoded(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return line if line.isprintable() else json.dumps(value, separators=(",", ":"))


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def flush() -> None:
    with suppress(OSError):
        sys.stdout.flush()


def drop_output() -> None:
    """Carry on after the reader has gone, for work that must still be wound up."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
