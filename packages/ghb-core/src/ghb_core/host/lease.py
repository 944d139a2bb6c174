"""An item's lease: a ref on GitHub, moved only by compare-and-swap, whose commit message holds its terms."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, files, git, ids, paths, times
from ghb_core.base.command import LONG, Done
from ghb_core.base.errors import GhbError, LeaseLostError, UnavailableError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.host.store import SHORT, TRIES, Store

HELD, FREE, LIMITED = "held", "free", "limited"
LOST = "another run has taken over this item's lease"
LONGEST = 7 * 86400
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Terms(NamedTuple):
    """Every reader of the repository can see these, so they name no machine and no person."""

    state: str = HELD
    id: str = ""
    host: str = ""
    item: int = 0
    provider: str = ""
    task: str = "work"
    head: str = ""  # The commit that a follow-up began on. Its checks stay the causes while the branch moves.
    seconds: float = 900.0
    supervised: bool = True  # False for a claim by hand, which no process holds.
    reserved: bool = False  # Free, but its host has unpublished work: others wait as if it were held.
    attempts: int = 0
    continuations: int = 0
    started: str = ""

    @classmethod
    def parse(cls, given: object) -> "Terms":
        """Anyone with write access can push a lease. What is unreadable counts as held, and then expires."""
        found = given if isinstance(given, dict) else {}
        terms = cls(
            **{key: found[key] for key, default in cls._field_defaults.items() if _like(found.get(key), default)}
        )
        terms = terms._replace(head=terms.head if terms.head.isascii() and terms.head.isalnum() else "")
        return terms._replace(seconds=float(min(terms.seconds, LONGEST)), provider=one_line(terms.provider, 50))


def _like(value: object, default: object) -> bool:
    if type(default) in (int, float):
        return isinstance(value, int if type(default) is int else int | float) and 0 <= value < 1e9
    return type(value) is type(default)


class Lease(NamedTuple):
    commit: str
    terms: Terms


class PushRefusedError(GhbError):
    """The lease is still ours, but GitHub answered the push with a no."""

    retry = "never"


def host_id() -> str:
    """The state directory identifies a host."""
    path = paths.HOST_ID.path
    if not files.read_json(path).get("id"):
        with files.editing(path) as host:
            host.setdefault("id", ids.new_id())
    return str(files.read_json(path)["id"])


def local_file(repo: str, key: int | str, suffix: str) -> Path:
    return paths.CLAIMS.of(repo) / f"{key}.{suffix}"


def terms_in(message: str) -> Terms:
    try:
        return Terms.parse(json.loads(message.rpartition("\n\n")[2]))
    except (ValueError, RecursionError):
        return Terms()


def _terms_on_github(repo: str, commit: str) -> Terms:

    try:
        return terms_in(client().lasting(f"/repos/{repo}/git/commits/{commit}", "message")["message"])
    except RefusedError as error:
        if error.status not in (404, 422):
            raise
        return Terms()


def listed(config: Config, repo: str) -> dict[int, Lease]:
    """Every lease in a repository, by conditional requests."""

    prefix = config.lease_prefix + "/"
    try:
        refs = client().get(f"/repos/{repo}/git/matching-refs/{prefix.removeprefix('refs/')}")
    except RefusedError as error:
        if error.status != 409:  # The repository is empty.
            raise
        return {}
    named = {ref["ref"].removeprefix(prefix): ref["object"]["sha"] for ref in refs}
    commits = {int(name): commit for name, commit in named.items() if name.isascii() and name.isdigit()}
    terms = overlapped(lambda commit: _terms_on_github(repo, commit), commits.values())
    return {key: Lease(commit, each) for (key, commit), each in zip(commits.items(), terms, strict=True)}


def seconds_left(repo: str, key: int | str, lease: Lease) -> float:
    """A lease runs out once this host has seen the same commit for its length. No two clocks are compared."""
    path = paths.LEASE_SIGHTINGS.of(repo) / f"{key}.json"
    seen, now = files.read_json(path), clock.uptime()
    if seen.get("commit") != lease.commit or not 0 <= seen.get("at", -1) <= now:
        seen = {"commit": lease.commit, "at": now}
        files.write_json(path, seen)
    return float(lease.terms.seconds - (now - seen["at"]))


def obstacle(config: Config, repo: str, key: int | str, found: Lease, *, idle_here: bool = False) -> str | None:
    """Why a lease cannot be taken now. `idle_here` says that no process on this host holds the item."""
    terms = found.terms
    if terms.state != HELD and not terms.reserved:
        return None
    if terms.host == host_id() and (terms.supervised or terms.state != HELD):
        if not idle_here and files.is_locked(local_file(repo, key, "holder")):
            return f"{terms.provider} is working on it, on this host"
    elif (left := seconds_left(repo, key, found)) > 0:
        holder = "a claim by hand" if terms.host == host_id() else "another host"
        return f"{holder} has it; if that does not renew its lease, it is free in {times.spoken(left)}"
    if terms.state == HELD and not config.reclaim:
        return "its run has died and `reclaim` is off; pipe its record to `ghb-claim --release --force`"
    return None


class LeaseRef:
    def __init__(self, store: Store, ref: str) -> None:
        self.store, self.ref = store, ref
        store.create()

    def read(self) -> Lease | None:
        commit = self.store.remote_commit(self.ref)
        if not commit:
            return None
        return Lease(commit, self._own_terms(commit) or _terms_on_github(self.store.repo, commit))

    def _own_terms(self, commit: str) -> Terms | None:
        """This host's leases were made in its store."""
        found = self.store.git("cat-file", "commit", commit)
        return terms_in(found.out) if found.ok else None

    def move(self, old: str | None, terms: Terms | None, *, work: Sequence[str] = ()) -> str | None:
        """Replace the commit `old` by new terms, or delete it. The refspecs in `work` land with it or not at all."""
        new = terms and self._commit(terms)
        for tries in range(TRIES):
            arguments = ["--atomic", f"--force-with-lease={self.ref}:{old or ''}", f"{new or ''}:{self.ref}", *work]
            done = self.store.run_with_remote(
                "push", "--porcelain", "origin", *arguments, timeout=LONG if work else SHORT
            )
            # Failures are worded in many ways, and a push can land unanswered: only the ref tells what happened.
            current = new if done.ok else self.store.remote_commit(self.ref)
            if current == new:
                return new
            if current != old:
                if not (current and old and self._same_run(current, old)):
                    raise LeaseLostError(LOST)
                old = current  # An earlier push of ours landed after all.
            elif is_refusal(done) and (tries or (work and "stale info" in done.out)):
                raise PushRefusedError(f"GitHub refused the push: {push_problem(done)}")
            clock.back_off(tries - 1)
        raise UnavailableError(f"could not push to {self.store.repo}: {push_problem(done)}; the next tick tries again")

    def _same_run(self, *commits: str) -> bool:
        first, second = map(self._own_terms, commits)
        return bool(first and second and first.id == second.id)

    def _commit(self, terms: Terms) -> str:
        # Without the nonce two rivals could make the same commit, and git would tell both that they had won.
        body: Json = {"version": 1, **terms._asdict(), "nonce": ids.new_id()}
        who = f"ghb <{git.IDENTITY['user.email']}> {int(time.time())} +0000"
        commit = f"tree {_EMPTY_TREE}\nauthor {who}\ncommitter {who}\n\nghb lease\n\n{json.dumps(body)}\n"
        return self.store.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=commit).checked("write a lease")


def is_refusal(done: Done) -> bool:
    """A no from GitHub, as against a failure of the network or a busy ref."""
    busy = "cannot lock" in done.err or "failed to update ref" in done.out
    return ("rejected]" in done.out and not busy) or "error: 403" in done.err


def push_problem(done: Done) -> str:
    rejected = [line.rpartition("\t")[2] for line in done.out.splitlines() if line.startswith("!")]
    said = [line for line in done.err.splitlines() if not line.startswith(("hint:", "error: failed to push"))]
    return one_line(" ".join([*said, *dict.fromkeys(rejected)]), 800)
