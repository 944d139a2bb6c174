"""The text of a round's summary, and of the notice about a limit."""

from collections.abc import Sequence
from urllib.parse import quote

from ghb_core.agents import pauses, providers
from ghb_core.base import times
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host.secrets import Secrets
from ghb_core.model import findings, labels
from ghb_core.model.findings import Effect, Finding
from ghb_core.model.item import Item, Pull
from ghb_core.model.lifecycle import Decision, RunFacts
from ghb_core.model.record import Outcome, RunSection, SalvageSection, Stage

from . import refused_hosts, verdict
from .safe_text import log_tail, publishable


def summary_text(facts: RunFacts, config: Config, item: Item, decision: Decision, pull: Pull | None) -> str:
    secrets, record, run = Secrets(config), facts.record, facts.record.run
    is_complete = decision.outcome == Outcome.COMPLETE
    heading = "**Complete**" if is_complete else "**Needs your attention**"
    parts = [" · ".join([heading, *_links(item, facts.salvage, pull)])]
    parts += [publishable(text, secrets, 2000) for text in (decision.cause, *decision.concerns[:14])]
    parts += _acceptance(facts.salvage.findings)
    if run:
        parts.append(log_tail(run.failure, secrets))
        parts.append(publishable(facts.summary.message or facts.summary.description, secrets, 40_000))
        parts.append(_remaining_sub_issues(run, item, pull) if is_complete else "")
        parts.append(_left_out_sub_issues(facts.given))
        parts += [publishable(note, secrets, 500) for note in run.notes[:10]]
        parts.append(publishable(refused_hosts.describe(run.refused_hosts, item), secrets, 5000))
    parts += [pull_notes(facts, secrets), verdict.output(facts.proof, secrets)]
    has_local_work = any(finding.rule.is_local_work for finding in facts.salvage.findings)
    if has_local_work or (record.error and record.error.stage == Stage.SALVAGE):
        parts.append("The work is kept in this item's workspace on the host; `ghb-status` there shows where.")
    how = f"begin a reply with `/ghb`, or reply and remove the `{decision.outcome.label}` label"
    if record.request:
        how = "mention me in a reply"
    parts.append(f"To {'go again' if is_complete else 'resume'}, {how}.")
    if run:
        parts.append(_footer(run, secrets))
    return "\n\n".join(filter(None, parts))


def pull_notes(facts: RunFacts, secrets: Secrets) -> str:
    """What a reviewer should know, for the summary and for the pull request."""
    noted = findings.sentences(findings.with_effect(facts.salvage.findings, Effect.NOTE))
    points = publishable("\n".join(f"- {sentence}" for sentence in noted), secrets, 4500)
    return "\n\n".join(filter(None, [verdict.sentence(facts.proof, secrets), points]))


def _acceptance(found: Sequence[Finding]) -> list[str]:
    blocking = findings.with_effect(found, Effect.PARK, Effect.HOLD)
    if not any(finding.rule.acceptable for finding in blocking):
        return []
    has_exception = any(finding.rule.effect == Effect.HOLD and not finding.rule.acceptable for finding in blocking)
    exception = ", except for a secret or a file that cannot be pushed" if has_exception else ""
    return [f"Resuming the item accepts this as it is{exception}. To have it changed instead, say so in your reply."]


def _remaining_sub_issues(run: RunSection, item: Item, pull: Pull | None) -> str:
    closed = {f"{item.repo.lower()}#{number}" for number in (pull.closes if pull else ())}
    remaining = [name for name in (*run.phases, *run.left_out) if name not in closed]
    return f"Remaining sub-issues, which stay open after a merge: {_issue_list(remaining)}" if remaining else ""


def _left_out_sub_issues(item: Item) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, why in item.why_left_out.items():
        by_reason.setdefault(why, []).append(name)
    return "\n".join(f"- Left out as {why}: {_issue_list(names)}" for why, names in by_reason.items())


def _issue_list(names: list[str]) -> str:
    """A long list gives each repository once, so that a comment has room for thousands."""
    if len(names) <= 50:
        return ", ".join(names)
    by_repo: dict[str, list[str]] = {}
    for name in names:
        repo, _, number = name.partition("#")
        by_repo.setdefault(repo, []).append(number)
    return "; ".join(f"{repo} {' '.join(numbers)}" for repo, numbers in by_repo.items())


def _links(item: Item, salvage: SalvageSection, pull: Pull | None) -> list[str]:
    found = [f"Pull request: {pull.url}"] if pull and item.is_issue else []
    if not salvage.commits:
        return found
    # A pull request's branch may be in a fork, so its links name the commit instead.
    revision = quote(salvage.branch) if item.is_issue else salvage.commit
    if not pull:
        found.append(f"[branch]({item.repo_url}/tree/{revision})")
    for path in salvage.documents[:10]:
        name = one_line(path, 100).replace("`", "'").replace("<", "‹")
        found.append(f"[`{name}`]({item.repo_url}/blob/{revision}/{quote(path[:300], errors='replace')})")
    return found


def _footer(run: RunSection, secrets: Secrets) -> str:
    # The start of a cloud's name for a model holds the owner's account.
    model = one_line((run.model or "").rpartition("/")[2], 100)
    parts = [run.provider, publishable(model, secrets, 200), times.spoken(run.seconds)]
    if run.tokens and run.tokens.total:
        parts.append(f"{run.tokens.input + run.tokens.cached:,} tokens in, {run.tokens.output:,} out")
    return f"<sub>{' · '.join(filter(None, parts))}</sub>"


def limit_text(facts: RunFacts, config: Config, item: Item, pull: Pull | None) -> str:
    record, salvage = facts.record, facts.salvage
    saved = "There was no work to save."
    if salvage.commits:
        saved = " · ".join([f"The work so far is saved, up to {salvage.commit}", *_links(item, salvage, pull)])
    paused = pauses.active(config)
    others = [name for name in providers.installed(config) if name not in paused and name != record.provider]
    what_next = "This item then carries on by itself."
    if record.opt_in == labels.AUTO and others:
        what_next = f"This item is rerouted to {' or '.join(others)}."
    until = record.limit.paused_until if record.limit else None
    return f"{record.provider} reached its usage limit, and is paused until {until}. {what_next}\n\n{saved}"
