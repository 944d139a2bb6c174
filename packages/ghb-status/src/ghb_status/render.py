"""Print tables on a terminal or as Markdown. In neither can a cell's text become markup."""

import re
from urllib.parse import quote

from ghb_core.base.text import printable
from ghb_core.model.markdown import ZERO_WIDTH
from ghb_core.tool import records

from .layout import Block, Cell, Link

_PROSE = ("Title", "Why", "What", "Question", "Answer", "Refused hosts")
_INDENT = 2
_PADDING = 2
_NARROWEST_PROSE = 14


def on_terminal(page: list[Block]) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.style import Style
    from rich.table import Column, Table
    from rich.text import Text

    def shown(cell: Cell) -> Text:
        if isinstance(cell, Link):
            return Text.assemble((printable(cell.text), Style(link=cell.url and _safe_url(cell.url))))
        return Text(printable(cell))

    console = Console(highlight=False)
    for block, following in zip(page, [*page[1:], Block("")], strict=True):
        style = f"bold {block.colour}" if block.rows else block.colour
        console.print(Text(printable(block.title), style), soft_wrap=block.is_path)
        if block.rows:
            whole = _unwrapped(block, console.width)
            columns = [Column(head, overflow="fold", no_wrap=head in whole) for head in block.header]
            table = Table(*columns, box=None, pad_edge=False, header_style="dim")
            for row in block.rows:
                table.add_row(*map(shown, row))
            console.print(Padding.indent(table, _INDENT))
        if (block.rows or block.is_path) and following.title and not following.is_path:
            console.print()


def _unwrapped(block: Block, width: int) -> set[str]:
    """The headers of the columns that must not wrap: all but prose, or none if prose would then have no room."""
    widths = {}
    for index, head in enumerate(block.header):
        if head not in _PROSE:
            cells = [head, *(row[index] for row in block.rows)]
            widths[head] = _PADDING + max(len(_text(cell)) for cell in cells)
    room = width - sum(widths.values()) - _INDENT
    prose_columns = len(block.header) - len(widths)
    return set(widths) if room >= _NARROWEST_PROSE * prose_columns else set()


def _text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Link) else cell


def as_markdown(page: list[Block]) -> None:
    parts = []
    for block in page:
        if block.rows:
            rows = [[_escaped(cell) for cell in row] for row in block.rows]
            lines = [block.header, ["---"] * len(block.header), *rows]
            parts.append(f"## {block.title}")
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        else:
            parts.append(_escaped(block.title.strip()))
    records.write("\n\n".join(parts) + "\n")


def _escaped(cell: Cell) -> str:
    if isinstance(cell, Link):
        return f"[{_escaped(cell.text)}]({_safe_url(cell.url)})" if cell.url else _escaped(cell.text)
    escaped = re.sub(r"[\\`*_~\[\]<>|&$]", r"\\\g<0>", printable(cell))
    return escaped.replace("@", f"@{ZERO_WIDTH}")  # Break mentions this way, since a backslash does not stop them.


def _safe_url(url: str) -> str:
    return quote(url, safe=":/#?=&%", errors="replace")
