"""Markdown from people, as a reader sees it, and Markdown from agents, made harmless."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from ghb_core.base.text import printable
from ghb_core.model.references import CLOSING, REFERENCE

if TYPE_CHECKING:
    from markdown_it.token import Token

ZERO_WIDTH = "\u200b"
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"
_ACTIVE = r"<(?=!--)|(?<![A-Za-z0-9])@(?=\S)|&(?=#0*64;|#[xX]0*40;|commat;)"
_CODE_SPAN = r"(?s)\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)"


def visible(markdown: str) -> str:
    """No HTML comments and no invisible characters."""
    return _outside_code(printable(markdown), _COMMENT, _shown_of_comment).strip()


def _shown_of_comment(before: str, comment: str) -> str:
    """One that is never closed hides the rest of the text only where it begins a line."""
    if comment.endswith("-->") or re.search(r"(^|\n) {0,3}\Z", before):
        return ""
    return re.split(r"\n {0,3}<!--", comment, maxsplit=1)[0]


def defused(markdown: str, *, spare_code: bool = True) -> str:
    """It cannot forge a marker, close an issue or ping anyone. Code stays fit to copy.

    A piece that will be cut, or put beside other text, may not be code there: it passes `spare_code=False`.
    """
    text = re.sub(r"<(?=!--\s*(?:[\w.-]+-automation|ghb |/?AGENT-QUEUE))", f"<{ZERO_WIDTH}", printable(markdown))
    # Even in code, since a squash merge copies the description into a commit message.
    text = re.sub(rf"{CLOSING}(?={REFERENCE})", lambda found: f"{found[0].rstrip()} issue ", text)
    if not spare_code:
        return re.sub(_ACTIVE, rf"\g<0>{ZERO_WIDTH}", text)
    return _outside_code(text, _ACTIVE, lambda _, sign: sign + ZERO_WIDTH)


def closed(markdown: str) -> str:
    """With an open code fence closed, so that it cannot swallow what follows."""
    if not re.search("```|~~~", markdown):
        return markdown
    last = _parse(markdown + "\n\nend")[-1]
    return f"{markdown}\n{last.markup}" if last.type == "fence" else markdown


def _parse(text: str) -> "list[Token]":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").parse(text)


def _outside_code(text: str, pattern: str, replace: Callable[[str, str], str]) -> str:
    """Replace the matches that begin outside code. `replace` also gets the few characters before each."""
    if not re.search(pattern, text):
        return text
    masked = list(text)
    for start, end in _code(text) if re.search("`|~~~|    |\t", text) else ():
        masked[start:end] = "`" * (end - start)
    pieces, done = [], 0
    for found in re.finditer(pattern, "".join(masked)):
        pieces += [
            text[done : found.start()],
            replace(text[max(0, found.start() - 5) : found.start()], text[found.start() : found.end()]),
        ]
        done = found.end()
    return "".join([*pieces, text[done:]])


def _code(text: str) -> Iterator[tuple[int, int]]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = [token for token in _parse(text) if token.map]
    spans_by_place: dict[tuple[int, int], int] = {}
    for token in tokens:
        assert token.map
        place = starts[token.map[0]], min(len(text), starts[token.map[1]] - 1)
        if token.type in ("fence", "code_block"):
            yield place
        elif token.type == "inline":
            count = sum(child.type == "code_inline" for child in token.children or [])
            spans_by_place[place] = spans_by_place.get(place, 0) + count
    for (start, end), count in spans_by_place.items():
        # The parser gives no positions within a line. Where the pattern disagrees with it, all counts as prose.
        spans = [found.span() for found in re.finditer(_CODE_SPAN, text[start:end]) if found[1]] if count else []
        if len(spans) == count:
            yield from ((start + first, start + last) for first, last in spans)
