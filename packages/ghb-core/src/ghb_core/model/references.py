"""The issues that a text refers to."""

import re

_NAME = r"[\w-]{1,39}/[\w.-]{1,100}"
REFERENCE = rf"(?:(?<![\w/&])({_NAME})?#|\b(?i:gh)-|https?://[^/\s]{{1,255}}/({_NAME})/(?:issues|pull)/)(\d{{1,9}})\b"
CLOSING = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[\s:*_\[]{0,20}"
MAX_DECLARED = 50  # As many as GitHub allows of its own dependencies.


def references(text: str, repo: str, *, after: str = "") -> list[tuple[str, int]]:
    """The issues that a text names, in order; with `after`, only those right behind that pattern."""
    found = re.findall(after + REFERENCE, text)
    return list(dict.fromkeys(((short or linked or repo).lower(), int(number)) for short, linked, number in found))


def declared_blockers(body: str, repo: str) -> list[tuple[str, int]]:
    """The issues after "Blocked by" or "Depends on", in lists too, but not in code, quotations or denials."""
    prose = re.sub(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`|^ *>[^\n]*|~~.*?~~|<!--.*?(?:-->|\Z)", " ", body)
    one = re.sub(r"\((?!\?)", "(?:", REFERENCE)
    between = r"(?:[\s,;&*_+-]|\band\b|\[[ xX]\]|\b(?:issues?|PRs?)\b){0,40}"
    declared = rf"(?i)(\bnot |\bno longer |n't )?\b(?:blocked[ -]by|depends[ -]on)[*_:]*((?:{between}{one})+)"
    lists = [found[2] for found in re.finditer(declared, prose) if not found[1]]
    return references(" ".join(lists), repo)[:MAX_DECLARED]
