"""Whose inbox this is. Nothing is read or marked until the token has proved to be the bot's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ghb_core.base import hosts, paths
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client


class Account(NamedTuple):
    login: str
    config: Config
    homes: list[str]
    only: list[str]  # From --repo, in lower case.

    def is_home(self, repo: str) -> bool:
        return repo.lower() in map(str.lower, self.homes)

    def serves(self, repo: str) -> bool:
        return not self.only or repo.lower() in self.only


def sign_in(repo_flags: list[str] | None) -> Account:
    settings = load_config()
    bot = settings.notifications.bot
    if not bot:
        raise UsageError(f"set `notifications.bot` in {paths.config_file()} to the account whose inbox is drained")
    named = settings.repo_names(repo_flags)
    # --repo only narrows: a home repository taken for a stranger's would lose its triage and reviews.
    homes = [entry.name for entry in settings.repos] or named
    for repo in homes:
        trusted = settings.for_repo(repo).trusted
        if not trusted or bot in trusted:
            raise UsageError(f"`trusted` must list the people who may direct {bot} in {repo}, and never {bot} itself")
    if not settings.repos or "GH_REPO" in os.environ:  # The stages check out only what they too take for a home.
        if host := hosts.host_in_gh_repo():  # The new names carry no host, so GH_HOST must keep it.
            os.environ["GH_HOST"] = host
        os.environ["GH_REPO"] = " ".join(homes)
    if token_file := settings.notifications.token_file:
        # Through the environment it also reaches git and COMMAND.
        os.environ.update(dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), hosts.read_token(token_file)))
    _check_owner(bot)
    return Account(bot, settings, homes, [repo.lower() for repo in named] if repo_flags else [])


def _check_owner(bot: str) -> None:
    with explaining_token_types():
        owner = client().lasting("/user", "id", "login")["login"]
        if owner.lower() != bot:  # It may have been renamed since.
            owner = client().get("/user")["login"]
    if owner.lower() != bot:
        raise UsageError(
            f"the token is {owner}'s, but `notifications.bot` is {bot}, so the inbox is left alone; "
            f"put {bot}'s token in the file that `notifications.token_file` names"
        )


@contextmanager
def explaining_token_types() -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if error.status not in (403, 404):
            raise
        raise UsageError(
            "this token cannot read notifications, as no fine-grained, App or Actions token can; "
            "give the bot a classic token with the `notifications` and `repo` scopes"
        ) from None
