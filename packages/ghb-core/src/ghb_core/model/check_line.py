"""Find the line `ghb-verify: COMMAND`, in which an agent names the check of its work."""

import re

from ghb_core.model.proof import MAX_COMMAND

# Emphasis that opens before the label closes either around the colon or at the end of the line.
_LINE = r"""(?imx)
    ^ [ ]{0,3} (?:[-*+][ ]+)? (?P<dress>[*_`]{0,3}) ghb[-_]verify
    (?: (?P=dress) : | : (?P=dress)(?=\s) | : (?=.*(?P<closing>(?P=dress))[ \t]*$) )
    (?P<command>.*) \n?
"""
_CODE_WITH_REMARK = r"(`+)([^`]+)\1(?:\.|[ ]\(.*\)\.?)?"
_NOTHING = r"(?i)\W*(none|n/a|nothing|not applicable|command)\b\W*( [-(].*)?"


def split(message: str) -> tuple[str, str]:
    """The last command that a message names, or "", and the message without such lines."""
    found = list(re.finditer(_LINE, message))
    if not found:
        return "", message
    command = found[-1]["command"].strip().removesuffix(found[-1]["closing"] or "").strip()
    if code := re.fullmatch(_CODE_WITH_REMARK, command):
        command = code[2].strip()
    is_usable = len(command) <= MAX_COMMAND and "\0" not in command and not re.fullmatch(_NOTHING, command)
    return command if is_usable else "", re.sub(_LINE, "", message)
