"""Pick the secrets out of variables and settings files, and leave their paths, model names and plain words."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

SHORTEST = 8
LONGEST = 8192
MAX_FILE_BYTES = 50_000_000

_SECRET_NAME = (
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie|secret_key_base"
    r"|(?:api|access|secret|private|license|master|signing|encryption)[_-]?key|(?-i:_KEY|_PWD)"
    r"|(?:^|[_.:-])(?:pass|pat|auth))(?:_?\d+)?$"
)
_PUBLIC_NAME = r"(?i)public|publishable|(?:^|[_-])anon[_-]|(?:[_-]id|(?-i:Id|ID))$"
# The settings that are handed to another program. A random value in them is a secret under any name.
_HANDED_ON = ("env", "headers", "http_headers", "args", "url")
_ORDINARY = (
    r"[A-Za-z][a-z]{0,11}|(?i:password|testpass(word)?|changeme)\d*"  # A word, such as a test database's password.
    r"|[A-Z]+(_[A-Z0-9]+)+|\d{1,11}|[\d.]+\.\d+"  # A variable's name, a number or a version.
    r"|\$[A-Za-z_]+|%\w+%|<.*>|.*(\$[{(]|\{\{|\{env:).*"  # A reference to a value that is kept elsewhere.
    r"|pk_(live|test)_\w+"  # A key that Stripe means to be public.
    r"|(~|\.\.?|\$\w+)/.*|(/[a-z_.][\w.@-]*)+/?|[\w./-]+\.(json|pem|key|txt|p12|ya?ml|toml)|\w+://.*"  # A path or URL.
    r"|(?i:.*(your[_-]|placeholder|redacted|change[_-]?me|not[_-]needed|x{6}|\*{3}).*)"
)
_URL_PASSWORD = r"://[^\s/:@]*:([^\s/@]+)@"
_ASSIGNMENT = r"""([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?=("[^"\n]*"|'[^'\n]*'|(?:Bearer |Basic )?[^\s"']{1,8192}))"""
_QUERY_FIELD = r"[?&;]([\w-]+)=([^\s&;#\"']+)"


def is_ordinary(value: str) -> bool:
    """Whether code could well hold this value for a reason of its own."""
    return len(value) < SHORTEST or bool(re.fullmatch(_ORDINARY, value))


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name))


def looks_random(value: str) -> bool:
    """Whether the value has a long run in which letters and digits keep changing places, as no name does."""
    runs = re.findall(r"[A-Za-z0-9]{16,}", value)
    return any(len(re.findall(r"\d+|[A-Z]?[a-z]{3,}|[a-z]+|[A-Z]+", run)) > len(run) / 3 for run in runs)


def in_file(path: Path) -> set[str]:
    """A file that is missing or unreadable shows the agent nothing either."""
    try:
        if not path.is_file():
            return set()
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES).decode(errors="replace")
    except OSError:
        return set()
    with suppress(ValueError, RecursionError):
        return set(in_value(_parse(path, text)))
    return set(in_text(text))


def _parse(path: Path, text: str) -> object:
    if path.suffix == ".toml":
        import tomllib  # This takes 5 ms, which only the start of an agent needs to spend.

        return tomllib.loads(text)
    return json.loads(text)


def in_value(value: object, name: str = "", *, handed_on: bool = False) -> Iterator[str]:
    """The secrets in parsed settings, at any depth."""
    handed_on = handed_on or name in _HANDED_ON
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from in_value(inner, key, handed_on=handed_on)
    elif isinstance(value, list):
        for before, inner in pairwise(["", *value]):
            is_flag = isinstance(before, str) and before.startswith("-")
            yield from in_value(inner, before if is_flag else name, handed_on=handed_on)
    elif isinstance(value, str) and SHORTEST <= len(value) <= LONGEST:
        yield from _named(name, value)
        yield from in_text(value)
        if handed_on and not re.search(_PUBLIC_NAME, name):
            yield from _random_words(value)


def _named(name: str, value: str) -> Iterator[str]:
    """The value, if its name marks it as a secret. Many things are called a key, so that one must also look random."""
    is_marked = _is_secret_name(name)
    if not (is_marked or name.lower().endswith("key")) or re.search(_PUBLIC_NAME, name):
        return
    value = re.sub(r"(?i)^(?:bearer|basic|token) +", "", value.strip())
    if len(value) > LONGEST or is_ordinary(value):
        return
    if not is_marked:
        yield from _random_words(value)
    elif " " not in value or "pass" in name.lower():
        yield value


def _random_words(value: str) -> Iterator[str]:
    """The value itself, or the parts of a URL, if random. A hash that pins a commit or an image is no secret."""
    is_url = re.match(r"https?://", value)
    for word in re.split(r"[/?&=:@#]", value) if is_url else [value]:
        is_one_word = re.fullmatch(r"[\w+/.-]+=*", word) and not re.fullmatch(r"[0-9a-f]{40}", word)
        if is_one_word and looks_random(word) and not is_ordinary(word):
            yield word


def in_text(text: str) -> Iterator[str]:
    """The secrets in dotenv, ini, YAML and .npmrc lines, and in URLs, headers and command lines."""
    if "=" not in text and ":" not in text:
        return
    for password in re.findall(_URL_PASSWORD, text):
        yield from _named("password", password)
        yield from _named("password", unquote(password))
    for name, value in re.findall(_QUERY_FIELD, text) + re.findall(rf"(?<![\w.?&;-]){_ASSIGNMENT}", text):
        yield from _named(name, value.strip("\"'"))
