"""Park an auto-ai item while every provider is limited. Its lease and its note mark the park as ours to lift."""

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github import comments
from ghb_core.github.client import client
from ghb_core.host import history, lease
from ghb_core.host.claim import Claim
from ghb_core.model import labels

NOTE = "all-limited"


def is_parked(item: Json) -> bool:
    """True only if no outcome label has been added since ours: any other park waits for a person."""
    note = comments.open_note(item, NOTE)
    return bool(note and note.get("round") == item["round"] - 1 and labels.NEED_ATTENTION in item["labels"])


def park(config: Config, claim: Claim, item: Json, until: str) -> None:
    if not is_parked(item):
        body = (
            f"Every provider has reached its usage limit. The earliest reset is at {until}. "
            f"ghb then removes `{labels.NEED_ATTENTION}` and carries on by itself."
        )
        facts = {"run": claim.terms.id, "note": NOTE, "round": item["round"]}
        comments.post(config, item, labels.AUTO, body, facts, replacing=comments.open_note(item, NOTE))
        labels.conclude(client(), item, labels.NEED_ATTENTION)
        history.add("all-limited", until=until, **{key: item[key] for key in ("repo", "number", "title", "url")})
    labels.remove(client(), item, {labels.IN_PROGRESS} & set(item["labels"]))
    claim.leave(claim.terms._replace(state=lease.LIMITED, attempts=claim.terms.attempts - 1))
