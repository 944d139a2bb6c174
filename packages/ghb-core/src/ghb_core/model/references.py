"""The issues that a text refers to."""

import re

_NAME = r"[\w-]{1,39}/[\w.-]{1,100}"
REFERENCE = rf"(?:(?<![\w/&])({_NAME})?#|\b(?i:gh)-|https?://[^/\s]{{1,255}}/({_NAME})/(?:issues|pull)/)(\d{{1,9}})\b"
CLOSING = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[\s:*_\[]{0,20}"
MAX_DECLARED = 50  # GitHub allows an issue this many of its own dependencies.

# Fenced code, inline code, a quotation, struck-out text, or an HTML comment.
_NOT_PROSE = r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`|^ *>[^\n]*|~~.*?~~|<!--.*?(?:-->|\Z)"
_DENIAL = r"\bnot |\bno longer |n't "
_BLOCKED_BY = r"\b(?:blocked[ -]by|depends[ -]on)[*_:]*"
_SEPARATOR = r"(?:[\s,;&*_+-]|\band\b|\[[ xX]\]|\b(?:issues?|PRs?)\b){0,40}"
_DECLARATION = rf"(?i)(?P<denial>{_DENIAL})?{_BLOCKED_BY}(?P<issues>(?:{_SEPARATOR}{REFERENCE})+)"


def references(text: str, repo: str, *, after: str = "") -> list[tuple[str, int]]:
    """The issues that a text names, in order and each once; with `after`, only those right behind that pattern."""
    found = []
    for repo_before_hash, repo_in_url, number in re.findall(after + REFERENCE, text):
        named_repo = repo_before_hash or repo_in_url or repo
        found.append((named_repo.lower(), int(number)))
    return list(dict.fromkeys(found))


def declared_blockers(body: str, repo: str) -> list[tuple[str, int]]:
    """The issues after "Blocked by" or "Depends on", in lists too, but not in code, quotations or denials."""
    prose = re.sub(_NOT_PROSE, " ", body)
    declared = [found["issues"] for found in re.finditer(_DECLARATION, prose) if not found["denial"]]
    return references(" ".join(declared), repo)[:MAX_DECLARED]
