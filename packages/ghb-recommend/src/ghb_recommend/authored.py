"""What an issue's author wrote, without what a template put there."""

import re
from typing import NamedTuple

from ghb_core.model import markdown

MAX_LINES, MAX_LINE = 400, 2000  # Enough to judge by, however much of a log was pasted in.

_FENCE = r"(?ms)^ *(```|~~~)([^\n]*)\n(.*?)^ *\1"
_LINK = r"!\[[^\[\]]*\]\([^()]*\)|\[[^\[\]]*\]\([^()]*\)|https?://\S+|</?(?:img|a|details|summary|br|p|div)\b[^<>]*>"
_BULLET = r"(?:(?:[-*+]|\d+[.)]) +)?(\[[ xX]\](?: +|$))?"
_HEADING = re.compile(
    r"#{1,6} +(?P<a>[^:]*)(?::(?P<rest>.*))?|(?:\*\*|__)(?P<b>[^*_]+)(?:\*\*|__):?|"
    r"[*_]{0,3}(?P<c>[^\W\d_][\w'’-]{0,30}(?: [\w'’-]{1,30}){0,3})[*_]{0,3}:[*_]{0,3}(?: (?P<value>.*))?"
)
_BARE_HEADING = re.compile(r"(?i)acceptance criteria|(steps|how) to reproduce|(expected|actual) (behaviou?r|results?)")
_PLACEHOLDER = re.compile(
    r"""(?ix) ^\W*(tb[adc]|todo|wip|n/?a|none|no\ response|see\ (the\ )?(error|title|above)|as\ (per\ )?(the\ )?title
        |title\ says\ it\ all|to\ be\ (defined|determined|decided|done|written|added)|coming\ soon|x+|placeholder
        |(criteri\w+|item|task|step|todo|requirement)\ \#?\d+|(first|second|third)\ \w+)\W*$
    | ['"\[<]\ ?(\.{3,}|…)\ ?['"\]>] | ^(\w+\ ){0,4}(\.{3}|…)$ | \[e\.?g\b | \b_{3,} | lorem\ ipsum
    | ^\W*[\[<{][^\]>}]*[\]>}]\W*$ | \b(as\ an?|i\ (want|need)|so\ that|given|when|then)\W{1,4}[\[<{][a-z ]+[\]>}]
    | \b(clear(\ and|,)?\ concise|^an?\ (clear|brief|short|concise)\ (description|summary|video)
        |if\ applicable|goes\ here|acceptance\ criteria|your\ (user\ )?(story|issue|problem|request))\b
    | ^\W*briefly\ \w+ | ^\W*please\ (include|attach|describe|fill|complete)\b
    | ^\W*(please\ )?(describe|explain|tell|list|write|provide)\b[^`]*\b(you|your|what|them\ in)\b
    | ^\W*(please\ )?(describe|write|type|put|enter|attach|provide|list|add|paste|insert)\b[^`]*\bhere\b"""
)
_OWN_CHECKBOX = re.compile(
    r"""(?ix) ^\W*(i|i'\w+|i’\w+|my|yes|no|this\ (issue|is))\b | code\ of\ conduct | duplicate\ of | contributing
    | \b(searched|existing\ issues|latest\ (version|release))\b"""
)
_OWN_HEADING = re.compile(
    r"(?i)prerequisite|preflight|before (you|submit)|confirm|\bterms|\b(type|kind|environment|platform|priority)\b"
)


class Sentence(NamedTuple):
    heading: str
    text: str
    is_checkbox: bool = False


class Authored(NamedTuple):
    sentences: list[Sentence]
    headings: list[str]
    has_code: bool


def words(prose: str) -> list[str]:
    """In scripts without spaces, two characters count as a word."""
    return re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d_]+", prose.lower())


def read(body: str) -> Authored:
    code = []

    def unfenced(found: re.Match[str]) -> str:
        if re.match(r"(?i)\s*(given|scenario|feature:)", found[3]):
            return found[3]
        code.append(bool(found[3].strip()) and not _PLACEHOLDER.search(found[3][:200].strip()))
        return ""

    heading, headings, sentences = "", [], []
    filled = "\n".join(line for line in body.split("\n") if line.strip())
    for raw in re.sub(_FENCE, unfenced, markdown.visible(filled)).split("\n")[:MAX_LINES]:
        line = " ".join(re.sub(_LINK, " ", raw[:MAX_LINE]).split())
        bullet = re.match(_BULLET, line)
        assert bullet
        line, is_checkbox, under = line[bullet.end() :], bool(bullet[1]), heading
        if is_checkbox and (_OWN_CHECKBOX.search(line) or _OWN_HEADING.search(heading)):
            continue
        if not is_checkbox and (parts := _as_heading(line)):
            under, line = parts
            headings.append(under)
            if not line:
                heading = under
            elif len(words(line)) < 3 and not re.search("(?i)expect|actual|accept", under):
                continue  # A form's field, such as "Points: 5".
        if re.fullmatch(r"[*_][^*_]+[*_]", line) or _OWN_HEADING.fullmatch(under):
            continue  # Templates put their hints and footers in italics.
        sentences += [
            Sentence(under, each, is_checkbox)
            for each in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[^a-z])", line)
            if words(each) and not _PLACEHOLDER.search(each) and not ("e.g." in each and "you" in words(each))
        ]
    return Authored(sentences, headings, any(code))


def _as_heading(line: str) -> tuple[str, str] | None:
    """A heading or a label, and the text behind it."""
    if _BARE_HEADING.fullmatch(line) or re.fullmatch(r"(?i)steps to reproduce[\w ]*:", line):
        return line, ""
    found = _HEADING.fullmatch(line)
    if not found:
        return None
    return (found["a"] or found["b"] or found["c"] or "").strip("*_: "), (found["rest"] or found["value"] or "").strip()
