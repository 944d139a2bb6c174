"""Tell what a person says from what they quote. A reply often quotes a stranger."""

import re
from itertools import groupby
from typing import NamedTuple


class Passage(NamedTuple):
    text: str
    is_quoted: bool


def passages(markdown: str) -> list[Passage]:
    """The text in order, cut where a block quotation begins or ends."""
    lines = re.split(r"\r\n?|\n", markdown)
    quoted = _quoted_lines(markdown)
    groups = groupby(range(len(lines)), key=lambda number: number in quoted)
    return [Passage("\n".join(lines[number] for number in numbers), is_quoted) for is_quoted, numbers in groups]


def own_words(markdown: str) -> str:
    return "\n".join(passage.text for passage in passages(markdown) if not passage.is_quoted)


def _quoted_lines(markdown: str) -> set[int]:
    if ">" not in markdown:
        return set()
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").parse(markdown)
    return {line for token in tokens if token.type == "blockquote_open" and token.map for line in range(*token.map)}
