"""Make sense of what a set-up leaves: its files, its variables and its log."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

_MOST_SINGLE_FILES = 50
# A line that sends the reader to a log which only the sandbox had.
_POINTS_TO_LOG = re.compile(r"(complete|full) log|log (file )?(can be found|is available|of this run)", re.IGNORECASE)


def ignore_patterns(made: Iterable[str], new_directories: Collection[str], others: Iterable[str]) -> list[str]:
    """Rules that make git ignore the files `made`. `others` are all the files that were there before.

    Git tries every rule on every file, so many files share one: that of their new directory, or else that of a suffix
    that no other file has. A few files get a rule each, which hides nothing that an agent puts beside them.
    """
    taken_suffixes = {_suffix(path) for path in others}
    groups: dict[str, list[str]] = defaultdict(list)
    for path in made:
        directory = next((each for each in _directories_of(path) if each in new_directories), None)
        if directory:
            groups[_literal(directory)].append(path)
        elif _suffix(path) and _suffix(path) not in taken_suffixes:
            groups["*" + _literal(_suffix(path))[1:]].append(path)
        else:
            groups[_literal(path)].append(path)
    patterns: list[str] = []
    for shared, members in groups.items():
        patterns += [shared] if len(members) > _MOST_SINGLE_FILES else map(_literal, members)
    return patterns


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]


def _directories_of(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]


def _literal(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")


def variables(text: str) -> dict[str, str]:
    """The `NAME=value` lines. Of two with one name, the later counts."""
    return dict(re.findall(r"^([A-Za-z_][A-Za-z0-9_]*)=([^\0\n]*)$", text, re.MULTILINE))


def last_words(log: str, size: int) -> str:
    """The end of a log in at most `size` characters: whole lines, or whole words of a longer last line."""
    lines = [line.rstrip() for line in log.splitlines() if line.strip() and not _POINTS_TO_LOG.search(line)]
    text = "\n".join(lines)
    if len(text) <= size:
        return text
    end = text[-size - 1 :]
    return end.partition("\n")[2] or end.partition(" ")[2] or end[1:]
