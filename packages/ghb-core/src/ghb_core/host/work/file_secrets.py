"""The secrets in one file, judged by its content and its name."""

import re
from collections.abc import Iterator

from ghb_core.host import secret_settings
from ghb_core.host.secret_formats import Kind, Secret
from ghb_core.host.secrets import Secrets
from ghb_core.host.work.unpacking import parts

_FIXTURE = (
    r"(?i)(^|[/_.-])(tests?|testing|testdata|specs?|fixtures?|examples?|samples?|mocks?|templates?)([/_.-]|$)"
    r"|\.env\.dist$"
)
_USUAL_IN_FIXTURES = (Kind.PRIVATE_KEY, Kind.PASSWORD)
_CREDENTIALS_FILE = (
    r"(^|/)(\.env(\.[\w-]+)*|[\w.-]+\.env|\.envrc|\.npmrc|\.pypirc|\.git-credentials|\.aws/credentials)$"
)
_SOURCE_FILE = r"\.([cm]?[jt]s|py|md)$"
_FOR_DEVELOPMENT = r"(?i)(^|[\W_])(dev|development|local|test|testing|example|insecure|change)([\W_\d]|$)|^encrypted:"


def secrets_in(path: str, data: bytes, secrets: Secrets) -> set[Secret]:
    """A member of an archive is judged by its own name too, so that a packed fixture stays a fixture."""
    counted: set[Secret] = set()
    in_members: set[Secret] = set()
    for part in parts(data):
        name = f"{path}/{part.member}" if part.member else path
        found = {*secrets.find(part.data), *_in_credentials_file(name, part.data)}
        if part.member:
            in_members |= found
        else:
            found -= in_members
        counted |= {each for each in found if not (each.kind in _USUAL_IN_FIXTURES and re.search(_FIXTURE, name))}
    return counted


def _in_credentials_file(name: str, data: bytes) -> Iterator[Secret]:
    """In a file that is made to hold credentials, a secret needs no known form. Its variable's name is enough."""
    if re.search(_CREDENTIALS_FILE, name) and not re.search(_SOURCE_FILE, name):
        for value in secret_settings.in_text(data.decode(errors="replace")):
            if not re.search(_FOR_DEVELOPMENT, value):
                yield Secret(Kind.PASSWORD, value.encode())
