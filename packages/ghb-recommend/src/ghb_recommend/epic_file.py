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
_TAG = r"(?m)^[ \t]*<!--\s*(/?)middle:(sub-issue|question|answer)\b([^>]*)-->"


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


setattr(Meta, "blocked-by", setting(_names, []))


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
    at: int
    inside: str


def parse(path: Path) -> Epic:
    """A UsageError names the file and the line."""
    source = _read(path)

    def broken(at: int, problem: str) -> UsageError:
        return UsageError(f"{path}, line {source.count(chr(10), 0, at) + 1}: {problem}")

    if not re.match(r"\s*<!--\s*middle:epic v1\s*-->", source):
        raise broken(0, "an Epic file starts with `<!-- middle:epic v1 -->`; add that, or move the file away")
    masked = re.sub(r"(?ms)^ *(```|~~~).*?^ *\1", lambda code: re.sub(".", "x", code[0]), source)
    title = re.search(r"(?m)^ {0,3}#[ \t]+(.+)", masked)
    block = re.search(r"(?s)<!--\s*middle:meta\b((?:(?!<!--).)*?)-->", masked)
    if not title:
        raise broken(0, "it has no title; add a line `# TITLE`")
    if not block:
        raise broken(max(0, masked.find("middle:meta")), "it needs a `<!-- middle:meta` block that ends with `-->`")
    meta = _meta(path, "\n" * source.count("\n", 0, block.start(1)) + block[1])
    if meta.slug != path.stem or not re.fullmatch(NAME, meta.slug):
        at = block.start(1) + max(0, block[1].find("slug"))
        raise broken(at, f"slug must be the file's stem, '{path.stem}', in letters, digits, dots and dashes")
    blocks, opened = [], []
    for tag in re.finditer(_TAG, masked):
        if not tag[1]:
            opened.append(tag)
        elif not opened:
            raise broken(tag.start(), f"this closes a {tag[2]} that was never opened; remove it")
        elif opened[-1][2] != tag[2]:
            break
        else:
            start = opened.pop()
            attributes = dict(re.findall(r"""(\w+)=["']?([^\s"']+)""", start[3].lower()))
            blocks.append(_Block(tag[2], attributes, start.start(), source[start.end() : tag.start()]))
    if opened:
        raise broken(opened[-1].start(), f"this {opened[-1][2]} is not closed; add `<!-- /middle:{opened[-1][2]} -->`")
    phases: list[Text] = []
    done = 0
    for each in (each for each in blocks if each.kind == "sub-issue"):
        if not (item := re.match(r"(?s)\s*[-*+][ \t]+\[([ xX])\][ \t]*([^\n]*)(.*)", each.inside)):
            raise broken(each.at, "a sub-issue starts with `- [ ] **N — TITLE**`; correct its next line")
        done += item[1] != " "
        if item[1] == " ":
            name = each.attributes.get("id", str(len(phases) + done + 1))
            phases.append(Text(name, re.sub(r"^\W*\d+\W+|\*", "", item[2]), item[3]))
    rest = r"(?ms)^ *<!--\s*middle:(sub-issue|conversation)\b.*?(<!--\s*/middle:\1\s*-->|\Z)"
    return Epic(title[1].strip(), meta, re.sub(rest, "", source), phases, done, _waiting(blocks))


def _read(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is not a file of at most {MAX_BYTES:,} bytes; shorten it, or move it away")
        return re.sub(r"(?m)(?<![ \t])[ \t]+$", "", path.read_text(encoding="utf-8-sig").replace("\xa0", " "))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check its permissions") from None


def _meta(path: Path, lines: str) -> Meta:
    stream = io.StringIO(re.sub(r"(?m)^( *pr: *)#", r"\1", lines.expandtabs(2)))  # YAML would drop `pr: #20`.
    stream.name = str(path)
    try:
        root = yaml.compose(stream, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else len(lines) - len(lines.lstrip("\n"))
        raise UsageError(f"{path}, line {line}: the meta block holds `key: value` lines; check this one") from None
    return Meta.parse(root) if root else Meta()


def _waiting(blocks: list[_Block]) -> list[str]:
    answers = [each for each in blocks if each.kind == "answer" and markdown.visible(each.inside)]
    answered = {each.attributes.get("for", "") for each in answers}
    return [
        each.attributes.get("kind", "question")
        for each in blocks
        if each.kind == "question" and each.attributes.get("status") == "open"
        if each.attributes.get("id") not in answered
    ]
