"""Find where an agent states its outcome, and tell that from a mention, a quotation or an example.

In doubt there is no outcome, since the agent can be asked.
"""

import re
from typing import NamedTuple

from ghb_core.model.record import Outcome

_DRESS = r"(?:[^\w\n]|_|</?[a-z]{1,6}>){0,20}?"  # Emphasis, bullets, table rules, tags and emoji.
_LABEL = r"(?:final )?(?:outcome|status|result)[*_]*:"
_STATEMENT = rf"""(?imx)
    (?: ^ (?:[ ]*\d+[.)])? | (?<=[.!])(?=[ ]) ) (?:{_DRESS} (?-x:{_LABEL}))? {_DRESS}
    ghb[-_]outcome [*_`\ ]* (?:</[a-z]+>)? [:=|] [*_`\s]* {_DRESS}
    (?P<value> completed? | needs?[-_\ ]attention )
    (?: {_DRESS} $ | [*_`]* (?: [.!][*_`]*[ ] | [ ][-\u2013\u2014][ ] | \u2014 | [ ](?=\() ) )
"""
_FENCED = r"^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)^[ \t]*(?P=fence)[`~]*[ \t]*$"
_QUOTED_OR_INDENTED = r"(?:^(?: {0,3}>| {4}|\t).*\n?)+"
_FENCE_LINE = r"(?m)^[ \t]*(```|~~~).*"


class _Statement(NamedTuple):
    outcome: Outcome
    start: int
    end: int


def split(message: str) -> tuple[Outcome | None, str]:
    """The outcome that a message states, and the message without that statement."""
    statements = _statements(message) if re.search("(?i)ghb[-_]outcome", message) else []
    if not statements or _is_undecided(message, statements):
        return None, message
    for statement in reversed(statements):
        message = message[: statement.start] + message[statement.end :]
    return statements[-1].outcome, message


def _statements(message: str) -> list[_Statement]:
    blocks = [found.span() for found in re.finditer(f"(?m){_FENCED}|{_QUOTED_OR_INDENTED}", message)]
    statements = []
    for found in re.finditer(_STATEMENT, message):
        outcome = Outcome.COMPLETE if found["value"].lower().startswith("complete") else Outcome.NEED_ATTENTION
        block = next(((start, end) for start, end in blocks if start <= found.start("value") < end), None)
        start, end = block or found.span()
        before, after = message[:start].strip(), message[end:].strip()
        if block:
            is_alone = re.sub(_FENCE_LINE, "", message[start:end]).strip() == found[0].strip()
            is_meant = is_alone and not (before and after) and not _introduces_example(before)
        else:
            is_meant = not _is_inside_sentence(before, after)
        if is_meant:
            statements.append(_Statement(outcome, start, end))
    return statements


def _introduces_example(before: str) -> bool:
    last_line = before.rpartition("\n")[2]
    return last_line.endswith(":") and not re.fullmatch(f"(?i){_DRESS}{_LABEL}", last_line)


def _is_inside_sentence(before: str, after: str) -> bool:
    return bool(re.fullmatch(r"[\w,:]", before[-1:])) and after[:1].islower()


def _is_undecided(message: str, statements: list[_Statement]) -> bool:
    """If both outcomes are stated, the last counts only if it ends the message and is no part of a list of them."""
    if len({statement.outcome for statement in statements}) == 1:
        return False
    previous, last = statements[-2:]
    is_listed = previous.outcome != last.outcome and len(message[previous.end : last.start].split()) <= 1
    return is_listed or bool(message[last.end :].strip())
