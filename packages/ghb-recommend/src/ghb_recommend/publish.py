"""Write a plan where it lives: into the state issue, with one comment, or into the state file."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, files, ids, log, paths, text, times
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github.trust import Trust
from ghb_core.model import markdown

from . import body, layout, state_issue, summary
from .body import MalformedError, State
from .model import Entry, View


class Plan(NamedTuple):
    entries: list[Entry]
    view: View
    notes: list[str]


def draft(config: Config, plan: Plan, stored: str) -> tuple[State | None, State]:
    """The stored state, if there is one yet, and the new one."""
    old = body.parse(stored) if stored.strip() else None
    minutes = max(1, round(config.recommend.interval / 60))
    frame = State(times.iso(clock.now()), _new_run_id(), minutes, lines={}, after="\n")
    if old:
        frame = frame._replace(before=old.before, after=old.after)
    return old, layout.lay_out(plan.entries, plan.view, frame)


def _new_run_id() -> str:
    return ids.new_id()[:8]


def malformed(place: object, error: MalformedError) -> GhbError:
    return GhbError(f"{place} is malformed, so it was left alone: {error}. Correct it, or empty it to start afresh")


def to_issue(trust: Trust, issue: Json, plan: Plan, *, own_quota: bool) -> None:
    """`own_quota` is false if the line on GitHub's quota came from a context file."""
    try:
        old, new = draft(trust.config, plan, issue["body"] or "")
    except MalformedError as error:
        problem = markdown.defused(text.fenced(str(error)), spare_code=False)
        words = f"The state body is malformed, so it was not rewritten:\n\n{problem}"
        state_issue.comment(trust, issue, _new_run_id(), f"{words}\n\nCorrect it, or empty it to start afresh.")
        raise malformed(issue["url"], error) from None
    # The body may show only part of a plan, so the whole of the last one is kept on this host.
    plan_file = paths.BACKLOGS.of(trust.repo, ".plan.json")
    last_plan = files.read_cache(plan_file)
    remembered = last_plan.get("places") if old and last_plan.get("run") == old.run else None
    words = summary.summary(plan.entries, old, new, remembered, plan.notes)
    if old and words == summary.NO_CHANGES and _can_stay(old, new, own_quota):
        body_run = old.run
    else:
        body_run = new.run
        was_kept = state_issue.rewrite(trust.repo, issue, layout.checked(new))
        if not was_kept:
            log.info(f"another writer has changed {issue['url']}; its version stays")
            return
    state_issue.comment(trust, issue, new.run, words)
    files.write_cache(plan_file, {"run": body_run, "places": summary.places(plan.entries)})


def _can_stay(old: State, new: State, own_quota: bool) -> bool:
    """Whether the old body says the same and is recent.

    An unchanged body is still rewritten once an interval, so that its stamp shows that the recommender is alive.
    """
    try:
        age = datetime.fromisoformat(new.generated) - datetime.fromisoformat(old.generated)
    except (ValueError, TypeError):
        return False
    interval = 60 * new.minutes
    is_recent = 0 <= age.total_seconds() < 0.9 * interval  # Cron may start a run a little early.
    return is_recent and old.minutes == new.minutes and _steady_lines(old, own_quota) == _steady_lines(new, own_quota)


def _steady_lines(state: State, own_quota: bool) -> dict[str, list[str]]:
    """The lines without the one on ghb's own GitHub quota, which differs on every run."""
    if not own_quota:
        return state.lines
    return state.lines | {body.LIMITS: state.lines[body.LIMITS][:-1]}


def stored_in(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise GhbError(f"{path} is not UTF-8 text; save it as UTF-8, or delete it") from None


def rendered(config: Config, plan: Plan, stored: str, place: object) -> str:
    try:
        _, new = draft(config, plan, stored)
        return layout.checked(new)
    except MalformedError as error:
        raise malformed(place, error) from None
