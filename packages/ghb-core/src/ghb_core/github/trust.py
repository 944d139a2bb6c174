"""Whose word counts in a repository. People are known by user id, since a login can change hands."""

from functools import cached_property

from ghb_core import Json
from ghb_core.base import files, hosts, paths
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import Config
from ghb_core.github import edits
from ghb_core.github.client import GitHub, RefusedError, overlapped
from ghb_core.model import authorship, markers
from ghb_core.model.item import Role


class Trust:
    """An actor is a user as REST or GraphQL shows it, or None for a deleted account."""

    def __init__(self, github: GitHub, config: Config, repo: str, *, ask_for_writers: bool = True) -> None:
        self.github, self.config, self.repo = github, config, repo
        self._writers_count = config.trust_writers and ask_for_writers
        self._writers: dict[int, bool] = {}

    @cached_property
    def own_id(self) -> int:
        return int(self.github.lasting("/user", "id", "login")["id"])

    @cached_property
    def ids(self) -> set[int]:
        """A list that names only Apps leaves the token's own user trusted."""
        named = set(pinned_ids(self.github, self.config.trusted))
        names_people = any(not name.endswith("[bot]") for name in self.config.trusted)
        return named if names_people else named | {self.own_id}

    def is_ghb(self, actor: Json | None) -> bool:
        return actor is not None and user_id(actor) == self.own_id

    def trusts(self, actor: Json | None) -> bool:
        if not actor or actor.get("type", actor.get("__typename")) != "User" or actor["login"] == "ghost":
            return False
        if user_id(actor) in self.ids:
            return True
        return self._writers_count and not self.is_ghb(actor) and self.can_write(actor)

    def is_trusted_app(self, actor: Json | None) -> bool:
        """Whether `trusted` names this App. A trusted person's label adopts its items, and its text is only data."""
        return actor is not None and actor.get("type", actor.get("__typename")) == "Bot" and user_id(actor) in self.ids

    def accepts(self, actor: Json | None) -> bool:
        """Whether the actor is a trusted person, or is ghb itself under this token or the drain's."""
        return self.is_ghb(actor) or self._is_bot(actor) or self.trusts(actor)

    def _is_bot(self, actor: Json | None) -> bool:
        bot = self.config.notifications.bot
        if actor is None or actor["login"].lower() != bot:
            return False
        return [user_id(actor)] == pinned_ids(self.github, [bot])

    def can_write(self, actor: Json) -> bool:
        if user_id(actor) not in self._writers:
            try:
                grant = self.github.get(f"/repos/{self.repo}/collaborators/{actor['login']}/permission")
            except RefusedError as error:
                # Any other refusal leaves the answer unknown, and then nothing may run.
                if error.status != 404:
                    raise
                grant = {"permission": "none"}
            self._writers[user_id(actor)] = grant["permission"] in ("write", "admin")
        return self._writers[user_id(actor)]

    def role(self, post: Json) -> Role | None:
        """What a GraphQL post is to an agent. None means that it is left out."""
        if post.get("isMinimized"):
            return None
        if not self._may_write(post, post["author"]) or self.untrusted_editor(post):
            return None
        return Role.CONTEXT if markers.is_marked(post["body"] or "") else Role.INSTRUCTION

    def untrusted_editor(self, post: Json) -> str | None:
        """The login of an untrusted person who edited the post last, or who wrote a line that it still has."""
        if not post["lastEditedAt"]:
            return None
        # ghb keeps its notes up to date even in a description that a person has rewritten.
        wrote_notes = self.is_ghb(post["editor"]) and bool(markers.notes_in(post["body"] or ""))
        if not wrote_notes and not self._may_write(post, post["editor"]):
            return login(post["editor"])
        revisions = [
            authorship.Revision(each["text"], None if self.accepts(each["editor"]) else login(each["editor"]))
            for each in edits.history(self.github, post["id"], version=[post["lastEditedAt"], post["body"]])
        ]
        if not any(revision.untrusted_editor for revision in revisions):
            return None
        return authorship.untrusted_writer([*revisions, authorship.Revision(post["body"] or "", None)])

    def _may_write(self, post: Json, actor: Json | None) -> bool:
        """ghb's own account may write a marked post, which is never an instruction."""
        return self.accepts(actor) if markers.is_marked(post["body"] or "") else self.trusts(actor)


def user_id(actor: Json) -> int:
    return int(actor.get("databaseId") or actor.get("id") or 0)


def login(actor: Json | None) -> str:
    return str(actor["login"]) if actor else "a deleted account"


def pinned_ids(github: GitHub, logins: list[str]) -> list[int]:
    """Each login's id as first seen on this host."""
    path = paths.TRUSTED_IDS.path / f"{hosts.web_host()}.json"
    pins = files.read_json(path)
    if new := [name for name in logins if not isinstance(pins.get(name), int)]:
        found = overlapped(lambda name: _look_up(github, name), new)
        with files.editing(path) as pins:
            pins.update(zip(new, found, strict=True))
    return [pins[name] for name in logins]


def _look_up(github: GitHub, name: str) -> int:
    try:
        return int(github.request("GET", f"/users/{name}").body["id"])
    except RefusedError as error:
        if error.status == 404:
            raise UsageError(f"`trusted` names '{name}', who is not a GitHub user; correct the config") from None
        raise
