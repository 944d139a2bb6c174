"""Recognise secrets by their form alone."""

import re
from binascii import a2b_base64
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from ghb_core.host.secret_settings import is_ordinary, looks_random


class Kind(StrEnum):
    """A kind of secret. Its value is what a message calls it."""

    OWN = "one of this machine's credentials"
    GITHUB = "a GitHub token"
    MODEL = "a model provider's key"
    CLOUD = "a cloud account's key"
    REGISTRY = "a package registry's token"
    SERVICE = "an online service's key"
    PRIVATE_KEY = "a private key"
    PASSWORD = "a password or key"


class Secret(NamedTuple):
    kind: Kind
    text: bytes


GITHUB_TOKENS = (rb"gh[pousr]_[A-Za-z0-9]{36}\b", rb"github_pat_\w{82}\b")
_AWS_SECRET = rb"""["']?\s{0,9}[=:]\s{0,9}["']?([A-Za-z0-9+/]{40})(?![\w+/])"""
_LINE_BREAK = rb"""(?:[\s"',+]|\\[nr])++"""  # In a file of its own, or between the strings of a program.
# Each starts with fixed text, which lets the search skip through a large file. A group marks the secret part.
_FORMATS = {
    Kind.GITHUB: GITHUB_TOKENS,
    Kind.MODEL: (
        rb"sk-ant-[a-z]{3,5}\d\d-[\w-]{40,}",
        rb"sk-(?:(?:proj|svcacct|admin)-[\w-]{60,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}|or-v1-[0-9a-f]{64})",
        rb"gsk_[A-Za-z0-9]{52}\b",  # Groq
        rb"xai-[A-Za-z0-9]{80}\b",
        rb"hf_[A-Za-z]{34}\b",  # Hugging Face
    ),
    Kind.CLOUD: (
        rb"AKIA[A-Z0-9]{16}\b",
        rb"ASIA(?=[A-Z0-9]{0,15}[2-7])[A-Z0-9]{16}\b",  # A digit of base 32 tells AWS's key from a word.
        rb"SECRET_(?:ACCESS_)?KEY" + _AWS_SECRET,
        rb"secret_access_key" + _AWS_SECRET,
        rb"ecretAccessKey" + _AWS_SECRET,
        rb"AIza[\w-]{35}(?![\w-])",  # Google
        rb"GOCSPX-[\w-]{28}(?![\w-])",
        rb"AccountKey=(?!Eby8vdM02xNO|C2y6yDjf5/R)([A-Za-z0-9+/]{86}==)",  # Azure, but not its emulators' public keys.
        rb"do[opr]_v1_[0-9a-f]{64}\b",  # DigitalOcean
    ),
    Kind.REGISTRY: (
        rb"npm_[A-Za-z0-9]{36}\b",
        rb"pypi-AgEIcHlwaS5vcmc[\w-]{50,}",
        rb"rubygems_[0-9a-f]{48}\b",
        rb"dckr_pat_[\w-]{27,}",
    ),
    Kind.SERVICE: (
        rb"xox[abpr]-\d{8,}-[\w-]{20,}",  # Slack
        rb"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/([A-Za-z0-9]{24})\b",
        rb"sk_live_[A-Za-z0-9]{24,}",  # Stripe. Its pk_live_ keys are public.
        rb"rk_live_[A-Za-z0-9]{24,}",
        rb"glpat-[\w-]{20,}",  # GitLab
        rb"SG\.[\w-]{22}\.[\w-]{43}(?![\w-])",  # SendGrid
        rb"shp(?:at|ca|pa|ss)_[0-9a-f]{32}\b",  # Shopify
        rb"lin_api_[A-Za-z0-9]{40}\b",  # Linear
        rb"ATATT3[\w=-]{180,}",  # Atlassian
        rb"hvs\.[\w-]{90,}",  # Vault
    ),
    Kind.PRIVATE_KEY: (
        rb"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----%b(?:[\w-]+: [^\n\\]{0,200}%b){0,9}[A-Za-z0-9+/]{60}"
        rb"""(?:[A-Za-z0-9+/=\s\\"',]{0,20000}+(?=-----END)|[A-Za-z0-9+/=\s\\]*)""" % (_LINE_BREAK, _LINE_BREAK),
        rb"AGE-SECRET-KEY-1[A-Z0-9]{58}\b",
    ),
}
# These say only where a secret would stand, so the value there must also look random.
_PASSWORD_PLACES = (
    rb"://[\w.%-]{0,64}:([\w.%+=!*~-]{16,200})@(?!localhost|127\.|[\w.-]*example)",
    *(rb"""%b=["']?([\w+/.=-]{16,})""" % name for name in (b"PASSWORD", b"SECRET", b"API_KEY", b"_authToken")),
)
_PLACEHOLDER = rb"(?i)example|dummy|fake|sample|placeholder|redacted|your_?(?:key|token)|x{6}|0{8}|abcdefgh|12345678"
_BASE64 = rb"(?<![\w+/-])[\w+/-]{24,}+(?:(?:\r?\n|\\n) *[\w+/-]++)*+={0,2}"


def find(data: bytes) -> Iterator[Secret]:
    for kind, patterns in _FORMATS.items():
        for found in (match for pattern in patterns for match in re.finditer(pattern, data)):
            text = found[found.lastindex or 0]
            # A long run of letters and digits before it means that it is part of some encoded data.
            embedded = re.fullmatch(rb"[A-Za-z0-9+]{4}", data[max(0, found.start() - 4) : found.start()])
            if not embedded and not _is_placeholder(text):
                yield Secret(kind, text)
    for text in (value for pattern in _PASSWORD_PLACES for value in re.findall(pattern, data)):
        if looks_random(text.decode()) and not is_ordinary(text.decode()) and not _is_placeholder(text):
            yield Secret(Kind.PASSWORD, text)


def _is_placeholder(text: bytes) -> bool:
    return bool(re.search(_PLACEHOLDER, text[:100])) or len(set(text)) < 10


def base64_runs(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each stretch that could be base64, on one line or wrapped, and what it decodes to."""
    for run in re.findall(_BASE64, data):
        digits = run.replace(b"\\n", b"").translate(bytes.maketrans(b"-_", b"+/"), b"\r\n =")
        yield run, a2b_base64(digits + b"A==" if len(digits) % 4 == 1 else digits + b"==")
