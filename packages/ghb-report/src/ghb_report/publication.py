"""Carry out the lifecycle's decision on GitHub, in an order that a later tick can finish from any point."""

from ghb_core.base import log
from ghb_core.base.errors import GhbError, LeaseLostError, Retry
from ghb_core.config.schema import Config
from ghb_core.github import comments, items, labelling
from ghb_core.github.client import RefusedError
from ghb_core.host.claim import Claim
from ghb_core.host.secrets import Secrets
from ghb_core.host.work import surroundings
from ghb_core.host.workspace import Workspace
from ghb_core.model import findings, follow_ups, lifecycle
from ghb_core.model.findings import Effect
from ghb_core.model.item import HiddenLine, Item, Notice, Pull
from ghb_core.model.lifecycle import RunFacts, Why
from ghb_core.model.record import FailureKind, Outcome, RunStatus, Task

from . import answer, comment, pull, verdict
from .safe_text import publishable

MAX_HANDLED = 500  # In one hidden line.
MAX_REFUSED_REPLIES = 10_000  # Characters, in one summary.


class Publication:
    def __init__(self, facts: RunFacts, config: Config, claim: Claim) -> None:
        self.record, self.config, self.claim = facts.record, config, claim
        self.provider = facts.record.provider or facts.terms.provider
        self.pull: Pull | None = None
        self.comment: str | None = None  # Its URL.
        self._decide(facts)

    def _decide(self, facts: RunFacts) -> None:
        self.facts = facts
        self.decision = lifecycle.decide(facts, self.config)

    @property
    def is_verified(self) -> bool:
        return self.facts.proof is not None and self.facts.proof.passed

    def read_item(self) -> None:
        """Decide on the item as it is now."""
        if not self.record.is_read_only and self.decision.outcome != Outcome.LOST:
            self._decide(self.facts._replace(item=items.for_record(self.config, self.record)))

    def lose_lease(self) -> None:
        self._decide(self.facts._replace(lease_lost=True))

    def publish(self) -> None:
        """The order is: the pull request, the comment, the labels, and then this host's own files."""
        if self.decision.outcome == Outcome.LOST:
            return
        if self.record.is_read_only:
            self._answer()
            return
        self.read_item()
        self.claim.confirm()
        if item := self.facts.item:
            self._post(item)
            labelling.apply(item, self.decision.labels)
        if self.decision.ends_round:
            self._end_round()
        elif self._has_broken_conversation():
            for workspace in self._workspaces():
                workspace.forget_conversations()

    def _answer(self) -> None:
        """A read-only task posts only its answer."""
        if self.decision.outcome == Outcome.COMPLETE:
            self.comment = answer.post(self.facts, self.config, self.provider)
        for workspace in self._workspaces():
            workspace.remove()

    def _post(self, item: Item) -> None:
        if earlier := self.facts.earlier_summary():
            self.pull, self.comment = item.pull, earlier.url
            return
        # A stopped run opens no pull request. One that it has pushed to must still not keep an earlier verdict.
        has_moved_pull = item.pull is not None and self.facts.salvage.pushed
        if self.decision.why == Why.CANCELLED:
            # A merge closes the item, but its late work must still be seen.
            if self.facts.merged_pull() or has_moved_pull:
                self._ensure_pull(item)
            return
        if (self.decision.outcome != Outcome.STOPPED or has_moved_pull) and not self.facts.closed_pull():
            self._ensure_pull(item)
        if self.decision.outcome.is_final:
            self._post_summary(item)
        elif self.record.failure_kind == FailureKind.LIMIT:
            body = comment.limit_text(self.facts, self.config, item, self.pull)
            hidden = HiddenLine(run=self.facts.run_id, note=Notice.LIMIT, branch=self._pushed_branch())
            self._add_proof(hidden)
            earlier = item.open_notice(Notice.LIMIT)
            self.comment = comments.post(self.config, item, self.provider, body, hidden, replacing=earlier)

    def _ensure_pull(self, item: Item) -> None:
        is_complete = self.decision.outcome == Outcome.COMPLETE
        # A run that pushed nothing and was not inspected leaves the notes as they are.
        notes = comment.pull_notes(self.facts, Secrets(self.config)) if self.facts.salvage.commits else None
        try:
            self.pull = pull.ensure(self.facts, self.config, item, self.provider, complete=is_complete, notes=notes)
        except LeaseLostError:
            raise
        except GhbError as error:
            # An item that is being parked for a stage's failure must get its comment, whatever else fails.
            if error.retry != Retry.NEVER and not (self.record.error and self.decision.outcome.is_final):
                raise
            self._decide(self.facts._replace(pull_refusal=str(error)))

    def _post_summary(self, item: Item) -> None:
        body = comment.summary_text(self.facts, self.config, item, self.decision, self.pull)
        try:
            refused_threads = self._reply_in_review_threads(item)
            body += self._section_of_replies(refused_threads)
            self._answer_on_pull(item, body, refused_threads)
            self.comment = comments.post(self.config, item, self.provider, body, self._hidden_line(item))
        except RefusedError as error:
            self._decide(self.facts._replace(summary_refusal=str(error)))

    def _answer_on_pull(self, item: Item, summary: str, refused_threads: list[int]) -> None:
        """The summary goes on the issue. A command on its pull request gets it there too, unless it got a reply."""
        asked = [each for each in self.facts.given.commands if each.number != item.number]
        hidden = HiddenLine(run=f"{self.facts.run_id}-on-pull", commands=[each.id for each in asked])
        have_replies = all(each.root and each.root not in refused_threads for each in asked)
        if have_replies or any(mark.run == hidden.run for mark in item.marks):
            return
        try:
            comments.post(self.config, Item(repo=item.repo, number=asked[0].number), self.provider, summary, hidden)
        except RefusedError as error:  # Its conversation may be locked.
            log.info(f"{item.name}: {error}")

    def _reply_in_review_threads(self, item: Item) -> list[int]:
        """Answer each review thread that caused this run, and any other open one that the agent wrote to.

        Returns the threads in which GitHub refused the reply.
        """
        given, run_id = self.facts.given, self.facts.run_id
        asked, replies = {command.root for command in given.commands}, self.facts.summary.replies
        if self.record.has_succeeded():
            asked |= {cause.root for cause in given.causes} | set(replies)
            asked.add(self.record.request.root if self.record.request else None)
        still_open = {post.root for post in item.posts if post.root}
        answered = {mark.root for mark in item.marks if mark.run == run_id}
        refused = []
        for root in sorted(still_open):
            if root in asked and root not in answered:
                said = replies.get(root) or f"I have looked at this; see my summary on {item.url}."
                body = publishable(said, Secrets(self.config))
                hidden = HiddenLine(run=run_id)
                if answered_here := [command.id for command in given.commands if command.root == root]:
                    hidden.commands = answered_here
                url = comments.try_reply(self.config, item, root, self.provider, body, hidden)
                if not url:
                    refused.append(root)
        return refused

    def _section_of_replies(self, roots: list[int]) -> str:
        """What the agent wrote to these review threads, to end the summary with."""
        written = {root: text for root, text in self.facts.summary.replies.items() if root in roots}
        if not written or not self.pull:
            return ""
        parts = ["GitHub refused these replies in their threads. It does so while a review of yours is unsubmitted."]
        parts += [f"To {self.pull.url}#discussion_r{root}:\n\n{text}" for root, text in written.items()]
        return "\n\n" + publishable("\n\n".join(parts), Secrets(self.config), MAX_REFUSED_REPLIES)

    def _hidden_line(self, item: Item) -> HiddenLine:
        given, hidden = self.facts.given, answer.hidden_line(self.facts)
        hidden.outcome = self.decision.outcome
        hidden.branch = self._pushed_branch()
        self._add_proof(hidden)
        if self.decision.labels.add:  # The round's number lets a later tick add that label, should this one fail to.
            hidden.round = item.round
        if shown := findings.with_effect(self.facts.salvage.findings, Effect.PARK, Effect.HOLD):
            hidden.findings = [finding.key for finding in shown]
        seen = dict.fromkeys(cause.id for cause in (*follow_ups.feedback(given), *given.causes))
        done = follow_ups.handled(item)
        newly_handled = [cause_id for cause_id in seen if cause_id not in done]
        if self.record.has_succeeded() and newly_handled:
            hidden.handled = newly_handled[-MAX_HANDLED:]
        if given.commands:
            hidden.commands = [command.id for command in given.commands[-MAX_HANDLED:]]
        if self.facts.terms.task == Task.FOLLOW_UP and given.pull and not given.commands:
            hidden.follow_up = given.pull.number
        return hidden

    def _add_proof(self, hidden: HiddenLine) -> None:
        if proof := verdict.for_hidden_line(self.facts.proof, Secrets(self.config)):
            hidden.proof = proof

    def _pushed_branch(self) -> str:
        """The branch for the hidden line. A name that was never pushed is left out, since anyone may yet take it."""
        salvage = self.facts.salvage
        return salvage.branch if salvage.commits else ""

    def _has_broken_conversation(self) -> bool:
        """A conversation that failed for no reason of the provider's would fail again if it were resumed."""
        run = self.record.run
        has_failed = run is not None and run.status in (RunStatus.FAILED, RunStatus.STALLED)
        return has_failed and self.record.failure_kind == FailureKind.NONE

    def _workspaces(self) -> list[Workspace]:
        found = [Workspace.of(self.record, self.config)] if self.record.workspace else []
        return [workspace for workspace in found if workspace.path.exists()]

    def _end_round(self) -> None:
        self.claim.plan_to_leave(None)
        for workspace in self._workspaces():
            workspace.result_path.unlink(missing_ok=True)
            workspace.forget_conversations(self.pull.number if self.pull else None)
            if self.decision.outcome == Outcome.COMPLETE and not surroundings.unpushed_work(workspace):
                workspace.remove()
