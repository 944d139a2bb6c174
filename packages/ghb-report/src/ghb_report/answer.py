"""Post the result of a read-only task: one comment, one reply in a review thread, or one review."""

import re

from ghb_core.base import files, log
from ghb_core.config.schema import Config
from ghb_core.github import comments, items
from ghb_core.github.client import RefusedError, client
from ghb_core.host.secrets import Secrets
from ghb_core.model import markers
from ghb_core.model.item import HiddenLine
from ghb_core.model.lifecycle import RunFacts
from ghb_core.model.record import Task
from ghb_core.model.summary import Remark

from .safe_text import publishable

MAX_REMARKS = 30


def hidden_line(facts: RunFacts) -> HiddenLine:
    """Say which request this run answers, and how far the agent had read. The drain goes by these."""
    hidden = HiddenLine(run=facts.run_id, seen=max((post.at for post in facts.given.all_posts()), default=None))
    if facts.record.request and facts.record.request.key:
        hidden.answers = facts.record.request.key
    return hidden


def post(facts: RunFacts, config: Config, provider: str) -> str:
    """Returns the answer's URL."""
    record, hidden = facts.record, hidden_line(facts)
    for mark in items.require(config, record).marks:
        if mark.run == hidden.run or (hidden.answers and mark.answers == hidden.answers):
            return mark.url
    if record.task == Task.REVIEW:
        return _review(facts, config, provider, hidden)
    body = publishable(facts.summary.message, Secrets(config))
    if record.request and record.request.root:
        return comments.reply(config, facts.given, record.request.root, provider, body, hidden)
    return comments.post(config, facts.given, provider, body, hidden)


def _review(facts: RunFacts, config: Config, provider: str, hidden: HiddenLine) -> str:
    """Post a review with inline remarks. Failing that, post one without them, and failing that a plain comment."""
    item, remarks = facts.given, facts.summary.remarks[:MAX_REMARKS]
    secrets, header = Secrets(config), markers.header(provider, hidden)
    find_review = comments.finder(config, item, hidden)

    def body(inline: list[Remark]) -> str:
        """The remarks that are not placed `inline` go into the body."""
        rest = [f"`{remark.path}:{remark.line}`: {remark.text}" for remark in remarks if remark not in inline]
        return publishable("\n\n".join([facts.summary.message, *rest]), secrets)

    def try_review(inline: list[Remark]) -> str | None:
        """None if GitHub finds the review invalid, as it does when the token's user has an unsubmitted one."""
        assert item.pull
        placed = [
            {"path": path, "line": line, "side": "RIGHT", "body": f"{header}\n{publishable(text, secrets, 5000)}"}
            for path, line, text in inline
        ]
        text = f"{header}\n{body(inline)}"
        fields = {"commit_id": item.pull.commit, "event": "COMMENT", "body": text, "comments": placed}
        path = f"/repos/{item.repo}/pulls/{item.number}/reviews"
        try:
            return str(client().write("POST", path, fields, landed=find_review)["html_url"])
        except RefusedError as error:
            if error.status != 422:
                raise
            log.info(f"{item.repo}#{item.number}: {error}")
        found = find_review()  # GitHub may have saved the review although it refused a position.
        return str(found["html_url"]) if found else None

    shown = lines_in_diff(files.text_or_nothing(facts.record.run.diff if facts.record.run else None))
    in_diff = [remark for remark in remarks if remark.line in shown.get(remark.path, ())]
    url = try_review(in_diff)
    if not url and in_diff:
        url = try_review([])
    return url or comments.post(config, item, provider, body([]), hidden)


def lines_in_diff(diff: str) -> dict[str, set[int]]:
    """GitHub takes an inline comment only on a line that the diff shows."""
    shown: dict[str, set[int]] = {}
    for part in re.split(r"(?m)^diff --git ", diff):
        if path := re.search(r"(?m)^\+\+\+ b/(.*?)\t?$", part):
            hunks = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", part)
            shown[path[1]] = {n for start, size in hunks for n in range(int(start), int(start) + int(size or 1))}
    return shown
