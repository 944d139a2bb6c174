"""Turn YAML nodes into settings, with errors that name the line.

Scalars are read as the text that was typed, so YAML's guesses (`no`, `007`, `22:00`) never change a value.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from ghb_core.base.errors import UsageError
from ghb_core.base.hosts import repo_name
from ghb_core.base.times import DAY, HOUR

T = TypeVar("T")
Node = Any  # A yaml.Node, or a str from a flag or the environment.
Parser = Callable[[Node], T]

NO_BREAK_SPACES = "\u00a0\u2007\u202f"
_MAX_QUOTED = 80  # How many characters of a bad value an error repeats.
_MAX_FILE_NAME_BYTES = 255
_MAX_PATH_BYTES = 1023  # This is macOS's limit, which is the lower.
_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}
_BYTES = {"k": 1024, "m": 1024**2, "g": 1024**3, "t": 1024**4}


class UnknownKeyError(UsageError):
    """It keeps the key, so that a caller who knows the other sections can say where it belongs."""

    key: Node


class _ItemError(ValueError):
    """A bad item of a list, which may stand on a later line than the list's start."""

    def __init__(self, item: Node, problem: str) -> None:
        super().__init__(problem)
        self.item = item


class Setting:
    """A key of a section. Read on an instance that was given no value, it gives the default."""

    def __init__(self, parse: Parser[Any], default: Any) -> None:
        self.parse = parse
        self.default = default

    def __get__(self, section: object, owner: type) -> Any:
        return self if section is None else self.default


def setting(parse: Parser[T], default: object) -> T:
    return cast(T, Setting(parse, default))


class Section:
    """A mapping whose keys are the class's settings. An instance holds only the values that were given."""

    @classmethod
    def names(cls) -> list[str]:
        return [key for key in dir(cls) if isinstance(getattr(cls, key), Setting)]

    @classmethod
    def parse(cls, node: Node) -> Self:
        names = cls.names()
        if node.id == "scalar" and node.value and not is_null(node):
            raise located(node, f"expected `key: value` lines here, with any of {', '.join(names)}")
        section = cls()
        for key, value in pairs(node):
            if key.value not in names:
                raise _unknown_key(key, names)
            if is_null(value):
                continue
            try:
                setattr(section, key.value, getattr(cls, key.value).parse(value))
            except ValueError as error:
                culprit = error.item if isinstance(error, _ItemError) else value
                raise located(culprit, f"{key.value}: {error}") from None
        return section

    def overlaid(self, other: "Section") -> Self:
        """A copy with the values that `other` was given, at any depth."""
        merged = type(self)()
        vars(merged).update(vars(self))
        for key, value in vars(other).items():
            if isinstance(value, Section):
                value = getattr(self, key).overlaid(value)
            setattr(merged, key, value)
        return merged


def _unknown_key(key: Node, names: list[str]) -> UnknownKeyError:
    from difflib import get_close_matches  # It takes about 1 ms to import, and only this error needs it.

    problem = f"unknown key {_quoted(key.value)}"
    # Likeness starts at 0.75, which a slip of the finger reaches (job, jobs) and another word does not (base, lease).
    near = get_close_matches(key.value.lower(), names, n=1, cutoff=0.75)
    if near:
        problem += f"; the nearest valid one is '{near[0]}'"
    else:
        problem += f"; the keys here are {', '.join(names)}"
    error = UnknownKeyError(f"{_position(key)}: {problem}")
    error.key = key
    return error


def located(node: Node, problem: str) -> UsageError:
    return UsageError(f"{_position(node)}: {problem}")


def _position(node: Node) -> str:
    return f"{node.start_mark.name}, line {node.start_mark.line + 1}"


def _quoted(typed: str) -> str:
    """What was typed, for an error: cut short, and with invisible characters spelt out."""
    if len(typed) > _MAX_QUOTED:
        typed = typed[:_MAX_QUOTED] + "..."
    return repr(typed)


def is_null(node: Node) -> bool:
    return bool(node.tag.endswith(":null"))


def pairs(node: Node) -> list[tuple[Node, Node]]:
    if is_null(node):
        return []
    if node.id != "mapping" or any(key.id != "scalar" for key, _ in node.value):
        raise located(node, "expected `key: value` lines here")
    seen = set()
    for key, _ in node.value:
        if key.value in seen:
            raise located(key, f"'{key.value}' is given twice; keep one")
        seen.add(key.value)
    return list(node.value)


def text(node: Node) -> str:
    if isinstance(node, str):
        return node.strip()
    if node.id != "scalar":
        raise ValueError("expected one value, not a list or mapping")
    if "\0" in node.value:
        raise ValueError("\\0 in double quotes is a NUL character, which no program takes; use single quotes")
    return str(node.value).strip()


def matching(node: Node, pattern: str, expected: str) -> re.Match[str]:
    """Match the whole value, in any case. Each run of white space counts as one plain space."""
    typed = " ".join(text(node).split())
    found = re.fullmatch(pattern, typed, re.IGNORECASE | re.ASCII)
    if not found:
        raise ValueError(f"expected {expected}, not {_quoted(typed)}")
    return found


def count(node: Node) -> int:
    return int(matching(node, r"\d{1,9}", "a whole number")[0])


def positive(node: Node) -> int:
    return int(matching(node, r"0*[1-9]\d{0,8}", "a whole number above 0")[0])


def boolean(node: Node) -> bool:
    word = matching(node, "true|yes|on|false|no|off", "true or false")[0]
    return word.lower() in ("true", "yes", "on")


def duration(node: Node) -> float:
    """Seconds, from one part or several, as in `90s` or `1h 30 min`."""
    rest_of_unit = r"(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|rs?|ays?)?"
    part = rf"(\d+(?:\.\d+)?) ?([smhd]){rest_of_unit} ?"
    typed = matching(node, f"(?:{part})+", "a duration such as 6s, 15m or 2h")[0].lower()
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, typed))
    if not 0 < seconds <= 365 * DAY:
        raise ValueError("expected a duration above 0 and at most 365d")
    return seconds


def hours(node: Node) -> tuple[int, int]:
    """A span's start and end, in minutes after midnight."""
    time = r"((?:[01]?\d|2[0-4]):[0-5]\d)"
    start, end = matching(node, rf"{time} ?(?:[-–]|to) ?{time}", "a span such as 22:00-07:00").groups()
    return _minutes_after_midnight(start), _minutes_after_midnight(end)


def _minutes_after_midnight(time: str) -> int:
    hour, minute = time.split(":")
    return int(hour) % 24 * 60 + int(minute)


def size(node: Node) -> int:
    """Bytes. Only 0 needs no unit."""
    if text(node) == "0":
        return 0
    amount, unit = matching(node, r"(\d+(?:\.\d+)?) ?([kmgt])i?b?", "a size such as 500MB or 2GB").groups()
    total = float(amount) * _BYTES[unit.lower()]
    if total > 1_000_000 * _BYTES["t"]:
        raise ValueError("expected a size of at most 1000000TB")
    return int(total)


def share(node: Node) -> float:
    percent = matching(node, r"(\d\d?) ?%", "a share such as 20%")[1]
    return int(percent) / 100


def lower_text(node: Node) -> str:
    return text(node).lower()


def path(node: Node) -> Path:
    """A relative path counts from the config file, since cron's directory is not the owner's."""
    directory = Path(node.start_mark.name).absolute().parent
    found = directory / os.path.expanduser(text(node))  # noqa: PTH111  # Unlike Path's, it never raises.
    longest_name = max(len(os.fsencode(name)) for name in found.parts)
    if longest_name > _MAX_FILE_NAME_BYTES or len(os.fsencode(found)) > _MAX_PATH_BYTES:
        raise ValueError(f"expected a file's path, and {_quoted(text(node))} is too long for one")
    return found


def path_list(node: Node) -> list[Path]:
    """A comma may be part of a file's name, so paths are never split at one."""
    if node.id == "scalar" and re.search(r", *(/|~|\.\.?/)", node.value):
        raise ValueError("several paths go in brackets, as in [~/a, /b]")
    return list_of(path)(node)


def template(node: Node) -> str:
    """The text of a prompt template. It is read now, so that a bad one stops a tick before anything is claimed."""
    try:
        found = path(node).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read it as UTF-8 text: {error}") from None
    if not re.search(r"\$\{?thread\b", found):
        raise ValueError(f"{path(node)} has no $thread, so the agent would not see its task; add it")
    return found


def login(node: Node) -> str:
    return matching(node, r"@?([\w-]+(?:\[bot\])?)", "a GitHub login")[1].lower()


def repo(node: Node) -> str:
    return repo_name(text(node))


def shell_command(node: Node) -> str:
    """A no-break space outside any quotes becomes a space. Web pages leave them, and no shell splits words at one."""
    if node.id != "scalar" or node.style:  # A quoted value or a block is taken to the letter.
        return text(node)
    quoted_or_space = rf"""('[^']*'|"[^"]*")|[{NO_BREAK_SPACES}]"""
    return re.sub(quoted_or_space, lambda found: found[1] or " ", text(node))


def words(node: Node) -> list[str]:
    """A command line, as a list or as one string."""
    import shlex

    if node.id == "sequence":
        return [text(word) for word in node.value]
    typed = text(node)
    # A program's path is one word even if it holds spaces.
    if os.path.isfile(typed):  # noqa: PTH113  # Unlike Path's, it takes a string too long to be a path.
        return [typed]
    try:
        return shlex.split(shell_command(node))
    except ValueError:
        raise ValueError("a quote is not closed, or a backslash ends it; mend that, or give a list of words") from None


def choice(*allowed: str) -> Parser[str]:
    def parse_choice(node: Node) -> str:
        return matching(node, "|".join(allowed), " or ".join(allowed))[0].lower()

    return parse_choice


def list_of(parse: Parser[T]) -> Parser[list[T]]:
    """A list, for which one value may stand."""

    def parse_list(node: Node) -> list[T]:
        return [_parse_item(parse, item) for item in _items(node)]

    return parse_list


def names_of(parse: Parser[T]) -> Parser[list[T]]:
    """A list of names that hold no comma, so that `a, b` can mean `[a, b]`."""

    def parse_names(node: Node) -> list[T]:
        return [_parse_item(parse, name) for item in _items(node) for name in _split_at_commas(item)]

    return parse_names


def _items(node: Node) -> list[Node]:
    return list(node.value) if node.id == "sequence" else [node]


def _split_at_commas(node: Node) -> list[Node]:
    if node.id != "scalar" or "," not in node.value:
        return [node]
    scalar_node = type(node)
    parts = [part for part in node.value.split(",") if part.strip()]
    return [scalar_node(node.tag, part, node.start_mark, node.end_mark) for part in parts]


def _parse_item(parse: Parser[T], item: Node) -> T:
    try:
        return parse(item)
    except ValueError as error:
        problem = str(error)
        if item.id == "scalar" and len(item.value.split()) > 1:
            problem += "; several go in a list, as in [a, b]"
        raise _ItemError(item, problem) from None
