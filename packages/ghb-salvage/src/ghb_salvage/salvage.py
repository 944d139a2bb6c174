"""Get a run's work onto its branch on GitHub, or keep it and say why not."""

import re

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError, LeaseLostError, UnavailableError
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.workspace import Workspace
from ghb_core.model.references import CLOSING, references
from ghb_core.tool import records

from . import gather
from .news import News
from .publish import Publisher

MAX_DOCUMENTS = 20
_DOCUMENT = r"(?i)(^|/)(specs?|plans?)/.*\.md$|(^|[/_.-])(spec|specification|plan|tasks)([_.-][^/]*)?\.md$"


def salvage(record: Json, config: Config, *, dry_run: bool) -> Json | None:
    if "error" in record and "claim" not in record:
        return None
    if records.is_read_only(record):
        return {"salvage": {"pushed": False}}
    claim = Claim.of(record) if not dry_run else None
    workspace = _workspace(record, config, claim)
    if not workspace:
        return None
    if not claim:
        log.warn(f"would commit and push:\n{workspace.unpushed()}")
        return None
    try:
        return {"salvage": _save(record, workspace, claim)}
    except GhbError as error:
        log.warn(f"{records.name(record)}: its work is kept in {workspace.path}")
        history.add("kept", repo=record["repo"], number=record["number"], path=str(workspace.path), reason=str(error))
        if error.retry == "never":
            workspace.note(refused=str(error))  # The next run is told, and may mend it.
        if isinstance(error, LeaseLostError):
            return {"salvage": {"pushed": False, "lost": True}}
        # Unlike other outages this one is counted, so that work which cannot be pushed ends up before a person.
        raise GhbError(str(error)) if isinstance(error, UnavailableError) else error from None


def _workspace(record: Json, config: Config, claim: Claim | None) -> Workspace | None:
    if "workspace" not in record and claim and record.get("error", {}).get("stage") == "claim":
        found = Workspace.existing(config, record["repo"], claim.key)[:1]  # Runs that were killed saved nothing.
    elif "workspace" not in record and "error" in record:
        found = []
    else:
        found = [Workspace.of(record, config)]
    return next((each for each in found if each.path.exists()), None)


def _save(record: Json, workspace: Workspace, claim: Claim) -> Json:
    workspace.recover()
    item = claim.thread()
    news = News(workspace, f"{item['number']}/{item['round']}")
    publisher = Publisher(workspace, claim, news)
    found = gather.onto_branch(workspace, _message(record), publisher.base)
    if found.was_unmerged:
        news.add("concerns", ["The agent left a merge unfinished, so the last commit may hold conflict markers."])
    tip = publisher.publish(found.tip)
    if found.stray:
        publisher.set_aside(found.stray, "the agent left its branch, and its commits conflict with it")
    workspace.note(unsaved=False, refused=None, aside=[*workspace.facts.get("aside", []), *filter(None, [found.taken])])
    base, store = publisher.base, workspace.store
    commits = int(store.git("rev-list", "--count", f"{base}..{tip}").checked("count commits")) if tip else 0
    result = {
        "branch": workspace.facts["branch"],
        "pushed": publisher.pushed,
        "commit": tip,
        "commits": commits,
        "new_commits": bool(publisher.pushed and found.tip != workspace.facts["start"]),
        "changed": bool(news.read("pushed_onto")),
        "concerns": [*news.read("concerns"), *found.kept],
    }
    if commits:
        changed = store.git("diff", "-z", "--name-only", "--diff-filter=d", f"{base}...{tip}").out.split("\0")
        result["documents"] = [path for path in changed if re.search(_DOCUMENT, path)][:MAX_DOCUMENTS]
        # Earlier rounds have had their say, and so has the author of a pull request. Another host's attempt has not.
        is_all_new = not item["round"] and (not item["pull"] or item["pull"]["by_ghb"])
        told = [] if is_all_new else news.read("pushed_onto")[:1] or [str(tip)]
        messages = store.git("log", "--format=%B", str(tip), "--not", base, *told).checked("read commit messages")
        closed = references(messages, record["repo"], after=CLOSING)
        result["closes"] = [f"{repo}#{number}" for repo, number in closed][:100]
    return result


def _message(record: Json) -> str:
    status, limit = record.get("run", {}).get("status"), record.get("limit", {}).get("kind")
    cause = {
        "success": "the agent finished",
        "timeout": "timeout",
        "max-turns": "the turn limit",
        "stopped": "a stop request",
        "stalled": "a stall",
    }.get(str(status), "a failed run")
    return f"chore: salvage uncommitted work after {'session limit' if limit == 'limit' else cause}"
