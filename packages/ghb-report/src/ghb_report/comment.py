"""The text of a round's summary, and of the note about a limit."""

from urllib.parse import quote

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.base import times
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host.secrets import Secrets
from ghb_core.model import labels

from .decision import COMPLETE, Decision
from .public import log_tail, publishable
from .summary import Summary


def summary_text(
    record: Json, config: Config, item: Json, decision: Decision, concerns: list[str], pull: Json | None
) -> str:
    secrets = Secrets(config)
    run, salvage = record.get("run", {}), record.get("salvage", {})
    summary, verify = Summary.of(run), run.get("verify")
    complete = decision.outcome == COMPLETE
    parts = [
        " · ".join(["**Complete**" if complete else "**Needs your attention**", *links(item, salvage, pull)]),
        *(publishable(text, secrets, 2000) for text in (decision.cause, *concerns[:5])),
        log_tail(run.get("failure"), secrets),
        publishable(summary.message or summary.description, secrets, 40_000),
    ]
    closed = {f"{item['repo'].lower()}#{number}" for number in (pull or {}).get("closes", [])}
    sub_issues = [*run.get("phases", []), *run.get("left_out", [])]
    if complete and (remaining := [name for name in sub_issues if name not in closed]):
        parts.append(f"Remaining sub-issues, which stay open after a merge: {', '.join(remaining[:200])}")
    if verify:
        verdict = "passed" if verify["passed"] else f"still failed on run {verify['runs']}"
        parts.append(publishable(f"Verify {verdict}: `` {one_line(config.verify, 500)} ``", secrets))
        parts.append("" if verify["passed"] else log_tail(verify["log"], secrets))
    if record.get("error", {}).get("stage") == "salvage":
        parts.append("The work is kept in this item's workspace on the host; `ghb-status` there shows where.")
    label = f"ai-{decision.outcome}"
    how = "mention me in a reply" if "request" in record else f"reply here and remove the `{label}` label"
    parts.append(f"To {'go again' if complete else 'resume'}, {how}.")
    return "\n\n".join(filter(None, [*parts, _usage(run)]))


def links(item: Json, salvage: Json, pull: Json | None) -> list[str]:
    found = [f"Pull request: {pull['url']}"] if pull and item["kind"] == "issue" else []
    if salvage.get("commits"):
        branch = quote(salvage["branch"])
        place = f"{item['repo_url']}/%s/{salvage['commit'] if item['kind'] == 'pr' else branch}"
        found += [] if pull else [f"[branch]({place.replace('%s', 'tree', 1)})"]
        for path in salvage.get("documents", [])[:10]:
            name = one_line(path, 100).replace("`", "'").replace("<", "‹")
            found.append(f"[`{name}`]({place.replace('%s', 'blob', 1)}/{quote(path[:300], errors='replace')})")
    return found


def _usage(run: Json) -> str:
    if not run:
        return ""
    tokens = run.get("tokens", {})
    used = f"{tokens['input'] + tokens['cached']:,} tokens in, {tokens['output']:,} out" if any(tokens.values()) else ""
    return f"<sub>{' · '.join(filter(None, [run.get('provider'), times.spoken(run.get('seconds', 0)), used]))}</sub>"


def limit_text(record: Json, config: Config, item: Json, pull: Json | None) -> str:
    salvage, name = record["salvage"], record["provider"]
    saved = "There was no work to save."
    if salvage.get("commits"):
        saved = " · ".join([f"The work so far is saved, up to {salvage['commit']}", *links(item, salvage, pull)])
    paused = pauses.active(config)
    others = [each for each in providers.installed(config) if each not in paused and each != name]
    rerouted = record.get("opt_in") == labels.AUTO and others
    after = f"This item is rerouted to {' or '.join(others)}." if rerouted else "This item then carries on by itself."
    return (
        f"{name} reached its usage limit, and is paused until {record['limit'].get('paused_until')}. {after}\n\n{saved}"
    )
