"""JSON lines in and out."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ghb_core import Json
from ghb_core.base import hosts
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.base.text import printable
from ghb_core.base.typed import ShapeError
from ghb_core.model.record import Record
from ghb_core.tool.problems import Problems

MAX_LINE_BYTES = 1_000_000
_EXAMPLE = '{"repo":"ann/app","number":12}'

_filter: Any = None  # The compiled program of --jq.


def read(problems: Problems) -> Iterator[Record]:
    """The records on stdin. A bad line is reported and passed over."""
    if sys.stdin.isatty():
        raise UsageError(f"records come on stdin, one a line; pipe in ghb-discover, or: echo '{_EXAMPLE}' | ...")
    for count, line in enumerate(_lines(), 1):
        try:
            record = _parse_line(line)
        except (ValueError, RecursionError) as error:
            is_bad_key = isinstance(error, ShapeError)
            advice = "Correct it, or leave it out" if is_bad_key else f"Give one record a line, such as {_EXAMPLE}"
            problems.tell(GhbError(f"skipped input line {count}: {error}. {advice}"))
            continue
        if record:
            yield record


def _lines() -> Iterator[bytes]:
    """Each line of stdin. Of one that is too long, only enough is kept to show that."""
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        rest = line
        while len(line) > MAX_LINE_BYTES and rest and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(MAX_LINE_BYTES)
        yield line


def _parse_line(line: bytes) -> Record | None:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is over {MAX_LINE_BYTES:,} bytes")
    try:
        text = line.decode("utf-8-sig").strip()
        return parse_record(json.loads(text)) if text else None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError:
        raise ValueError("it is not JSON") from None


def parse_record(given: object) -> Record:
    """Accept a record as a person or gh would write it."""
    if not isinstance(given, dict):
        raise ValueError("it is not a JSON object (for a list, add --jq '.[]')")
    page = re.fullmatch(r"(.+)/(?:issues|pull)/(\d+)", str(given.get("url")))
    fields = {"repo": page[1], "number": page[2], **given} if page and "repo" not in given else dict(given)
    if not isinstance(fields.get("repo"), str):
        raise ValueError("it has no `repo` or `url`")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", str(fields.get("number"))):
        raise ValueError("`number` must be an issue's or pull request's number")
    fields["repo"], fields["number"] = hosts.repo_name(fields["repo"]), int(fields["number"])
    if isinstance(fields.get("labels"), list):  # gh prints each label as an object.
        fields["labels"] = [str(each.get("name") if isinstance(each, dict) else each) for each in fields["labels"]]
    for key in ("provider", "opt_in", "task"):
        if isinstance(fields.get(key), str):
            fields[key] = fields[key].strip().lower()
    return Record.parse(fields)


def set_filter(program: str | None) -> None:
    global _filter
    if program:
        import jq

        try:
            _filter = jq.compile(program)
        except ValueError as error:
            raise UsageError(f"--jq: {str(error).splitlines()[0]}; check the filter's syntax") from None


def emit(record: Record | Json) -> None:
    data = record.to_json() if isinstance(record, Record) else record
    try:
        # The filter gets text, since its library takes an enum's member for an unknown type.
        values = _filter.input_text(json.dumps(data)).all() if _filter else [data]
    except ValueError as error:
        raise GhbError(f"--jq failed on a record: {error}; change the filter") from None
    lines = [printable(each) if isinstance(each, str) else _encoded(each) for each in values]
    write("".join(f"{line}\n" for line in lines))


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
