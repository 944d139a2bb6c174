"""Tell a command that plainly checks nothing, such as `true` or `pytest || true`.

The command is played through as `bash -e -o pipefail` would run it, on the assumption that its last real step fails.
If it would still exit with 0, it checks nothing. This catches carelessness, and is no defence against cunning.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

# These succeed whatever the code does.
_INERT = r"""(?x)
    (true|:|echo|printf|cd|pwd|sleep|export|set|unset|date|whoami|touch|mkdir|rm|kill|wait|tee|exit)(\ .*)?
    | (ls|cat|head|tail|env|test\ \w+|\[\ \w+\ \]|git\ (status|log|diff|show))(\ (-(?!-exit-code|-quiet|-check)\S+|\.))*
    | (\S+|\S+\ -m\ \S+)\ (--version|--help)
    | (python[\d.]*\ -c|node\ -e)\ (pass|0|(print|console\.log)\((["'][^"']*["']|\d*)\))?
    |
"""
_PREFIX = r"\w+=.*|env|command|exec|time|eval|builtin"
_OPERATOR = r"&&|\|\||[;|()]|&$"
_CLOSERS = {"(": ")", "{": "}"}


class _Step(NamedTuple):
    """One command or group, with the operator before it."""

    operator: str
    words: list[str]
    group: "list[_Step]"

    @property
    def is_real(self) -> bool:
        if self.group:
            return any(step.is_real for step in self.group)
        return not re.fullmatch(_INERT, " ".join(self.words))


def checks_nothing(command: str) -> bool:
    try:
        return not _fails(_parse(command))
    except (ValueError, RecursionError):
        return False  # The shell will say what is wrong with it.


def _parse(command: str) -> list[_Step]:
    without_redirections = re.sub(r"(?<!\S)[\d&]?>>?&?\s*[\w/.-]+", "", command)
    without_comment = re.sub(r"""(^|\s)#[^'"]*$""", "", without_redirections)
    lexer = shlex.shlex(without_comment, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    tokens: list[str] = []
    for token in lexer:
        is_punctuation = re.fullmatch(r"[;&|()]+", token)
        tokens += re.findall(_OPERATOR, token) if is_punctuation else [token]
    return _steps(iter(tokens), closer=None)


def _steps(tokens: Iterator[str], closer: str | None) -> list[_Step]:
    steps = [_Step(";", [], [])]
    for token in tokens:
        step = steps[-1]
        if token == closer:
            break
        if token in (";", "&", "&&", "||", "|"):
            steps.append(_Step(token, [], []))
        elif token == "(" or (token == "{" and not step.words):
            step.group.extend(_steps(tokens, _CLOSERS[token]))
        elif step.words in (["sh", "-c"], ["bash", "-c"], ["bash", "-lc"], ["sh", "-ec"], ["bash", "-ec"]):
            step.group.extend(_parse(token))
        elif step.words:
            step.words.append(token)
        elif not re.fullmatch(_PREFIX, token):
            step.words.append(re.sub(r"^(/usr)?/bin/", "", token))
    return [step for step in steps if step.words or step.group or step.operator == "&"]


def _fails(steps: list[_Step]) -> bool:
    """Whether the steps end in failure, when all real steps of the last list that has any fail."""
    lists: list[list[_Step]] = []
    for step in steps:
        if step.operator in (";", "&") or not lists:
            lists.append([])
        lists[-1].append(step)
    real = [index for index, each in enumerate(lists) if any(step.is_real for step in each)]
    if not real:
        return any(map(_exits_with_failure, steps))
    before, deciding, after = lists[: real[-1]], lists[real[-1]], lists[real[-1] + 1 :]
    if any(each[0].words[:1] == ["exit"] for each in before):
        return False
    if not after:
        return _list_fails(deciding)
    if after[0][0].operator == "&":
        return after[0][0].words[:1] == ["wait"]
    # With more to come, `-e` ends the shell only if the step that failed is the last of its list.
    stops_at_failure = not any(step.words[:2] == ["set", "+e"] for step in steps)
    ends_shell = stops_at_failure and _list_fails(deciding) and _list_fails(_last_pipeline(deciding))
    return ends_shell or _exits_with_failure(after[-1][-1])


def _list_fails(steps: list[_Step]) -> bool:
    has_failed = is_skipped = False
    for step in steps:
        if step.operator != "|":
            is_skipped = step.operator == ("&&" if has_failed else "||")
        if not is_skipped:
            fails = _fails(step.group) if step.group else step.is_real or _exits_with_failure(step)
            has_failed = fails or (step.operator == "|" and has_failed)
    return has_failed


def _last_pipeline(steps: list[_Step]) -> list[_Step]:
    start = max(index for index, step in enumerate(steps) if step.operator != "|" or index == 0)
    return [steps[start]._replace(operator=";"), *steps[start + 1 :]]


def _exits_with_failure(step: _Step) -> bool:
    return step.words[:1] == ["exit"] and step.words[1:] not in ([], ["0"])
