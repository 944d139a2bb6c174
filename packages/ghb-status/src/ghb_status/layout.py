"""Arrange records as tables for people. Every cell is plain text."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, times
from ghb_core.base.text import one_line


class Link(NamedTuple):
    text: str
    url: str | None


Cell = str | Link
Columns = dict[str, Callable[[Json], Cell | None]]
Shape = tuple[str, str, Columns]  # A table's title, colour and columns.


class Block(NamedTuple):
    """A table under a title, or with no rows just a line."""

    title: str
    colour: str = ""
    header: tuple[str, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()
    is_path: bool = False  # On a line of its own and never wrapped, so that it can be copied.


def _tables(found: list[Json], field: str, shapes: dict[str, Shape]) -> list[Block]:
    """One table for each value of `field` that has records. Empty columns are left out."""
    blocks = []
    for name, (title, colour, columns) in shapes.items():
        chosen = [record for record in found if record[field] == name]
        if not chosen:
            continue
        cells = {head: [read(record) or "" for record in chosen] for head, read in columns.items()}
        filled = {head: column for head, column in cells.items() if any(column)}
        rows = tuple(zip(*filled.values(), strict=True))
        blocks.append(Block(title.format(len(chosen)), colour, tuple(filled), rows))
    return blocks


def _field(name: str, limit: int = 400) -> Callable[[Json], str]:
    return lambda record: one_line(str(record.get(name) or ""), limit)


def _item(record: Json) -> Cell:
    if not record.get("number"):
        return record.get("repo") or ""
    return Link(f"{record['repo']}#{record['number']}", record.get("comment") or record.get("url"))


def _pull(record: Json) -> Cell:
    return Link(f"#{record['pr'].rpartition('/')[2]}", record["pr"]) if record.get("pr") else ""


def _time(moment: str | None) -> str:
    if not moment:
        return ""
    here = datetime.fromisoformat(moment).astimezone()
    return f"{here:%H:%M}" if here.date() == clock.now().astimezone().date() else f"{here:%b %d %H:%M}"


def _lasted(record: Json) -> str:
    return times.spoken(max(0, clock.age(record["since"]))) if record.get("since") else ""


def _until(record: Json) -> str:
    if not record["until"]:
        return ""
    return f"{_time(record['until'])} (in {times.spoken(max(0, -clock.age(record['until'])))})"


def _cost(record: Json) -> str:
    if record["cost"] is None:
        return "unknown"
    at_least = "+" if record["unpriced"] else ""
    return f"${record['cost']:,.2f}{at_least}"


def _outcome(record: Json) -> str | None:
    outcome = record.get("outcome")
    return "parked" if outcome == "need-attention" else outcome


def _what_happened(record: Json) -> str:
    lead = {"all-limited": "every provider was limited", "login-dead": "login dead", "kept": "work kept on this host"}
    lead["gave-up"] = f"gave up answering after {record.get('attempts')} attempts"
    return one_line(": ".join(filter(None, [lead.get(record["event"]), record.get("reason")])), 400)


_ITEM: Columns = {"Item": _item, "Title": _field("title", 60)}
_PROVIDER: Columns = {"Provider": _field("provider")}
_WHY: Columns = {"Why": _field("reason", 600)}  # Room for a cause of 400 characters, then its remedy.
_REFUSED: Columns = {"Refused hosts": lambda record: one_line(", ".join(record.get("refused_hosts", ())), 2000)}
_AT: Columns = {"At": lambda record: _time(record["at"])}
_USAGE: Columns = {
    "Runs": _field("runs"),
    "Time": lambda record: times.spoken(record["seconds"]),
    "Tokens in": lambda record: f"{record['tokens']['input']:,}",
    "Cached": lambda record: f"{record['tokens']['cached']:,}",
    "Out": lambda record: f"{record['tokens']['output']:,}",
    "List price": _cost,
}


def board(found: list[Json], *, one_item: bool) -> list[Block]:
    run: Columns = {"Stage": _field("stage"), "For": _lasted, "Host": _field("host")}
    shapes: dict[str, Shape] = {
        "running": ("Running ({})", "green", _ITEM | _PROVIDER | run),
        "queued": ("Queued ({})", "cyan", _ITEM | {"Provider": lambda each: each["provider"] or "any"} | _WHY),
        "waiting": ("Waiting on you ({})", "yellow", _ITEM | {"For": _lasted} | _WHY | _REFUSED),
        "skipped": ("Not picked up ({})", "yellow", _ITEM | _WHY),
        "done": ("Done", "green", _ITEM | {"PR": _pull} | _REFUSED),
        "paused": ("Paused", "magenta", _PROVIDER | {"Item": _item, "Until": _until} | _WHY),
        "kept": ("Work kept on this host ({})", "red", {"Item": _item} | _WHY),
    }
    if not one_item:
        del shapes["done"]  # The whole board only counts them.
    blocks = _tables(found, "state", shapes)
    paths = [each["path"].replace(f"{Path.home()}/", "~/", 1) for each in found if each["state"] == "kept"]
    blocks += [Block(f"  {path}", is_path=True) for path in paths]
    problems = [each["reason"] for each in found if each["state"] == "unknown"]
    if problems:
        blocks += [Block("GitHub could not be read, so this is what this host last knew:", "red")]
        blocks += [Block(one_line(problem, 400), "red") for problem in problems]
    elif not blocks:
        blocks.append(Block("Nothing is running, queued or waiting on you."))
    done = sum(each["state"] == "done" for each in found)
    if done and not one_item:
        blocks.append(Block(f"Complete and still open: {done}."))
    return [*blocks, *_ticks(each for each in found if each["state"] == "tick")]


def _ticks(found: Iterable[Json]) -> Iterable[Block]:
    for tick in found:
        if tick["problem"]:
            yield Block(one_line(tick["problem"][0].upper() + tick["problem"][1:], 400), "red")
        else:
            failed = f" It failed: {one_line(tick['reason'] or 'see ghb.log', 400)}" if tick["failures"] else ""
            ago = times.spoken(max(0, clock.age(tick["at"])))
            yield Block(f"Last tick: {ago} ago.{failed}", "yellow" if failed else "")


def morning(found: list[Json], span: str) -> list[Block]:
    what: Columns = {"What": _what_happened}
    then: Columns = {"Then": _outcome}
    until: Columns = {"Until": lambda each: _time(each.get("until"))}
    shapes: dict[str, Shape] = {
        "pull-requests": ("Pull requests ready ({})", "green", _AT | _ITEM | {"PR": _pull} | _PROVIDER),
        "answers": ("Answered ({})", "green", _AT | _ITEM | {"Answer": _field("reason")}),
        "questions": ("Questions ({})", "yellow", _AT | _ITEM | {"Draft": _pull, "Question": _field("reason")}),
        "failures": ("Failures ({})", "red", _AT | {"Item": _item} | then | what),
        "limits": ("Limits and pauses ({})", "magenta", _AT | _PROVIDER | {"Item": _item} | until | what),
        "by-provider": ("By provider", "cyan", _PROVIDER | _USAGE),
        "by-repo": ("By repository", "cyan", {"Repository": _field("repo")} | _USAGE),
    }
    return _tables(found, "section", shapes) or [Block(f"Nothing happened on this host in the last {span}.")]
