"""The agent's last message, taken apart."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_CONTROL_LINE = r"(?im)^[ \t*_`>-]*ghb-(?:outcome|stage):.*\n?"
_PULL = r"(?s)<ghb-pr( replace)?>(.*?)</ghb-pr>"
_REPLY = r'(?s)<ghb-reply thread="?(\d{1,20})"?>(.*?)</ghb-reply>'
_REMARK = r'(?s)<ghb-finding path="([^"\n]+)" line="(\d{1,9})[^"\n]*">(.*?)</ghb-finding>'
_NO_ANSWER = r"(?i)\W*((all|task|work|it's|it is)\s+)?(done|ok(ay)?|completed?|finished|fixed)?\W*"


class Remark(NamedTuple):
    """What a reviewing agent says about one line."""

    path: str
    line: int
    text: str


class Summary(NamedTuple):
    message: str = ""
    title: str = ""  # The pull request's, if the agent gave one.
    description: str = ""
    replies: Mapping[int, str] = {}  # By review thread.
    remarks: Sequence[Remark] = ()
    replaces: bool = False  # The agent said that its title and description are to replace the present ones.

    @classmethod
    def parse(cls, text: str) -> "Summary":
        message = re.sub(_CONTROL_LINE, "", text)
        pull_texts = re.findall(_PULL, message) or [("", "")]
        replaces, pull_text = pull_texts[-1]
        title, _, description = pull_text.strip().partition("\n")
        replies = {int(root): said.strip() for root, said in re.findall(_REPLY, message)}
        remarks = [Remark(path, int(line), said.strip()) for path, line, said in re.findall(_REMARK, message)]
        for part in (_PULL, _REPLY, _REMARK):
            message = re.sub(part, "", message)
        return cls(message.strip(), title.strip("#* \r"), description.strip(), replies, remarks, bool(replaces))

    @property
    def is_answer(self) -> bool:
        """Whether it answers something. A bare "Done." does not, and a pull request's text tells of a change."""
        says_something = len(self.message) > 100 or not re.fullmatch(_NO_ANSWER, self.message)
        return bool(self.replies) or (says_something and not self.title)
