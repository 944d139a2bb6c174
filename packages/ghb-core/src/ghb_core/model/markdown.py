"""Markdown from people, as a reader sees it, and Markdown from agents, made harmless."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from ghb_core.base.text import UNPRINTABLE, printable, with_invisibles_named
from ghb_core.model.bot_commands import BOT_COMMAND
from ghb_core.model.references import CLOSING, REFERENCE

if TYPE_CHECKING:
    from markdown_it.token import Token

ZERO_WIDTH = "\u200b"
_COMMENT = r"(?s)<!--.*?(?:-->|\Z)"
# The tags that load something, and those that would turn the code of a later text back into HTML.
_TAGS = "img|image|picture|video|audio|source|track|svg|iframe|embed|object|input|link|pre|script|style|textarea"
# The first character of a hidden comment, an image or a mention. None of them works in code.
_ACTIVE = (
    rf"<(?=[!?]|(?i:{_TAGS})(?![\w-]))|!(?=\[)"
    rf"|(?<![A-Za-z0-9])@(?=[^\s{ZERO_WIDTH}])|&(?=#0*64;|#[xX]0*40;|commat;)"
)
_FOOTNOTE = r"(?m)^[ >]*\[\^[^\]\s]+\]:"
_CODE_SPAN = r"(?s)\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)"


def visible(markdown: str) -> str:
    """The text without HTML comments and invisible characters. In code, such a character is named instead."""
    return _outside_code(printable(_with_code_spelt_out(markdown)), _COMMENT, _shown_of_comment).strip()


def hides_text(markdown: str) -> bool:
    """Whether `visible` leaves anything out."""
    return visible(markdown) != _with_code_spelt_out(markdown).strip()


def _with_code_spelt_out(markdown: str) -> str:
    text = re.sub(r"\r\n?", "\n", markdown)
    if not re.search(UNPRINTABLE, text):
        return text
    for start, end in sorted(_code(text), reverse=True):
        text = text[:start] + with_invisibles_named(text[start:end]) + text[end:]
    return text


def _shown_of_comment(before: str, comment: str) -> str:
    """What a reader sees of an HTML comment. An unclosed one hides the rest only if it begins a line."""
    if comment.endswith("-->") or re.search(r"(^|\n) {0,3}\Z", before):
        return ""
    return re.split(r"\n {0,3}<!--", comment, maxsplit=1)[0]


def defused(markdown: str, *, spare_code: bool = True) -> str:
    """Change the text so that it cannot forge a marker, close an issue, ping anyone, load an image or command a bot.

    Code stays fit to copy, except for what works even there.
    Pass `spare_code=False` for text that will be cut or joined to other text, where its code may stop being code.
    """
    text = re.sub(r"<(?=!--\s*(?:[\w.-]+-automation|ghb |/?AGENT-QUEUE))", f"<{ZERO_WIDTH}", printable(markdown))
    # Break closing keywords even in code, since a squash merge copies the description into a commit message.
    text = re.sub(rf"{CLOSING}(?={REFERENCE})", lambda found: f"{found[0].rstrip()} issue ", text)
    text = re.sub(BOT_COMMAND, rf"\g<0>{ZERO_WIDTH}", text)
    # GitHub reads what is indented under a footnote as prose, where the parser here sees code.
    if spare_code and not re.search(_FOOTNOTE, text):
        # Breaking a tag can change what is code after it, so repeat until nothing changes.
        for _ in range(3):
            before, text = text, _outside_code(text, _ACTIVE, lambda _, sign: sign + ZERO_WIDTH)
            if text == before:
                return text
    return re.sub(_ACTIVE, rf"\g<0>{ZERO_WIDTH}", text)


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
    if re.search("`|~~~|    |\t", text):  # Without these there is no code, and the slow parse is skipped.
        for start, end in _code(text):
            masked[start:end] = "`" * (end - start)
    pieces = []
    copied_until = 0
    for found in re.finditer(pattern, "".join(masked)):
        start, end = found.span()
        before = text[max(0, start - 5) : start]
        pieces.append(text[copied_until:start])
        pieces.append(replace(before, text[start:end]))
        copied_until = end
    pieces.append(text[copied_until:])
    return "".join(pieces)


def _code(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each code block and code span."""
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
        # Find the spans by pattern, since the parser only counts them. If the two disagree, treat all as prose.
        spans = [found.span() for found in re.finditer(_CODE_SPAN, text[start:end]) if found[1]] if count else []
        if len(spans) == count:
            yield from ((start + first, start + last) for first, last in spans)
