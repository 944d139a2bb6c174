"""The agent's last message, taken apart."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ghb_core.model import check_line, outcome_line
from ghb_core.model.record import Outcome

_STAGE_LINE = r"(?im)^[ \t*_`>-]*ghb-stage[*_`]*:.*\n?"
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
    outcome: Outcome | None = None
    check: str = ""  # The command that the agent says will verify its work.

    @classmethod
    def parse(cls, text: str) -> "Summary":
        message = re.sub(_STAGE_LINE, "", text.replace("\r\n", "\n"))
        check, message = check_line.split(message)
        pull_texts = re.findall(_PULL, message) or [("", "")]
        replaces, pull_text = pull_texts[-1]
        _, pull_text = outcome_line.split(pull_text)
        title, _, description = pull_text.strip().partition("\n")
        replies = {int(root): said.strip() for root, said in re.findall(_REPLY, message)}
        remarks = tuple(Remark(path, int(line), said.strip()) for path, line, said in re.findall(_REMARK, message))
        for part in (_PULL, _REPLY, _REMARK):
            message = re.sub(part, "", message)
        outcome, message = outcome_line.split(message)
        return cls(
            message.strip(), title.strip("#* \r"), description.strip(), replies, remarks, bool(replaces), outcome, check
        )

    @classmethod
    def of_turn(cls, messages: Sequence[str]) -> "Summary":
        """The last message that has an outcome. With none, the last one, together with any that has a tagged part."""
        parsed = [cls.parse(message) for message in messages]
        has_outcome = any(each.outcome for each in parsed)
        summary = cls()
        for each in parsed:
            if has_outcome and (each.outcome or (each._has_parts and not summary.outcome)):
                summary = summary.updated_by(each)
            elif not has_outcome and (each._has_parts or each is parsed[-1]):
                summary = summary.continued_by(each)
        return summary

    def updated_by(self, later: "Summary") -> "Summary":
        """The later summary, with each part that it lacks taken from this one."""
        pull = later if later.title else self
        return Summary(
            message=later.message if later._says_something else self.message or later.message,
            title=pull.title,
            description=pull.description,
            replaces=pull.replaces,
            replies={**self.replies, **later.replies},
            remarks=later.remarks or self.remarks,
            outcome=later.outcome,
            check=later.check or self.check,
        )

    def continued_by(self, later: "Summary") -> "Summary":
        """As `updated_by`, but the later message follows this one instead of replacing it."""
        updated = self.updated_by(later)
        if self.message in updated.message:
            return updated
        return updated._replace(message=f"{self.message}\n\n{updated.message}")

    def to_text(self) -> str:
        """The form that `parse` reads."""
        parts = [self.message]
        if self.title:
            tag = "ghb-pr replace" if self.replaces else "ghb-pr"
            parts.append(f"<{tag}>\n{self.title}\n\n{self.description}\n</ghb-pr>")
        parts += [f'<ghb-reply thread="{root}">{said}</ghb-reply>' for root, said in self.replies.items()]
        parts += [f'<ghb-finding path="{path}" line="{line}">{said}</ghb-finding>' for path, line, said in self.remarks]
        if self.check:
            parts.append(f"ghb-verify: {self.check}")
        if self.outcome:
            parts.append(f"ghb-outcome: {self.outcome}")
        return "\n\n".join(filter(None, parts))

    @property
    def _has_parts(self) -> bool:
        return bool(self.title or self.replies or self.remarks or self.check)

    @property
    def _says_something(self) -> bool:
        return len(self.message) > 100 or not re.fullmatch(_NO_ANSWER, self.message)

    @property
    def is_answer(self) -> bool:
        """Whether it answers something. A bare "Done." does not, and a pull request's text tells of a change."""
        return bool(self.replies) or (self._says_something and not self.title)
