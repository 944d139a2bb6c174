"""What an issue's author wrote, without what a template put there."""

import re
from typing import NamedTuple

from ghb_core.model import markdown

# This much is enough to judge by, however long a log was pasted in.
MAX_LINES = 400
MAX_LINE_LENGTH = 2000

_FENCE = r"(?ms)^ *(```|~~~)[^\n]*\n(?P<code>.*?)^ *\1"
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[^a-z])"
_LINK = r"!\[[^\[\]]*\]\([^()]*\)|\[[^\[\]]*\]\([^()]*\)|https?://\S+|</?(?:img|a|details|summary|br|p|div)\b[^<>]*>"
_BULLET = r"(?:(?:[-*+]|\d+[.)]) +)?(\[[ xX]\](?: +|$))?"
# A heading with hashes, a bold line, or a label of up to four words with a colon.
_HEADING = re.compile(
    r"#{1,6} +(?P<hashed>[^:]*)(?::(?P<rest>.*))?|(?:\*\*|__)(?P<bold>[^*_]+)(?:\*\*|__):?|"
    r"[*_]{0,3}(?P<label>[^\W\d_][\w'’-]{0,30}(?: [\w'’-]{1,30}){0,3})[*_]{0,3}:[*_]{0,3}(?: (?P<value>.*))?"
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
_TEMPLATE_CHECKBOX = re.compile(
    r"""(?ix) ^\W*(i|i'\w+|i’\w+|my|yes|no|this\ (issue|is))\b | code\ of\ conduct | duplicate\ of | contributing
    | \b(searched|existing\ issues|latest\ (version|release))\b"""
)
_TEMPLATE_HEADING = re.compile(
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
    without_blank_lines = "\n".join(line for line in body.split("\n") if line.strip())
    visible = markdown.visible(without_blank_lines)
    has_code = any(map(_holds_code, re.finditer(_FENCE, visible)))
    prose = re.sub(_FENCE, _scenario_in, visible)

    section = ""  # The last heading that stood on a line of its own.
    headings = []
    sentences = []
    for raw_line in prose.split("\n")[:MAX_LINES]:
        line, is_checkbox = _without_markup(raw_line[:MAX_LINE_LENGTH])
        if is_checkbox and (_TEMPLATE_CHECKBOX.search(line) or _TEMPLATE_HEADING.search(section)):
            continue
        heading = section
        heading_and_text = None if is_checkbox else _as_heading(line)
        if heading_and_text:
            heading, line = heading_and_text
            headings.append(heading)
            if not line:
                section = heading
            elif _is_form_field(heading, line):
                continue
        is_italic = re.fullmatch(r"[*_][^*_]+[*_]", line)  # Templates put their hints and footers in italics.
        if not is_italic and not _TEMPLATE_HEADING.fullmatch(heading):
            sentences += [Sentence(heading, text, is_checkbox) for text in _own_sentences(line)]
    return Authored(sentences, headings, has_code)


def _scenario_in(fence: re.Match[str]) -> str:
    """A fenced given-when-then scenario counts as prose. For anything else, this is empty."""
    is_scenario = re.match(r"(?i)\s*(given|scenario|feature:)", fence["code"])
    return fence["code"] if is_scenario else ""


def _holds_code(fence: re.Match[str]) -> bool:
    code = fence["code"]
    if not code.strip() or _scenario_in(fence):
        return False
    return not _PLACEHOLDER.search(code[:200].strip())


def _without_markup(raw_line: str) -> tuple[str, bool]:
    """The line without its links and its bullet, and whether it had a checkbox."""
    line = " ".join(re.sub(_LINK, " ", raw_line).split())
    bullet = re.match(_BULLET, line)
    assert bullet  # The pattern also matches nothing at all.
    return line[bullet.end() :], bool(bullet[1])


def _is_form_field(label: str, value: str) -> bool:
    """Whether the line is like "Points: 5"."""
    return len(words(value)) < 3 and not re.search("(?i)expect|actual|accept", label)


def _own_sentences(line: str) -> list[str]:
    """The line's sentences, without a template's placeholders and examples."""
    found = []
    for sentence in re.split(_SENTENCE_END, line):
        is_example = "e.g." in sentence and "you" in words(sentence)
        if words(sentence) and not is_example and not _PLACEHOLDER.search(sentence):
            found.append(sentence)
    return found


def _as_heading(line: str) -> tuple[str, str] | None:
    """A heading or a label, and the text behind it."""
    if _BARE_HEADING.fullmatch(line) or re.fullmatch(r"(?i)steps to reproduce[\w ]*:", line):
        return line, ""
    found = _HEADING.fullmatch(line)
    if not found:
        return None
    heading = found["hashed"] or found["bold"] or found["label"] or ""
    text = found["rest"] or found["value"] or ""
    return heading.strip("*_: "), text.strip()
