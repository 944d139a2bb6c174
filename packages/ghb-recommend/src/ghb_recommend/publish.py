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
    around = (old.before, old.after) if old else ("", "\n")
    frame = State(times.iso(clock.now()), ids.new_id()[:8], minutes, {}, *around)
    return old, layout.lay_out(plan.entries, plan.view, frame)


def malformed(place: object, error: MalformedError) -> GhbError:
    return GhbError(f"{place} is malformed, so it was left alone: {error}. Correct it, or empty it to start afresh")


def to_issue(trust: Trust, issue: Json, plan: Plan, *, own_quota: bool) -> None:
    try:
        old, new = draft(trust.config, plan, issue["body"] or "")
    except MalformedError as error:
        problem = markdown.defused(text.fenced(str(error)), spare_code=False)
        words = f"The state body is malformed, so it was not rewritten:\n\n{problem}"
        state_issue.comment(trust, issue, ids.new_id()[:8], f"{words}\n\nCorrect it, or empty it to start afresh.")
        raise malformed(issue["url"], error) from None
    memory = paths.BACKLOGS.of(trust.repo, ".plan.json")
    last = files.read_json(memory)
    remembered = last.get("places") if old and last.get("run") == old.run else None
    words = summary.summary(plan.entries, old, new, remembered, plan.notes)
    if old and words == summary.NO_CHANGES and _still_holds(old, new, own_quota):
        new = old
    elif not state_issue.rewrite(trust.repo, issue, layout.checked(new)):
        log.info(f"another writer has changed {issue['url']}; its version stays")
        return
    state_issue.comment(trust, issue, new.run if new is not old else ids.new_id()[:8], words)
    files.write_json(memory, {"run": new.run, "places": summary.places(plan.entries)})


def _still_holds(old: State, new: State, own_quota: bool) -> bool:
    """An unchanged plan is stamped once an interval, which shows that the recommender is alive."""

    def gist(state: State) -> object:
        return state.minutes, state.lines | ({body.LIMITS: state.lines[body.LIMITS][:2]} if own_quota else {})

    try:
        age = datetime.fromisoformat(new.generated) - datetime.fromisoformat(old.generated)
    except (ValueError, TypeError):
        return False
    return gist(old) == gist(new) and 0 <= age.total_seconds() < 0.9 * 60 * new.minutes  # Cron's runs are not exact.


def stored_in(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise GhbError(f"{path} is not UTF-8 text; save it as UTF-8, or delete it") from None


def rendered(config: Config, plan: Plan, stored: str, place: object) -> str:
    try:
        return layout.checked(draft(config, plan, stored)[1])
    except MalformedError as error:
        raise malformed(place, error) from None
