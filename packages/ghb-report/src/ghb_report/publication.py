"""Publish one run, in an order that a later tick can finish from any point."""

from ghb_core import Json
from ghb_core.base.errors import NeedsPersonError
from ghb_core.config.schema import Config
from ghb_core.github import comments, follow_up, thread
from ghb_core.github.client import RefusedError, client
from ghb_core.host.claim import Claim
from ghb_core.host.secrets import Secrets
from ghb_core.host.workspace import Workspace
from ghb_core.model import eligibility, labels
from ghb_core.tool import records

from . import answer, comment, pull
from .decision import COMPLETE, FINAL, NEED_ATTENTION, Decision
from .doubts import doubts
from .public import publishable
from .summary import Summary

MAX_HANDLED = 500  # In one hidden line.


class Publication:
    def __init__(self, record: Json, config: Config, claim: Claim, decision: Decision, given: Json) -> None:
        """`given` is the item as the agent saw it."""
        self.record, self.config, self.claim, self.decision, self.given = record, config, claim, decision, given
        self.run, self.provider = record.get("run", {}), record["provider"]
        self.run_id = self.run.get("id", record["claim"]["id"])
        self.summary = Summary.of(self.run)
        self.pull: Json | None = None
        self.comment: str | None = None
        self.concerns: list[str] = list(record.get("salvage", {}).get("concerns", []))
        self.is_repeat = False

    def publish(self) -> None:
        if records.is_read_only(self.record):
            self._answer()
            return
        item = thread.for_record(self.config, self.record)
        self.claim.confirm()
        earlier = item and next((n for n in item["notes"] if n.get("run") == self.run_id and "outcome" in n), None)
        if item and earlier:
            self.pull, self.comment, self.is_repeat = item["pull"], earlier["url"], True
            self.decision = self.decision._replace(outcome=earlier["outcome"])
            if earlier.get("round") == item["round"]:
                labels.conclude(client(), item, f"ai-{earlier['outcome']}")
            self._wind_up()
        elif reason := eligibility.withdrawn(item, eligibility.standing_order(self.record)) if item else "it is gone":
            self._withdraw(item, reason)
        elif item:
            self._ensure_pull(item)
            self._conclude(item) if self.decision.outcome in FINAL else self._adjourn(item)

    def _answer(self) -> None:
        """Only an answer is ever posted. Failures are for the drain to count."""
        if self.run.get("status") == "success" and (self.summary.message or self.summary.findings):
            self.comment = answer.post(self.record, self.config, self.given, self.summary)
            self.decision = Decision(COMPLETE, self.decision.terms)
        elif self.decision.outcome in FINAL:
            self.decision = Decision("retry", self.decision.terms, self.decision.cause or "It gave no answer.", True)
        for workspace in self._workspaces():
            workspace.remove()

    def _withdraw(self, item: Json | None, reason: str) -> None:
        self.decision = Decision("stopped", self.decision.terms, f"The run was cancelled: {reason}.")
        if item:
            # Without auto-ai, the label that only showed its choice would read as an opt-in.
            is_unrouted = self.record.get("opt_in") == labels.AUTO and labels.AUTO not in item["labels"]
            unwanted = [*labels.STAGES, *([self.provider] if is_unrouted else [])]
            labels.remove(client(), item, [name for name in item["labels"] if name in unwanted])
        self._wind_up()

    def _ensure_pull(self, item: Json) -> None:
        if self.run.get("status") == "success":
            self._raise_concerns(*doubts(self.record, self.config, self.given, item, self.summary))
        if self.run and (had := self.given["pull"]) and not item["pull"]:
            self._raise_concerns(f"Its pull request, {had['url']}, was closed during the run, so no new one is opened.")
        elif self.decision.outcome != "stopped":
            try:
                complete = self.decision.outcome == COMPLETE
                self.pull = pull.ensure(self.record, self.config, item, self.summary, complete=complete)
            except NeedsPersonError as error:
                self._raise_concerns(str(error))

    def _raise_concerns(self, *concerns: str) -> None:
        if concerns:
            self.concerns += concerns
            self.decision = self.decision._replace(outcome=NEED_ATTENTION)

    def _adjourn(self, item: Json) -> None:
        """A later run carries on."""
        _clear_stage(item)
        kind = self.record.get("limit", {}).get("kind", "none")
        if kind == "limit":
            body = comment.limit_text(self.record, self.config, item, self.pull)
            facts, earlier = {"run": self.run_id, "note": "limit"}, comments.open_note(item, "limit")
            self.comment = comments.post(self.config, item, self.provider, body, facts, replacing=earlier)
        elif kind == "none" and self.run.get("status") in ("failed", "stalled"):
            for workspace in self._workspaces():  # A conversation that broke once would break again.
                workspace.note(sessions={})

    def _conclude(self, item: Json) -> None:
        body = comment.summary_text(self.record, self.config, item, self.decision, self.concerns, self.pull)
        try:
            if self.run.get("status") == "success":
                self._reply_in_threads(item)
            self.comment = comments.post(self.config, item, self.provider, body, self._facts(item))
        except RefusedError as error:  # The label must still say that a person is needed.
            self.decision = Decision(NEED_ATTENTION, self.decision.terms, f"Its summary was not posted: {error}.", True)
        if self._is_mere_answer():
            _clear_stage(item)
        else:
            labels.conclude(client(), item, f"ai-{self.decision.outcome}")
        self._wind_up()

    def _is_mere_answer(self) -> bool:
        """Answering a question to the bot does not complete a fresh item, so it ends no round and sets no label."""
        is_untouched = not self.record.get("salvage", {}).get("changed") and not self.given["round"]
        return "request" in self.record and self.decision.outcome == COMPLETE and is_untouched

    def _reply_in_threads(self, item: Json) -> None:
        """Each thread that caused this run gets an answer, and any other open one that the agent wrote to."""
        asked = {
            each["root"] for each in (*self.given.get("causes", []), self.record.get("request", {})) if each.get("root")
        }
        still_open = {post["root"] for post in item["posts"] if post["kind"] == "inline"}
        answered = {mark["root"] for mark in item["marks"] if mark.get("run") == self.run_id}
        for root in sorted((asked | self.summary.replies.keys()) & still_open - answered):
            said = self.summary.replies.get(root) or f"I have looked at this; see my summary on {item['url']}."
            body = publishable(said, Secrets(self.config))
            comments.reply(self.config, item, root, self.provider, body, {"run": self.run_id})

    def _facts(self, item: Json) -> Json:
        facts = {"run": self.run_id, "outcome": self.decision.outcome}
        facts |= {} if self._is_mere_answer() else {"round": item["round"]}
        causes = self.given.get("causes", [])
        seen = dict.fromkeys(cause["id"] for cause in (*follow_up.feedback(self.given), *causes))
        done = follow_up.handled(item)
        if self.run.get("status") == "success" and (new := [name for name in seen if name not in done]):
            facts["handled"] = new[-MAX_HANDLED:]
        if self.claim.terms.task == "follow-up" and self.given["pull"]:
            facts["follow_up"] = self.given["pull"]["number"]
        return facts | answer.request_facts(self.record, self.given)

    def _workspaces(self) -> list[Workspace]:
        found = [Workspace.of(self.record, self.config)] if "workspace" in self.record else []
        return [each for each in found if each.path.exists()]

    def _wind_up(self) -> None:
        """The round is over."""
        self.claim.update(next=None)
        for workspace in self._workspaces():
            workspace.result_path.unlink(missing_ok=True)
            workspace.note(sessions={})
            if self.decision.outcome == COMPLETE and not workspace.unpushed():
                workspace.remove()


def _clear_stage(item: Json) -> None:
    labels.remove(client(), item, [name for name in item["labels"] if name in labels.STAGES])
