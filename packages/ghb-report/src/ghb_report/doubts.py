"""Reasons not to take a finished agent's word that all is done."""

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.model.references import references

from .summary import Summary


def doubts(record: Json, config: Config, given: Json, item: Json, summary: Summary) -> list[str]:
    """`given` is the item as the agent saw it; `item`, as it is now."""
    run, salvage, found = record["run"], record.get("salvage", {}), list(record["run"].get("concerns", []))
    if late := _late(config, given, item):
        found.append(f"This arrived or changed during the run, so the agent did not see it: {' '.join(late[:10])}")
    has_changes = salvage.get("changed") or (salvage.get("commits") and item["kind"] == "issue")
    if not run.get("outcome"):
        found.append("The agent did not say whether it had finished.")
    elif run["outcome"] == "complete" and not (has_changes or summary.is_answer):
        found.append("The agent said that it was done, but it changed nothing and gave no answer.")
    repo = item["repo"].lower()
    named = [ref for post in _instructions(given) for ref in references(post["text"], repo)]
    own = [(repo, number) for number in (item["number"], *(item["pull"] or {}).get("closes", []))]
    meant = {f"{name}#{number}" for name, number in (*named, *own)} | set(run.get("phases", []))
    if others := [name for name in salvage.get("closes", []) if name not in meant]:
        found.append(f"Merging would close other issues, which a commit message names: {', '.join(others[:10])}.")
    return found


def _instructions(item: Json) -> list[Json]:
    return [post for post in (item["description"], *item["posts"]) if post and post["role"] == "instruction"]


def _late(config: Config, given: Json, item: Json) -> list[str]:
    seen = {(post["id"], post["text"]) for post in _instructions(given)}
    is_followed = "reviews" in config.follow_up and item["pull"] and item["pull"]["by_ghb"] and item["kind"] == "issue"
    known = {post["id"] for post in given["posts"]}
    late = [
        post["url"]
        for post in _instructions(item)
        if (post["id"], post["text"]) not in seen
        and not (is_followed and post["kind"] in ("review", "inline") and post["id"] not in known)
    ]
    return list(dict.fromkeys([*late, *([item["url"]] if item["title"] != given["title"] else [])]))
