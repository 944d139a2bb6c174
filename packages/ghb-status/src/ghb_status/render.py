"""Print tables on a terminal or as Markdown. In neither can a cell's text become markup."""

import re
from urllib.parse import quote

from ghb_core.base.text import printable
from ghb_core.model.markdown import ZERO_WIDTH
from ghb_core.tool import records

from .layout import Block, Cell, Link

_PROSE = ("Title", "Why", "What", "Question", "Answer")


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
            console.print(Padding.indent(table, 2))
        if (block.rows or block.is_path) and following.title and not following.is_path:
            console.print()


def _unwrapped(block: Block, width: int) -> set[str]:
    """Only prose wraps, unless that would leave it no room."""
    widths = {
        head: 2 + max(len(cell.text if isinstance(cell, Link) else cell) for cell in (head, *cells))
        for head, *cells in zip(block.header, *block.rows, strict=True)
        if isinstance(head, str) and head not in _PROSE
    }
    room = width - sum(widths.values()) - 2
    return set(widths) if room >= 14 * (len(block.header) - len(widths)) else set()


def as_markdown(page: list[Block]) -> None:
    parts = []
    for block in page:
        if block.rows:
            lines = [block.header, ["---"] * len(block.header), *([*map(_escaped, row)] for row in block.rows)]
            parts += [f"## {block.title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        else:
            parts.append(_escaped(block.title.strip()))
    records.write("\n\n".join(parts) + "\n")


def _escaped(cell: Cell) -> str:
    if isinstance(cell, Link):
        return f"[{_escaped(cell.text)}]({_safe_url(cell.url)})" if cell.url else _escaped(cell.text)
    # A backslash does not stop a mention.
    return re.sub(r"[\\`*_~\[\]<>|&$]", r"\\\g<0>", printable(cell)).replace("@", f"@{ZERO_WIDTH}")


def _safe_url(url: str) -> str:
    return quote(url, safe=":/#?=&%", errors="replace")
