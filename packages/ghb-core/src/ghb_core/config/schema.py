"""Every configuration key, with its default. Flags beat the environment, which beats the file."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ghb_core.base import hosts, paths
from ghb_core.base.errors import UsageError
from ghb_core.config import parser as parse
from ghb_core.config.parser import Node, Section, choice, list_of, setting

BUILT_IN_PROVIDERS = ("claude", "codex", "cursor")


class ProviderConfig(Section):
    command = setting(parse.words, [])
    args = setting(parse.words, [])
    jobs: int | None = setting(parse.positive, None)
    max_turns = setting(parse.positive, 80)
    model = setting(parse.text, "")
    effort = setting(parse.text, "")
    billing = setting(choice("subscription", "api"), "subscription")
    allow_overage = setting(parse.boolean, False)
    reserve = setting(lambda node: float(parse.matching(node, r"(\d\d?) ?%", "a share such as 20%")[1]) / 100, 0.0)


class SandboxConfig(Section):
    mode = setting(choice("bubblewrap", "none"), "bubblewrap")
    read = setting(list_of(parse.path), [])
    write = setting(list_of(parse.path), [])


class RecommendConfig(Section):
    mode = setting(choice("github", "file"), "github")
    only_label = setting(parse.text, "")
    default_adapter = setting(lambda node: parse.text(node).lower(), "claude")
    interval = setting(parse.duration, 900.0)
    epics_dir = setting(parse.text, "planning/epics")
    state_file = setting(parse.text, ".middle/state.md")


def _token_file(node: Node) -> Path:
    if re.fullmatch(r"(gh[pousr]|github_pat)_\w{30,}|[0-9a-f]{40}", parse.text(node)):
        raise ValueError("this is the token itself; put it in a file, and give that file's path")
    return parse.path(node)


class TaskPrompts(Section):
    triage = setting(parse.template, "")
    review = setting(parse.template, "")
    reply = setting(parse.template, "")


class NotificationsConfig(Section):
    bot = setting(parse.login, "")
    token_file: Path | None = setting(_token_file, None)
    provider = setting(lambda node: parse.text(node).lower(), "claude")
    workflow_prefix = setting(parse.text, "tend-")
    max_runs = setting(parse.positive, 20)
    max_runs_per_person = setting(parse.positive, 3)
    prompts = setting(TaskPrompts.parse, TaskPrompts())


def _variable(node: Node) -> str:
    name = parse.matching(node, r"[a-z_]\w*", "a variable's name, without its value")[0]
    if name in hosts.TOKEN_VARIABLES:
        raise ValueError(f"{name} is never given to an agent; remove it")
    return name


def _providers(node: Node) -> dict[str, ProviderConfig]:
    found = {}
    for key, value in parse.pairs(node):
        name = parse.matching(key, r"(?!auto-ai$|ai-)[a-z0-9][\w.-]{0,49}", "a name that can be a new label")[0].lower()
        found[name] = ProviderConfig.parse(value)
        if name not in BUILT_IN_PROVIDERS and not found[name].command:
            raise parse.located(key, f"'{name}' is not claude, codex or cursor; correct it, or give it a `command`")
    return found


class RepoSettings(Section):
    """What a repository may override."""

    trusted = setting(list_of(parse.login), [])
    trust_writers = setting(parse.boolean, False)
    lease = setting(parse.duration, 900.0)
    lease_prefix = setting(
        lambda node: parse.matching(node, r"refs(/[\w-]+){2,}", "a prefix such as refs/ghb/claims")[0],
        "refs/ghb/claims",
    )
    reclaim = setting(parse.boolean, True)
    timeout = setting(parse.duration, 7200.0)
    stall = setting(parse.duration, 1200.0)
    attempts = setting(parse.positive, 3)
    continuations = setting(parse.count, 10)
    prompt = setting(parse.template, "")
    setup = setting(parse.text, "")
    verify = setting(parse.text, "")
    verify_rounds = setting(parse.count, 2)
    follow_up = setting(list_of(choice("ci", "reviews", "conflicts")), [])
    follow_up_rounds = setting(parse.count, 3)
    hours: tuple[int, int] | None = setting(parse.hours, None)
    max_open_prs: int | None = setting(parse.positive, None)
    env = setting(list_of(_variable), [])
    sandbox = setting(SandboxConfig.parse, SandboxConfig())
    recommend = setting(RecommendConfig.parse, RecommendConfig())


class RepoEntry(RepoSettings):
    name = setting(parse.repo, "")


def _repo_entry(node: Node) -> RepoEntry:
    if node.id == "mapping":
        entry = RepoEntry.parse(node)
    else:
        entry = RepoEntry()
        entry.name = parse.repo(node)
    if not entry.name:
        raise parse.located(node, "this repository needs a `name: OWNER/NAME`")
    return entry


class Config(RepoSettings):
    repos = setting(list_of(_repo_entry), [])
    token_file: Path | None = setting(_token_file, None)
    jobs = setting(parse.positive, 4)
    providers = setting(_providers, {})
    limit_backoff = setting(parse.duration, 3600.0)
    min_free_space = setting(parse.size, 1024**3)
    notify = setting(parse.text, "")
    notifications = setting(NotificationsConfig.parse, NotificationsConfig())

    def for_repo(self, repo: str) -> "Config":
        entry = next((each for each in self.repos if each.name.lower() == repo.lower()), None)
        return self.overlaid(entry) if entry else self

    def provider(self, name: str) -> ProviderConfig:
        merged = ProviderConfig()
        vars(merged).update(vars(self.providers.get(name, merged)) | overrides("max_turns", "model", "effort"))
        return merged

    def provider_names(self) -> list[str]:
        """The built-in providers, then the owner's own. Each name is also an opt-in label."""
        return list(dict.fromkeys([*BUILT_IN_PROVIDERS, *self.providers]))

    def is_home(self, repo: str) -> bool:
        with suppress(UsageError):
            return repo.lower() in (name.lower() for name in self.repo_names())
        return False

    def token_files(self) -> list[Path]:
        return [path for path in (self.token_file, self.notifications.token_file) if path]

    def repo_names(self, flags: list[str] | None = None) -> list[str]:
        """The repositories to scan, each once."""
        try:
            given = [hosts.repo_name(name) for name in flags or os.environ.get("GH_REPO", "").split()]
        except ValueError as error:
            raise UsageError(f"--repo or GH_REPO: {error}") from None
        names = given or [entry.name for entry in self.repos] or [hosts.origin_repo(paths.config_file())]
        return list({name.lower(): name for name in names}.values())


def _minutes(node: Node) -> float:
    return parse.duration(parse.matching(node, r"\d+(\.\d+)?", "a number of minutes")[0] + "m")


# Each is a flag (--max-turns) and a variable (GHB_MAX_TURNS).
OVERRIDES: dict[str, tuple[parse.Parser[object], str]] = {
    "jobs": (parse.positive, "agents at once on this host"),
    "max_turns": (parse.positive, "the agent's turn limit"),
    "model": (parse.text, "the agent's model"),
    "effort": (parse.text, "the model's reasoning effort"),
    "limit_backoff_minutes": (_minutes, "the pause after a limit that names no reset time"),
}


def overrides(*keys: str) -> dict[str, object]:
    found = {}
    for key in keys:
        if typed := os.environ.get(f"GHB_{key.upper()}"):
            try:
                found[key.removesuffix("_minutes")] = OVERRIDES[key][0](typed)
            except ValueError as error:
                raise UsageError(f"--{key.replace('_', '-')} or GHB_{key.upper()}: {error}") from None
    return found
