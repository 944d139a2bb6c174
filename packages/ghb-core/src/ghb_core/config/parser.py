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

T = TypeVar("T")
Node = Any  # A yaml.Node, or a str from a flag or the environment.
Parser = Callable[[Node], T]


class Setting:
    def __init__(self, parse: Parser[Any], default: Any) -> None:
        self.parse, self.default = parse, default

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
        if node.id == "scalar" and node.value and not node.tag.endswith(":null"):
            raise located(node, f"expected `key: value` lines here, with any of {', '.join(cls.names())}")
        section = cls()
        for key, value in pairs(node):
            if key.value not in cls.names():
                from difflib import get_close_matches

                nearest = get_close_matches(key.value, cls.names(), 1, 0)[0]
                raise located(key, f"unknown key '{key.value}'; the nearest valid one is '{nearest}'")
            if not value.tag.endswith(":null"):
                try:
                    setattr(section, key.value, getattr(cls, key.value).parse(value))
                except ValueError as error:
                    raise located(value, f"{key.value}: {error}") from None
        return section

    def overlaid(self, other: "Section") -> Self:
        """A copy with the values that `other` was given, at any depth."""
        merged = type(self)()
        vars(merged).update(vars(self))
        for key, value in vars(other).items():
            setattr(merged, key, getattr(self, key).overlaid(value) if isinstance(value, Section) else value)
        return merged


def located(node: Node, problem: str) -> UsageError:
    return UsageError(f"{node.start_mark.name}, line {node.start_mark.line + 1}: {problem}")


def pairs(node: Node) -> list[tuple[Node, Node]]:
    if node.tag.endswith(":null"):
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
    if not isinstance(node, str) and node.id != "scalar":
        raise ValueError("expected one value, not a list or mapping")
    return str(getattr(node, "value", node)).strip()


def matching(node: Node, pattern: str, expected: str) -> re.Match[str]:
    found = re.fullmatch(pattern, text(node), re.IGNORECASE | re.ASCII)
    if not found:
        raise ValueError(f"expected {expected}, not '{text(node)}'")
    return found


def count(node: Node) -> int:
    return int(matching(node, r"\d{1,9}", "a whole number")[0])


def positive(node: Node) -> int:
    return int(matching(node, r"0*[1-9]\d{0,8}", "a whole number above 0")[0])


def boolean(node: Node) -> bool:
    return bool(matching(node, "(true|yes|on)|false|no|off", "true or false")[1])


def duration(node: Node) -> float:
    part = r"(\d+(?:\.\d+)?) ?(s|m|h|d)(?:ec(?:ond)?s?|in(?:ute)?s?|ours?|rs?|ays?)? ?"
    typed = matching(node, f"(?:{part})+", "a duration such as 6s, 15m or 2h")[0].lower()
    units = {"s": 1, "m": 60, "h": 3600, "d": 86400}
    seconds = sum(float(amount) * units[unit] for amount, unit in re.findall(part, typed))
    if not 0 < seconds <= 365 * 86400:
        raise ValueError("expected a duration above 0 and at most 365d")
    return seconds


def hours(node: Node) -> tuple[int, int]:
    """A span's start and end, in minutes after midnight."""
    time = r"([01]?\d|2[0-4]):([0-5]\d)"
    first, second, third, fourth = map(
        int, matching(node, rf"{time} ?(?:[-–]|to) ?{time}", "a span such as 22:00-07:00").groups()
    )
    return (first * 60 + second) % 1440, (third * 60 + fourth) % 1440


def size(node: Node) -> int:
    amount, unit = matching(node, r"(\d+(?:\.\d+)?) ?([kmgt])i?b?|0", "a size such as 500MB or 2GB").groups()
    return int(float(amount) * 1024 ** ("kmgt".index(unit.lower()) + 1)) if amount else 0


def path(node: Node) -> Path:
    """A relative path counts from the config file, since cron's directory is not the owner's."""
    return Path(node.start_mark.name).absolute().parent / os.path.expanduser(text(node))  # noqa: PTH111  # It never raises.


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
    return matching(node, r"@?([\w-]+(?:\[bot\])?)", "a GitHub login (several go in a list: [ann, bob])")[1].lower()


def repo(node: Node) -> str:
    return repo_name(text(node))


def words(node: Node) -> list[str]:
    """A command line, as a list or as one string."""
    import shlex

    if node.id == "sequence":
        return [text(word) for word in node.value]
    return [text(node)] if Path(text(node)).is_file() else shlex.split(text(node))


def choice(*allowed: str) -> Parser[str]:
    return lambda node: matching(node, "|".join(allowed), " or ".join(allowed))[0].lower()


def list_of(parse: Parser[T]) -> Parser[list[T]]:
    return lambda node: [parse(each) for each in (node.value if node.id == "sequence" else [node])]
