"""Every configuration key, with its default. Flags beat the environment, which beats the file."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ghb_core.base import hosts, paths
from ghb_core.base.errors import UsageError
from ghb_core.config import parser as parse
from ghb_core.config.parser import Node, Section, choice, names_of, setting

BUILT_IN_PROVIDERS = ("claude", "codex", "cursor")


def _host_pattern(node: Node) -> str:
    """A name, `*.example.com`, `localhost:5432` or `*`. A pasted URL stands for its host and port."""
    host = r"\*|(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\]"
    expected = 'a host such as example.com, "*.example.com", localhost:5432 or "*"'
    name, port = parse.matching(node, rf"(?:https?://)?({host})\.?(?::(\d{{1,5}}))?(?:/\S*)?", expected).groups()
    if port and not 0 < int(port) < 65536:
        raise ValueError(f"{port} is no port; give one from 1 to 65535")
    if name.lower() in ("localhost", "127.0.0.1", "[::1]") and int(port or 0) < 1024:
        raise ValueError(f"name one port of {name} from 1024 up, as in localhost:5432")
    return f"{name.lower()}:{int(port)}" if port else name.lower()


class ModelConfig(Section):
    """The part of a provider's settings that a repository may override."""

    model = setting(parse.text, "")
    effort = setting(parse.text, "")


class ProviderConfig(ModelConfig):
    hosts = setting(names_of(_host_pattern), [])
    command = setting(parse.words, [])
    args = setting(parse.words, [])
    jobs: int | None = setting(parse.positive, None)
    max_turns = setting(parse.positive, 80)
    billing = setting(choice("subscription", "api"), "subscription")
    allow_overage = setting(parse.boolean, False)
    reserve = setting(parse.share, 0.0)


class SandboxConfig(Section):
    mode = setting(choice("bubblewrap", "none"), "bubblewrap")
    read = setting(parse.path_list, [])
    write = setting(parse.path_list, [])
    hosts = setting(names_of(_host_pattern), [])


class RecommendConfig(Section):
    mode = setting(choice("github", "file"), "github")
    only_label = setting(parse.text, "")
    default_adapter = setting(parse.lower_text, "claude")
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
    provider = setting(parse.lower_text, "claude")
    workflow_prefix = setting(parse.text, "tend-")
    max_runs = setting(parse.positive, 20)
    max_runs_per_person = setting(parse.positive, 3)
    prompts = setting(TaskPrompts.parse, TaskPrompts())


def _variable(node: Node) -> str:
    name = parse.matching(node, r"[a-z_]\w*", "a variable's name, without its value")[0]
    if name in hosts.TOKEN_VARIABLES:
        raise ValueError(f"{name} is never given to an agent; remove it")
    return name


def _lease_prefix(node: Node) -> str:
    return parse.matching(node, r"refs(/[\w-]+){2,}", "a prefix such as refs/ghb/claims")[0]


def _provider_name(node: Node) -> str:
    """The name is also a label, so it may not be one of ghb's own."""
    return parse.matching(node, r"(?!auto-ai$|ai-)[a-z0-9][\w.-]{0,49}", "a name that can be a new label")[0].lower()


def _providers(node: Node) -> dict[str, ProviderConfig]:
    found = {}
    for key, value in parse.pairs(node):
        name = _provider_name(key)
        if name in ProviderConfig.names() and value.id != "mapping":
            raise parse.located(key, f"'{name}' belongs under a provider's name, as in `claude: {{{name}: ...}}`")
        found[name] = ProviderConfig.parse(value)
        if name not in BUILT_IN_PROVIDERS and not found[name].command:
            raise parse.located(key, f"'{name}' is not claude, codex or cursor; correct it, or give it a `command`")
    return found


def _repo_providers(node: Node) -> dict[str, ModelConfig]:
    found = {}
    for key, value in parse.pairs(node):
        name = parse.lower_text(key)
        if name not in BUILT_IN_PROVIDERS:
            example = "as in `claude: {model: opus}`"
            raise parse.located(key, f"a repository's `providers` holds claude, codex or cursor, {example}")
        found[name] = ModelConfig.parse(value)
    return found


def _label(node: Node) -> str:
    if node.id == "mapping":
        raise ValueError('put a label with a colon in quotes, as in "priority: high"')
    return parse.lower_text(node)


def _priority(node: Node) -> list[list[str]]:
    """Labels, highest first. A list within the list holds equals."""
    if node.id == "sequence":
        steps = parse.list_of(parse.list_of(_label))(node)
    else:
        steps = [[name] for name in parse.names_of(_label)(node)]
    names = [name for step in steps for name in step]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is given twice; keep one")
    return steps


def _bare_word(node: Node) -> str:
    """A value in lower case, or "" if it is quoted. Quotes make `true` and `false` the shell's commands."""
    return "" if node.id != "scalar" or node.style else parse.text(node).lower()


def _verify(node: Node) -> str | Literal[False]:
    if _bare_word(node) in ("true", "yes", "on"):
        raise ValueError(
            "give the command that checks the work, as in `verify: npm test`; "
            "leave `verify` out to have the agent name one, or say `verify: false` for no check"
        )
    return False if _bare_word(node) in ("false", "no", "off") else parse.shell_command(node)


def _services(node: Node) -> str:
    if node.id != "scalar" or _bare_word(node) in ("true", "yes", "on"):
        raise ValueError("give one shell command that starts them in the background, as in `services: bin/start-db`")
    return "" if _bare_word(node) in ("false", "no", "off") else parse.shell_command(node)


def _setup(node: Node) -> str:
    if _bare_word(node) in ("true", "yes", "on"):
        raise ValueError("give a command such as `npm ci`, or leave `setup` out to have one detected")
    return "" if _bare_word(node) in ("false", "no", "off") else parse.shell_command(node)


def _repository_path(node: Node) -> str:
    path = parse.text(node).removeprefix("./").strip("/")
    if path.lower() in ("", "true", "false") or ".." in path.split("/"):
        raise ValueError("expected the files in the repository that `setup` reads, such as [package-lock.json]")
    return path


class RepoSettings(Section):
    """What a repository may override."""

    trusted = setting(names_of(parse.login), [])
    trust_writers = setting(parse.boolean, False)
    lease = setting(parse.duration, 900.0)
    lease_prefix = setting(_lease_prefix, "refs/ghb/claims")
    reclaim = setting(parse.boolean, True)
    timeout = setting(parse.duration, 7200.0)
    stall = setting(parse.duration, 1200.0)
    attempts = setting(parse.positive, 3)
    continuations = setting(parse.count, 10)
    prompt = setting(parse.template, "")
    setup: str | None = setting(_setup, None)  # None has it detected, and the empty command turns it off.
    setup_cache = setting(names_of(_repository_path), [])
    services = setting(_services, "")
    verify: str | Literal[False] = setting(_verify, "")  # If it is empty, the agent names the check.
    verify_rounds = setting(parse.count, 2)
    follow_up = setting(names_of(choice("ci", "reviews", "conflicts")), [])
    follow_up_rounds = setting(parse.count, 3)
    hours: tuple[int, int] | None = setting(parse.hours, None)
    max_open_prs: int | None = setting(parse.positive, None)
    priority: list[list[str]] | None = setting(_priority, None)  # None stands for the usual labels.
    env = setting(names_of(_variable), [])
    sandbox = setting(SandboxConfig.parse, SandboxConfig())
    recommend = setting(RecommendConfig.parse, RecommendConfig())


class RepoEntry(RepoSettings):
    name = setting(parse.repo, "")
    providers = setting(_repo_providers, {})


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
    repos = setting(names_of(_repo_entry), [])
    token_file: Path | None = setting(_token_file, None)
    jobs = setting(parse.positive, 4)
    providers = setting(_providers, {})
    limit_backoff = setting(parse.duration, 3600.0)
    min_free_space = setting(parse.size, 1024**3)
    notify = setting(parse.shell_command, "")
    notifications = setting(NotificationsConfig.parse, NotificationsConfig())

    def for_repo(self, repo: str) -> "Config":
        for entry in self.repos:
            if entry.name.lower() == repo.lower():
                merged = self.overlaid(entry)
                merged.providers = dict(self.providers)
                for name, chosen in entry.providers.items():
                    merged.providers[name] = self.providers.get(name, ProviderConfig()).overlaid(chosen)
                return merged
        return self

    def provider(self, name: str) -> ProviderConfig:
        from_flags = ProviderConfig()
        vars(from_flags).update(overrides("max_turns", "model", "effort"))
        return self.providers.get(name, ProviderConfig()).overlaid(from_flags)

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
        typed = flags or os.environ.get("GH_REPO", "").split()
        if typed:
            try:
                names = [hosts.repo_name(name) for name in typed]
            except ValueError as error:
                raise UsageError(f"--repo or GH_REPO: {error}") from None
        elif self.repos:
            names = [entry.name for entry in self.repos]
        else:
            names = [hosts.origin_repo(paths.config_file())]
        return list({name.lower(): name for name in names}.values())


_PLACES: dict[type[Section], str] = {
    Config: "at the top level",
    RepoEntry: "in an entry of `repos`",
    ProviderConfig: "under a provider's name in the top-level `providers`",
    SandboxConfig: "under `sandbox`",
    RecommendConfig: "under `recommend`",
    NotificationsConfig: "under `notifications`",
    TaskPrompts: "under `prompts` in `notifications`",
}


def places_of(key: str) -> list[str]:
    """Where in the file a key may stand, in words."""
    if key in BUILT_IN_PROVIDERS:
        return ["under `providers`, at the top level"]
    return [place for section, place in _PLACES.items() if key in section.names()]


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
    """The values that the environment gives for these keys of OVERRIDES, by the name of their setting."""
    found = {}
    for key in keys:
        variable = f"GHB_{key.upper()}"
        if not os.environ.get(variable):
            continue
        parse_value, _ = OVERRIDES[key]
        setting_name = key.removesuffix("_minutes")
        try:
            found[setting_name] = parse_value(os.environ[variable])
        except ValueError as error:
            flag = "--" + key.replace("_", "-")
            raise UsageError(f"{flag} or {variable}: {error}") from None
    return found
