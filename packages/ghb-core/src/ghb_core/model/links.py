"""The hosts that a person's own words link to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

_URL = r"(?i)\bhttps?://[^\s<>\"'`)\]]+|(?<![\w./@-])www\.[^\s<>\"'`)\]]+"
_QUOTING_TAG = r"(?i)<(/?)(?:blockquote|q|code|pre|samp|kbd|tt)\b"


def linked_hosts(text: str) -> set[str]:
    """Links in a quotation or in code do not count, since those are often someone else's."""
    if not re.search(_URL, text):
        return set()
    found = set()
    for url in re.findall(_URL, " ".join(_own_words_and_targets(text))):
        with suppress(ValueError):
            host = urlsplit(url if "://" in url else f"//{url}").hostname or ""
            found.add(host.rstrip(".,;:!?*_~").encode("idna").decode())
    return found - {""}


def _own_words_and_targets(text: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    depth = 0
    for block in MarkdownIt("commonmark").enable("table").parse(text):
        for token in block.children or [block]:
            if token.type in ("blockquote_open", "blockquote_close"):
                depth = max(0, depth + token.nesting)
            elif token.type in ("html_block", "html_inline"):
                for slash in re.findall(_QUOTING_TAG, token.content):
                    depth = max(0, depth + (-1 if slash else 1))
            elif not depth and token.type in ("text", "link_open", "image"):
                yield str(token.attrGet("href") or token.attrGet("src") or token.content)
