"""Parse one Epic file, version 1."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import yaml
from ghb_core.base.errors import UsageError
from ghb_core.config import parser
from ghb_core.config.parser import Node, Section, setting
from ghb_core.model import markdown

from .body import NAME
from .model import Text

MAX_BYTES = 1_000_000
_TAG = r"(?m)^[ \t]*<!--\s*(?P<closing>/?)middle:(?P<kind>sub-issue|question|answer)\b(?P<attributes>[^>]*)-->"
_SUB_ISSUE = r"(?s)\s*[-*+][ \t]+\[(?P<tick>[ xX])\][ \t]*(?P<title>[^\n]*)(?P<body>.*)"
_SUB_ISSUE_OR_CONVERSATION = r"(?ms)^ *<!--\s*middle:(sub-issue|conversation)\b.*?(<!--\s*/middle:\1\s*-->|\Z)"


def _names(node: Node) -> list[str]:
    typed = parser.list_of(parser.text)(node) if node.id == "sequence" else parser.text(node).split(",")
    return list(filter(None, map(str.strip, typed)))


class Meta(Section):
    slug = setting(parser.text, "")
    adapter = setting(parser.text, "")
    labels = setting(_names, [])
    pr: int | None = setting(parser.positive, None)
    approved = setting(parser.boolean, False)
    complexity_ceiling = setting(parser.count, 0)
    closed = setting(parser.boolean, False)


setattr(Meta, "blocked-by", setting(_names, []))  # A class body cannot hold a name with a dash.


class Epic(NamedTuple):
    title: str
    meta: Meta
    body: str  # Without its meta, sub-issues and conversation.
    phases: list[Text]
    done: int
    questions: list[str]  # The kind of each one that waits for an answer.

    @property
    def blocked_by(self) -> list[str]:
        return list(getattr(self.meta, "blocked-by"))


class _Block(NamedTuple):
    kind: str
    attributes: dict[str, str]
    offset: int
    inside: str


class _Source(NamedTuple):
    path: Path
    text: str
    masked: str  # The text with its fenced code crossed out, so that an example is not taken for a tag.

    def error(self, offset: int, problem: str) -> UsageError:
        line = self.text.count("\n", 0, offset) + 1
        return UsageError(f"{self.path}, line {line}: {problem}")


def parse(path: Path) -> Epic:
    """For a broken file, raise a UsageError that names the file and the line."""
    text = _read(path)
    masked = re.sub(r"(?ms)^ *(```|~~~).*?^ *\1", lambda code: re.sub(".", "x", code[0]), text)
    source = _Source(path, text, masked)
    if not re.match(r"\s*<!--\s*middle:epic v1\s*-->", text):
        raise source.error(0, "an Epic file starts with `<!-- middle:epic v1 -->`; add that, or move the file away")
    title = re.search(r"(?m)^ {0,3}#[ \t]+(.+)", masked)
    if not title:
        raise source.error(0, "it has no title; add a line `# TITLE`")
    meta = _meta(source)
    blocks = _blocks(source)
    phases, done = _phases(source, blocks)
    body = re.sub(_SUB_ISSUE_OR_CONVERSATION, "", text)
    return Epic(title[1].strip(), meta, body, phases, done, _open_questions(blocks))


def _meta(source: _Source) -> Meta:
    block = re.search(r"(?s)<!--\s*middle:meta\b((?:(?!<!--).)*?)-->", source.masked)
    if not block:
        offset = max(0, source.masked.find("middle:meta"))
        raise source.error(offset, "it needs a `<!-- middle:meta` block that ends with `-->`")
    # Blank lines stand in for the text above the block, so that YAML's line numbers are the file's.
    padding = "\n" * source.text.count("\n", 0, block.start(1))
    meta = _parse_yaml(source.path, padding + block[1])
    stem = source.path.stem
    if meta.slug != stem or not re.fullmatch(NAME, meta.slug):
        offset = block.start(1) + max(0, block[1].find("slug"))
        raise source.error(offset, f"slug must be the file's stem, '{stem}', in letters, digits, dots and dashes")
    return meta


def _blocks(source: _Source) -> list[_Block]:
    """Pair each opening tag with its closing one."""
    blocks = []
    unclosed = []
    for tag in re.finditer(_TAG, source.masked):
        if not tag["closing"]:
            unclosed.append(tag)
            continue
        if not unclosed:
            raise source.error(tag.start(), f"this closes a {tag['kind']} that was never opened; remove it")
        if unclosed[-1]["kind"] != tag["kind"]:
            break
        opening = unclosed.pop()
        attributes = dict(re.findall(r"""(\w+)=["']?([^\s"']+)""", opening["attributes"].lower()))
        inside = source.text[opening.end() : tag.start()]
        blocks.append(_Block(tag["kind"], attributes, opening.start(), inside))
    if unclosed:
        kind = unclosed[-1]["kind"]
        raise source.error(unclosed[-1].start(), f"this {kind} is not closed; add `<!-- /middle:{kind} -->`")
    return blocks


def _phases(source: _Source, blocks: list[_Block]) -> tuple[list[Text], int]:
    """The sub-issues that are still open, and the number of those that are done."""
    sub_issues = [block for block in blocks if block.kind == "sub-issue"]
    phases = []
    for position, block in enumerate(sub_issues, 1):
        parts = re.match(_SUB_ISSUE, block.inside)
        if not parts:
            raise source.error(block.offset, "a sub-issue starts with `- [ ] **N — TITLE**`; correct its next line")
        if parts["tick"] == " ":
            name = block.attributes.get("id", str(position))
            title = re.sub(r"^\W*\d+\W+|\*", "", parts["title"])  # This drops the number and the bold marks.
            phases.append(Text(name, title, parts["body"]))
    return phases, len(sub_issues) - len(phases)


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is not a file of at most {MAX_BYTES:,} bytes; shorten it, or move it away")
        text = path.read_text(encoding="utf-8-sig").replace("\xa0", " ")
        return re.sub(r"(?m)(?<![ \t])[ \t]+$", "", text)  # This drops the blanks at each line's end.
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check its permissions") from None


def _parse_yaml(path: Path, lines: str) -> Meta:
    # Turn `pr: #20` into `pr: 20`, because YAML would take the number for a comment.
    stream = io.StringIO(re.sub(r"(?m)^( *pr: *)#", r"\1", lines.expandtabs(2)))
    stream.name = str(path)
    try:
        root = yaml.compose(stream, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else len(lines) - len(lines.lstrip("\n"))
        raise UsageError(f"{path}, line {line}: the meta block holds `key: value` lines; check this one") from None
    return Meta.parse(root) if root else Meta()


def _open_questions(blocks: list[_Block]) -> list[str]:
    answers = [each for each in blocks if each.kind == "answer" and markdown.visible(each.inside)]
    answered = {each.attributes.get("for", "") for each in answers}
    return [
        each.attributes.get("kind", "question")
        for each in blocks
        if each.kind == "question" and each.attributes.get("status") == "open"
        if each.attributes.get("id") not in answered
    ]
