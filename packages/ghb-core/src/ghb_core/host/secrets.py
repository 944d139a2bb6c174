"""Recognise this host's own credentials, and keys in well-known formats."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ghb_core.agents import providers
from ghb_core.base import hosts, paths
from ghb_core.base.errors import UsageError
from ghb_core.base.files import editing, read_json
from ghb_core.config.schema import Config
from ghb_core.host import secret_formats, secret_settings, toolchains
from ghb_core.host.secret_formats import Kind, Secret
from ghb_core.host.secret_settings import is_ordinary

MAX_REMEMBERED = 500
_LOGIN_FILES = (".credentials.json", "auth.json")


class Secrets:
    def __init__(self, config: Config) -> None:
        own = {value.encode(errors="replace") for value in _own_credentials(config) if not is_ordinary(value)}
        # A short secret's base64 is too short to be taken for base64, so it is looked for as it stands.
        self.own = own | {b64encode(value).rstrip(b"=") for value in own if len(value) < 18}

    def find(self, data: bytes) -> Iterator[Secret]:
        yield from (Secret(Kind.OWN, value) for value in self.own if value in data)
        yield from secret_formats.find(data)

    def redact(self, text: str) -> str:
        data = text.encode(errors="replace")
        found = {secret.text for secret in self.find(data)}
        found |= {run for run, decoded in secret_formats.base64_runs(data) if any(self.find(decoded))}
        for secret in sorted(found, key=len, reverse=True):
            data = data.replace(secret, b"[redacted]")
        return data.decode(errors="replace")


def remember_exposed(config: Config, env: Mapping[str, str], files: Iterable[Path]) -> None:
    """Record the secrets in what an agent is about to see, so that they stay known after a login has renewed."""
    found = set(secret_settings.in_value(dict(env), "env")).union(*map(secret_settings.in_file, files))
    # GitHub's tokens and the owner's variables are recognised without a record, so ghb never writes one down.
    found -= set(_passed_variables(config))
    exposed = {value for value in found if without_github_tokens(config, value) == value}
    exposed = set(sorted(exposed)[:MAX_REMEMBERED])
    if exposed.issubset(_remembered()):
        return
    paths.EXPOSED_SECRETS.path.mkdir(mode=0o700, exist_ok=True)
    with editing(_record_file()) as record:
        earlier = [value for value in _remembered() if value not in exposed]
        record["secrets"] = [*earlier, *sorted(exposed)][-MAX_REMEMBERED:]


def _record_file() -> Path:
    return paths.EXPOSED_SECRETS.path / "secrets.json"


def _remembered() -> list[str]:
    """Oldest first."""
    values = read_json(_record_file()).get("secrets")
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def blanked(config: Config, text: str) -> str:
    """A settings file as a sandbox may see it: without GitHub tokens, or the password of the owner's proxy."""
    for name in toolchains.PROXY_VARIABLES:
        login = os.environ.get(name, "").split("://")[-1].rpartition("@")[0]
        user, _, password = login.partition(":")
        if password:
            text = text.replace(f"{login}@", f"{user}:redacted@")
    return without_github_tokens(config, text)


def without_github_tokens(config: Config, text: str) -> str:
    """Any GitHub token, such as an MCP server's, would let an agent act as the owner."""
    own = [re.escape(token) for token in _configured_tokens(config) if len(token) >= secret_settings.SHORTEST]
    return re.sub("|".join([*own, *map(bytes.decode, secret_formats.GITHUB_TOKENS)]), "redacted", text)


def _passed_variables(config: Config) -> Iterable[str]:
    """The secrets in those of the owner's variables that a sandbox may get."""
    passed = list(config.env)
    for provider in (providers.get(config, name) for name in config.provider_names()):
        passed += [*provider.login_variables, *provider.api_variables]
    return secret_settings.in_value({name: os.environ.get(name) for name in passed})


def _own_credentials(config: Config) -> Iterator[str]:
    for provider in (providers.get(config, name) for name in config.provider_names()):
        for path in (directory / name for directory in provider.directories() for name in _LOGIN_FILES):
            yield from secret_settings.in_file(path)
    yield from _passed_variables(config)
    yield from _remembered()
    with suppress(UsageError):
        yield hosts.token(config.token_file)
    yield from _configured_tokens(config)


def _configured_tokens(config: Config) -> Iterator[str]:
    yield from (os.environ.get(name, "").strip() for name in hosts.TOKEN_VARIABLES)
    for path in config.token_files():
        with suppress(UsageError):
            yield hosts.read_token(path)
