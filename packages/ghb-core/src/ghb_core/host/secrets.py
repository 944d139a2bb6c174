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
from ghb_core.host import secret_settings

MAX_REMEMBERED = 500
_LOGIN_FILES = (".credentials.json", "auth.json")
# Each starts with fixed text, which lets the search skip through a large file.
_FORMATS = {
    "a GitHub token": (rb"gh[pousr]_[A-Za-z0-9]{36}\b", rb"github_pat_\w{82}\b"),
    "an Anthropic key": (rb"sk-ant-[a-z]{3,5}\d\d-[\w-]{40,}",),
    "an OpenAI key": (rb"sk-(?:(?:proj|svcacct|admin)-[\w-]{60,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})",),
    "an AWS key": (rb"A[KS]IA[A-Z0-9]{16}\b",),
    "a Google key": (rb"AIza[\w-]{35}(?![\w-])",),
    "a Slack token": (rb"xox[abpr]-\d{8,}-[\w-]{20,}",),
    "a Stripe key": (rb"k_live_[A-Za-z0-9]{24,}",),
    "a GitLab token": (rb"glpat-[\w-]{20,}",),
    "an npm token": (rb"npm_[A-Za-z0-9]{36}\b",),
    "a PyPI token": (rb"pypi-AgEIcHlwaS5vcmc[\w-]{50,}",),
    "a private key": (
        rb"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+(?:[\w-]+: [^\n\\]{0,200}(?:\s|\\n)+){0,9}"
        rb"[A-Za-z0-9+/]{60}[A-Za-z0-9+/=\s\\]*",
    ),
}
_PLACEHOLDER = rb"(?i)example|dummy|fake|sample|placeholder|redacted|your_?(?:key|token)|x{6}|0{8}|abcdefgh|12345678"


class Secrets:
    def __init__(self, config: Config) -> None:
        own = {value for value in _own_credentials(config) if not secret_settings.is_ordinary(value)}
        encoded = {
            b64encode(each.encode()).rstrip(b"=") for value in own for each in (value, f"x-access-token:{value}")
        }
        self.own = sorted({value.encode(errors="replace") for value in own} | encoded, key=len, reverse=True)

    def find(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        """Each secret's kind, and its text."""
        yield from (("one of this machine's credentials", value) for value in self.own if value in data)
        for kind, patterns in _FORMATS.items():
            for found in (match for pattern in patterns for match in re.finditer(pattern, data)):
                # A long run of letters and digits before it means that it is part of some encoded data.
                embedded = re.fullmatch(rb"[A-Za-z0-9+]{4}", data[max(0, found.start() - 4) : found.start()])
                if not embedded and not re.search(_PLACEHOLDER, found[0][:100]) and len(set(found[0])) > 9:
                    yield kind, found[0]

    def redact(self, text: str) -> str:
        data = text.encode(errors="replace")
        for _, secret in list(self.find(data)):
            data = data.replace(secret, b"[redacted]")
        return data.decode(errors="replace")


def remember_exposed(config: Config, env: Mapping[str, str], files: Iterable[Path]) -> None:
    """Record the secrets in what an agent is about to see, so that they stay known after a login has renewed."""
    found = set(secret_settings.in_value(dict(env), "env")).union(*map(secret_settings.in_file, files))
    # GitHub's tokens are recognised without a record, and ghb never writes one down.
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


def without_github_tokens(config: Config, text: str) -> str:
    """Any GitHub token, such as an MCP server's, would let an agent act as the owner."""
    own = [re.escape(token) for token in _configured_tokens(config) if len(token) >= secret_settings.SHORTEST]
    return re.sub("|".join([*own, *map(bytes.decode, _FORMATS["a GitHub token"])]), "redacted", text)


def _own_credentials(config: Config) -> Iterator[str]:
    passed = list(config.env)
    for provider in (providers.get(config, name) for name in config.provider_names()):
        passed += [*provider.login_variables, *provider.api_variables]
        for path in (directory / name for directory in provider.directories() for name in _LOGIN_FILES):
            yield from secret_settings.in_file(path)
    yield from secret_settings.in_value({name: os.environ.get(name) for name in passed})
    yield from _remembered()
    with suppress(UsageError):
        yield hosts.token(config.token_file)
    yield from _configured_tokens(config)


def _configured_tokens(config: Config) -> Iterator[str]:
    yield from (os.environ.get(name, "").strip() for name in hosts.TOKEN_VARIABLES)
    for path in config.token_files():
        with suppress(UsageError):
            yield hosts.read_token(path)
