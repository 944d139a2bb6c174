"""Which branch an item is worked on."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import count

from ghb_core import Json
from ghb_core.base.errors import NeedsPersonError
from ghb_core.github.thread import branch_number

SLUG_LENGTH = 50


def slug(title: str) -> str:
    plain = "".join(char for char in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(char))
    return "-".join(re.findall("[a-z0-9]+", plain))[:SLUG_LENGTH].rstrip("-") or "issue"


def choose(item: Json, remote: Collection[str], local: Mapping[str, bool]) -> str:
    """`remote` names the branches on GitHub; `local`, this host's for the item, and whether each was pushed."""
    if item["archived"]:
        raise NeedsPersonError("the repository is archived; unarchive it first")
    if not item["default_branch"]:
        raise NeedsPersonError("the repository is empty; push a first commit")
    if item["pull"]:
        _require_pushable(item["pull"], item["default_branch"])
        return str(item["pull"]["head"])
    # Anyone can open and close a pull request from a branch of ours, which must not retire the branch.
    retired = {
        pull["head"]
        for pull in item["pulls"]
        if pull["state"] == "MERGED" or (pull["state"] == "CLOSED" and pull["accepted"])
    } | {item["default_branch"]}
    retired |= {name for name, was_pushed in local.items() if was_pushed and name not in remote}
    # A branch that only someone else has an open pull request from is theirs, whatever its name.
    ours = {*local, *(pull["head"] for pull in item["pulls"] if pull["accepted"])}
    retired |= {pull["head"] for pull in item["pulls"] if pull["state"] == "OPEN"} - ours
    for name in (*sorted(remote), *local):
        if branch_number(name) == item["number"] and name not in retired:
            return name
    # Git cannot have both a branch `feature` and branches below it.
    stem = f"feature{'-' if 'feature' in remote else '/'}{item['number']}-{slug(item['title'])}"
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in retired)


def _require_pushable(pull: Json, default_branch: str) -> None:
    fork = pull["fork"]
    if fork and not fork["repo"]:
        raise NeedsPersonError("this pull request's fork was deleted; open a new one from a branch of this repository")
    if fork and not fork["trusted"]:
        raise NeedsPersonError(
            f"this pull request comes from the fork {fork['repo']}, whose owner is not trusted; "
            "review it, push it to a branch of this repository, and open a pull request from there"
        )
    if fork and not fork["writable"]:
        raise NeedsPersonError('ghb may not push to this fork; tick "Allow edits by maintainers" on the pull request')
    if pull["head"] == (fork["default_branch"] if fork else default_branch):
        raise NeedsPersonError(
            "this pull request's head is a default branch, to which ghb never pushes; open it from another branch"
        )
