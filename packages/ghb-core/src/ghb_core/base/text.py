"""Plain text: made safe for a terminal, one line or a fence."""

import re

_INVISIBLE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff"
    "\ud800-\udfff\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
_LOOSE_JOINER = "(?<![^\x00-\x7f])[\u200c\u200d]+"  # Only after ASCII, since emoji and some scripts need joiners.
UNPRINTABLE = f"(?:{_INVISIBLE}|{_LOOSE_JOINER})+"
_MAX_NAMED = 4
_ESCAPE_CODE = r"\x1b\[[0-9;?]*[ -/]*[@-~]"


def printable(text: str) -> str:
    """The text without escape codes, control characters and invisible characters."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    text = re.sub(f"{_ESCAPE_CODE}|{_INVISIBLE}", "", text)
    return re.sub(_LOOSE_JOINER, "", text)


def with_invisibles_named(text: str) -> str:
    """The text with a mark such as ⟨U+FEFF⟩ for each character that `printable` would drop."""
    return re.sub(UNPRINTABLE, lambda found: _named(found[0]), text)


def _named(characters: str) -> str:
    """A long run is only counted, since its code points could spell a message that no reader saw."""
    if len(characters) > _MAX_NAMED:
        return f"⟨U+{ord(characters[0]):04X} and {len(characters) - 1} more invisible characters⟩"
    return "".join(f"⟨U+{ord(character):04X}⟩" for character in characters)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def fenced(text: str) -> str:
    """The text as a code block, with a fence longer than any run of backticks in it."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{printable(text)}\n{fence}"
