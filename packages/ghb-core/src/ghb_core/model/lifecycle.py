"""The one place that decides what becomes of an item: its outcome, its attempts and its labels.

`decide` judges a run. The functions under "Before a run" judge a claim. docs/architecture.md has the same as a table.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from ghb_core.base.errors import Retry
from ghb_core.config.schema import Config
from ghb_core.model import eligibility, follow_ups, labels
from ghb_core.model.failures import Trouble
from ghb_core.model.item import Item, Mark, PostKind, Pull
from ghb_core.model.labels import LabelChange
from ghb_core.model.proof import Proof
from ghb_core.model.record import (
    ErrorSection,
    FailureKind,
    LimitSection,
    Outcome,
    Record,
    RunSection,
    RunStatus,
    SalvageSection,
    Stage,
    Task,
)
from ghb_core.model.references import references
from ghb_core.model.state import ClaimState
from ghb_core.model.summary import Summary
from ghb_core.model.terms import LeaseState, Terms


class Why(StrEnum):
    """The rule that gave the outcome. ghb's log names it beside each outcome."""

    LEASE_LOST = "lease-lost"
    REPORTED_ALREADY = "reported-already"
    CANCELLED = "cancelled"
    STAGE_NEEDS_PERSON = "stage-needs-person"
    OUTAGE = "outage"
    FINISHED = "finished"
    AGENT_ASKED = "agent-asked"
    VERIFY_FAILED = "verify-failed"
    CONCERNS = "concerns"
    SETUP_FAILED = "setup-failed"
    STOP_REQUEST = "stop-request"
    PROVIDER_PAUSED = "provider-paused"
    SHARED_FAILURE = "shared-failure"
    MAKING_PROGRESS = "making-progress"
    FAILED = "failed"
    OUT_OF_ATTEMPTS = "out-of-attempts"
    SUMMARY_REFUSED = "summary-refused"
    NO_ANSWER = "no-answer"


class RunFacts(NamedTuple):
    record: Record
    terms: Terms  # Those of the run's lease.
    summary: Summary
    given: Item  # The item as the agent saw it.
    item: Item | None  # The item as it is now. None if it was deleted.
    proof: Proof | None = None  # What is true of the branch's head. None if ghb has no work there.
    # These can be learnt only while publishing. ghb-report then asks for the decision again.
    lease_lost: bool = False
    pull_refusal: str | None = None
    summary_refusal: str | None = None

    @property
    def run_id(self) -> str | None:
        """A claim that never reached its agent goes by the claim's id."""
        return (self.record.run.id if self.record.run else None) or self.terms.id

    @property
    def salvage(self) -> SalvageSection:
        return self.record.salvage or SalvageSection()

    def earlier_summary(self) -> Mark | None:
        """This run's summary, if an interrupted tick has posted it already."""
        notes = self.item.notes if self.item else ()
        return next((note for note in notes if note.run == self.run_id and note.outcome), None)

    def merged_pull(self) -> Pull | None:
        """The pull request that was merged during the run, if ghb-salvage has put late work on a new branch."""
        pull, salvage = self.given.pull, self.salvage
        return pull if pull and salvage.commits and salvage.branch != pull.head else None

    def closed_pull(self) -> Pull | None:
        """The pull request that the agent worked on, if it has been closed since and no new one is due."""
        if self.merged_pull():
            return None
        return self.given.pull if self.record.run and self.item and not self.item.pull else None


class Decision(NamedTuple):
    outcome: Outcome
    why: Why
    terms: Terms  # What the lease is left with, which holds the attempts. It is deleted if the round ends.
    cause: str = ""
    failed: bool = False  # The tick exits with 1.
    concerns: Sequence[str] = ()
    labels: LabelChange = labels.NO_CHANGE
    ends_round: bool = False


# After a run


def decide(facts: RunFacts, config: Config) -> Decision:
    """The first of these that applies gives the decision."""
    record, item = facts.record, facts.item
    if facts.lease_lost or facts.salvage.lost:
        return Decision(Outcome.LOST, Why.LEASE_LOST, facts.terms.charged())
    by_run = _by_how_it_ended(facts, config)._replace(concerns=facts.salvage.concerns)
    if record.is_read_only:
        return _for_read_only_task(facts, by_run)
    if not item:
        return _cancelled(facts, by_run, "it is gone")
    if earlier := facts.earlier_summary():
        return _as_reported(earlier, item, by_run)
    if withdrawal := eligibility.withdrawal(item, record.required_label):
        return _cancelled(facts, by_run, withdrawal.sentence)
    return _with_labels(facts, _with_concerns(facts, item, config, by_run))


def _by_how_it_ended(facts: RunFacts, config: Config) -> Decision:
    """Judge by the record alone."""
    record = facts.record
    if record.error:
        return _after_stage_error(facts, record.error, config)
    assert record.run, "a record has a run unless a stage failed"
    if record.run.status == RunStatus.SUCCESS:
        return _after_finished_run(facts, record.run)
    return _after_unfinished_run(facts, record.run, config)


def _after_stage_error(facts: RunFacts, error: ErrorSection, config: Config) -> Decision:
    effects: dict[str, str] = {
        Stage.CLAIM: "No run was started",
        Stage.CHECKOUT: "There is no workspace",
        Stage.SALVAGE: "The work is not pushed",
    }
    cause = _sentence(f"{effects.get(error.stage, 'ghb could not go on')}: {error.message}")
    # After a limit another provider or host takes the item. It would start without the work that was not pushed.
    would_lose_work = error.stage == Stage.SALVAGE and facts.record.failure_kind == FailureKind.LIMIT
    if error.retry == Retry.NEVER or would_lose_work:
        return Decision(Outcome.NEED_ATTENTION, Why.STAGE_NEEDS_PERSON, facts.terms.charged(), cause, failed=True)
    if error.retry == Retry.FREE:
        return Decision(Outcome.RETRY, Why.OUTAGE, facts.terms.refunded(), cause, failed=True)
    return _counted_failure(facts.terms, cause, config)


def _after_finished_run(facts: RunFacts, run: RunSection) -> Decision:
    terms = facts.terms.refunded()
    if not run.outcome:
        return Decision(Outcome.NEED_ATTENTION, Why.CONCERNS, terms)  # `_doubts` words this one.
    if run.outcome != Outcome.COMPLETE:
        return Decision(Outcome.NEED_ATTENTION, Why.AGENT_ASKED, terms)
    if run.verify and run.verify.failed:
        return Decision(Outcome.NEED_ATTENTION, Why.VERIFY_FAILED, terms)
    if facts.salvage.concerns:
        return Decision(Outcome.NEED_ATTENTION, Why.CONCERNS, terms)
    return Decision(Outcome.COMPLETE, Why.FINISHED, terms)


def _after_unfinished_run(facts: RunFacts, run: RunSection, config: Config) -> Decision:
    terms, limit, cause = facts.terms, facts.record.limit or LimitSection(), _describe_ending(run)
    if run.status.is_before_agent:
        return _after_failed_setup(facts, cause, config)
    if facts.salvage.concerns:
        return Decision(Outcome.NEED_ATTENTION, Why.CONCERNS, terms.charged(), cause, failed=True)
    if run.status == RunStatus.STOPPED:
        return Decision(Outcome.STOPPED, Why.STOP_REQUEST, terms.refunded(), cause)
    if limit.kind.stops_every_run:
        cause = f"{run.provider} is paused until {limit.paused_until}."
        return Decision(Outcome.PAUSED, Why.PROVIDER_PAUSED, terms.refunded(), cause)
    if terms.continuations < config.continuations:
        continued = terms.refunded()._replace(continuations=terms.continuations + 1)
        if limit.shared:
            return Decision(Outcome.RETRY, Why.SHARED_FAILURE, continued, cause, failed=True)
        if run.status in (RunStatus.TIMEOUT, RunStatus.MAX_TURNS) and facts.salvage.new_commits:
            return Decision(Outcome.CONTINUE, Why.MAKING_PROGRESS, continued._replace(attempts=0), cause)
    return _counted_failure(terms, cause, config)


def _after_failed_setup(facts: RunFacts, cause: str, config: Config) -> Decision:
    """It may be the repository's fault. Where other items can show that, wait for them before parking this one."""
    record, terms = facts.record, facts.terms
    if record.limit and record.limit.shared:
        return Decision(Outcome.RETRY, Why.OUTAGE, terms.refunded(), cause, failed=True)
    if record.claim and record.claim.others:
        return _counted_failure(terms, cause, config)
    return Decision(Outcome.NEED_ATTENTION, Why.SETUP_FAILED, terms.charged(), cause, failed=True)


def _counted_failure(terms: Terms, cause: str, config: Config) -> Decision:
    if terms.attempts < config.attempts:
        return Decision(Outcome.RETRY, Why.FAILED, terms.charged(), cause, failed=True)
    cause += f" That was attempt {terms.attempts} of {config.attempts}."
    return Decision(Outcome.NEED_ATTENTION, Why.OUT_OF_ATTEMPTS, terms.charged(), cause, failed=True)


def _for_read_only_task(facts: RunFacts, by_run: Decision) -> Decision:
    """Such a task never parks an item. The drain counts its failures."""
    if facts.record.has_succeeded() and (facts.summary.message or facts.summary.remarks):
        return Decision(Outcome.COMPLETE, Why.FINISHED, by_run.terms)
    if by_run.outcome.is_final:
        return Decision(Outcome.RETRY, Why.NO_ANSWER, by_run.terms, by_run.cause or "It gave no answer.", failed=True)
    return by_run


def _as_reported(earlier: Mark, item: Item, by_run: Decision) -> Decision:
    """Stand by the posted summary. Its label is still missing if no round has ended since."""
    assert earlier.outcome
    change = labels.concluded(earlier.outcome.label) if earlier.round == item.round else labels.NO_CHANGE
    return by_run._replace(outcome=earlier.outcome, why=Why.REPORTED_ALREADY, labels=change, ends_round=True)


def _cancelled(facts: RunFacts, by_run: Decision, reason: str) -> Decision:
    record, unwanted = facts.record, list(labels.STAGES)
    # Once auto-ai is gone, the label that only showed which provider it chose would read as an opt-in.
    if record.opt_in == labels.AUTO and record.provider and facts.item and labels.AUTO not in facts.item.labels:
        unwanted.append(record.provider)
    cause = f"The run was cancelled: {reason}."
    stopped = Decision(Outcome.STOPPED, Why.CANCELLED, by_run.terms, cause, concerns=by_run.concerns)
    return stopped._replace(labels=LabelChange(remove=unwanted), ends_round=True)


def _with_concerns(facts: RunFacts, item: Item, config: Config, decision: Decision) -> Decision:
    """Any concern parks the item, however its run ended."""
    concerns = list(_doubts(facts, item, config))
    if pull := facts.closed_pull():
        concerns.append(f"Its pull request, {pull.url}, was closed during the run, so no new one is opened.")
    if facts.pull_refusal:
        concerns.append(facts.pull_refusal)
    if concerns and decision.outcome != Outcome.NEED_ATTENTION:
        decision = decision._replace(outcome=Outcome.NEED_ATTENTION, why=Why.CONCERNS)
    if facts.summary_refusal:
        cause = f"Its summary was not posted: {facts.summary_refusal}. Mend that, and run `ghb-retry '{item.name}'`."
        decision = decision._replace(outcome=Outcome.NEED_ATTENTION, why=Why.SUMMARY_REFUSED, cause=cause, failed=True)
    return decision._replace(concerns=[*decision.concerns, *concerns])


def _doubts(facts: RunFacts, item: Item, config: Config) -> Iterator[str]:
    """The reasons not to take a finished agent's word that all is done."""
    run, salvage = facts.record.run, facts.salvage
    if not run or run.status != RunStatus.SUCCESS:
        return
    yield from run.concerns
    if late := _unseen_posts(facts.given, item, config):
        yield f"This arrived or changed during the run, so the agent did not see it: {' '.join(late[:10])}"

    if not run.outcome:
        yield "The agent did not say whether it had finished."

    meant = _issues_meant(facts.given, item) | set(run.phases)
    if others := [name for name in salvage.closes if name not in meant]:
        yield f"Merging would close other issues, which a commit message names: {', '.join(others[:10])}."


def _unseen_posts(given: Item, item: Item, config: Config) -> list[str]:
    """The URLs of the instructions that were written or edited after ghb-run's last look."""
    unseen = item.instructions_beyond(given)
    if "reviews" in config.follow_up and item.own_pull:
        # A new review gets a follow-up run of its own, so it need not park the item.
        known = {post.id for post in given.posts}
        unseen = [post for post in unseen if post.id in known or post.kind not in (PostKind.REVIEW, PostKind.INLINE)]
    urls = [post.url for post in unseen]
    if item.title != given.title:
        urls.append(item.url)
    return list(dict.fromkeys(urls))


def _issues_meant(given: Item, item: Item) -> set[str]:
    """The issues that a merge may close: the item's own, and those that its instructions name."""
    repo = item.repo.lower()
    own = [item.number, *(item.pull.closes if item.pull else ())]
    named = [key for post in given.instructions() for key in references(post.text, repo)]
    return {f"{repo}#{number}" for number in own} | {f"{name}#{number}" for name, number in named}


def _with_labels(facts: RunFacts, decision: Decision) -> Decision:
    if not decision.outcome.is_final:
        return decision._replace(labels=labels.NO_STAGE)
    # Answering a question to the bot does not complete a fresh item, so that sets no outcome label.
    is_untouched = not facts.salvage.changed and not facts.given.round
    if facts.record.request and decision.outcome == Outcome.COMPLETE and is_untouched:
        return decision._replace(labels=labels.NO_STAGE, ends_round=True)
    return decision._replace(labels=labels.concluded(decision.outcome.label), ends_round=True)


def _describe_ending(run: RunSection) -> str:
    endings = {
        RunStatus.SETUP_FAILED: "`setup` failed, so the agent was not started",
        RunStatus.SERVICES_FAILED: "`services` failed, so the agent was not started",
        RunStatus.MAX_TURNS: "The agent ran out of turns (`max_turns`)",
        RunStatus.FAILED: f"The agent failed (exit status {run.exit})",
    }
    ending = endings.get(run.status, "The agent was stopped")
    return _sentence(f"{ending}: {run.reason}" if run.reason else ending)


def _sentence(text: str) -> str:
    return text.rstrip(".") + "."


def terms_to_leave(state: ClaimState, *, command_failed: bool, has_unpublished_work: bool) -> Terms | None:
    """What a lease is left with once its command has ended. None deletes it."""
    left = state.next
    if command_failed and not state.has_parting_word():
        left = state.terms.charged()  # It failed before ghb-report could decide anything, which uses an attempt.
    return left._replace(reserved=True) if left and has_unpublished_work else left


# Before a run


def labels_on_claim(record: Record, item: Item) -> LabelChange:
    assert record.provider
    wanted, unwanted = [labels.IN_PROGRESS], set(item.lifted)
    if record.provider not in item.labels and not record.request:
        wanted.append(record.provider)
    if record.opt_in == labels.AUTO and labels.AUTO not in item.labels and item.open_commands():
        wanted.append(labels.AUTO)
    if record.opt_in == labels.AUTO or item.commanded_provider():
        # Exactly one provider's label shows which was chosen.
        unwanted |= item.opt_in_doubts.keys() - {record.opt_in or "", record.provider}
    return LabelChange(wanted, unwanted)


def reason_not_to_start(
    item: Item,
    terms: Terms,
    config: Config,
    *,
    has_unreported_result: bool,
    trouble: Trouble | None = None,
    adoption_doubt: str | None = None,
) -> str | None:
    """Why no agent may start, if there is a reason. ghb-claim makes that an error, which `decide` then parks."""
    if trouble and trouble.wants_parking:
        return f"ghb has tried {trouble.count} times to finish this item. The last time: {trouble.reason}"
    if item.overflow:
        return item.overflow
    if adoption_doubt:
        return adoption_doubt
    if item.is_follow_up and follow_ups.rounds_used(item) >= config.follow_up_rounds:
        kinds = ", ".join(sorted({cause.kind for cause in item.causes}))
        return f"its pull request needs another follow-up ({kinds}), but has had all of its `follow_up_rounds`"
    # A run that dies reports nothing, so the next claim has to. A finished run gets one more claim to publish.
    allowed = config.attempts + 1 if has_unreported_result else config.attempts
    if terms.attempts > allowed:
        return f"{terms.attempts - 1} runs in a row failed or were killed; check the host's memory and ghb's log"
    return None


def label_left_unset(item: Item, previous: Terms) -> str | None:
    """The outcome label that the last holder of the lease would have set, had it not been interrupted."""
    for note in item.notes:
        if note.round == item.round and note.outcome and note.outcome.is_final:
            return note.outcome.label
    # A follow-up took ai-complete off, and then its pull request was closed. A new run would replace that one.
    is_unfinished = not item.has_outcome() or item.is_parked_for_limits()
    if previous.task == Task.FOLLOW_UP and not item.pull and is_unfinished:
        return labels.COMPLETE
    return None


def parked_for_limits(terms: Terms, round_: int) -> tuple[LabelChange, Terms]:
    """Park an auto-ai item while every provider is limited. That costs no attempt, and the lease marks it as ours."""
    return labels.concluded(labels.NEED_ATTENTION), terms.refunded()._replace(state=LeaseState.LIMITED, round=round_)
