"""Recognise this host's own credentials, and keys in well-known formats."""

import os
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress

from ghb_core.agents import providers
from ghb_core.base import files, hosts
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import Config

SHORTEST = 8
_SECRET_NAME = r"(?i)(?:token|secret|password|passwd|key)$"
_WORD = r"[A-Za-z][a-z]{0,11}|(?i:password|testpass(word)?|changeme)\d*"  # A test database's, which code may hold too.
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
        own = {value for value in _own_credentials(config) if len(value) >= SHORTEST and not re.fullmatch(_WORD, value)}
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


def without_github_tokens(config: Config, text: str) -> str:
    """Any GitHub token, such as an MCP server's, would let an agent act as the owner."""
    own = [re.escape(token) for token in _configured_tokens(config) if len(token) >= SHORTEST]
    return re.sub("|".join([*own, *map(bytes.decode, _FORMATS["a GitHub token"])]), "redacted", text)


def _own_credentials(config: Config) -> Iterator[str]:
    passed = list(config.env)
    for provider in (providers.get(config, name) for name in config.provider_names()):
        passed += [*provider.login_variables, *provider.api_variables]
        for path in (directory / name for directory in provider.directories() for name in _LOGIN_FILES):
            yield from _values(files.read_json(path))
    yield from (os.environ.get(name, "").strip() for name in passed if re.search(_SECRET_NAME, name))
    with suppress(UsageError):
        yield hosts.token(config.token_file)
    yield from _configured_tokens(config)


def _configured_tokens(config: Config) -> Iterator[str]:
    yield from (os.environ.get(name, "").strip() for name in hosts.TOKEN_VARIABLES)
    for path in config.token_files():
        with suppress(UsageError):
            yield hosts.read_token(path)


def _values(data: dict[str, object]) -> Iterator[str]:
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _values(value)
        elif isinstance(value, str) and re.search(_SECRET_NAME, name):
            yield value
