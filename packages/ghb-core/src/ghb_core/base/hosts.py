"""Which GitHub we talk to, how its repositories are named, and its token."""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from ghb_core.base.errors import UsageError

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_REPO = (
    r"(?:(?:[a-z+]+://)?(?:[^@/\s]+@)?(?P<host>[\w.-]+?)(?::\d+/|[:/]))??"
    r"(?P<name>\w[\w-]*/(?!\.+(?:\.git)?/?$)[\w.-]+?)(?:\.git)?/?"
)


def api_url() -> str:
    if given := os.environ.get("GITHUB_API_URL"):
        return given.rstrip("/")
    repo_parts = os.environ.get("GH_REPO", "").split("/")
    host = (repo_parts[0] if len(repo_parts) == 3 else os.environ.get("GH_HOST") or "github.com").lower()
    if host == "github.localhost":
        return f"http://api.{host}"
    return f"https://api.{host}" if is_cloud(host) else f"https://{host}/api/v3"


def is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def graphql_url() -> str:
    return api_url().removesuffix("/v3") + "/graphql"


def web_host() -> str:
    return (urlsplit(api_url()).hostname or "").removeprefix("api.")


def repo_name(typed: str) -> str:
    """OWNER/NAME, from that or from any URL of the repository."""
    found = re.fullmatch(_REPO, typed.strip(), re.ASCII)
    if not found:
        raise ValueError(f"expected OWNER/NAME or a repository's URL, not '{re.sub('//.*@', '//', typed)}'")
    host = (found["host"] or "").lower().removeprefix("www.").removeprefix("ssh.")
    is_ssh_alias = "://" not in typed and ":" in typed and ("." not in host or host.startswith(web_host()))
    if host and host != web_host() and not is_ssh_alias and not os.environ.get("GITHUB_API_URL"):
        raise ValueError(f"{found['name']} is on {host}, but ghb is talking to {web_host()}; set GH_HOST={host}")
    return found["name"]


def origin_repo(config_file: Path) -> str:
    url = _output("git", "config", "--get", "remote.origin.url")
    try:
        return repo_name(url)
    except ValueError as error:
        cause = f"this clone's origin is unusable ({error})" if url else "no repository is named"
        raise UsageError(
            f"{cause}: run this in a GitHub clone, pass --repo OWNER/NAME, or list `repos` in {config_file}"
        ) from None


@cache
def token(token_file: Path | None) -> str:
    # As in gh, github.com's variables never go to a server that GH_HOST names.
    names = list(TOKEN_VARIABLES[:2] if is_cloud(web_host()) else TOKEN_VARIABLES[2:])
    if not is_cloud(web_host()) and (os.environ.get("GITHUB_API_URL") or web_host() == "github.localhost"):
        names += TOKEN_VARIABLES[:2]
    if name := next((name for name in names if os.environ.get(name)), None):
        return _checked(os.environ[name], name)
    if token_file:
        return read_token(token_file)
    if found := _output("gh", "auth", "token", "--hostname", web_host()):
        return _checked(found, "`gh auth token`")
    raise UsageError(
        f"no GitHub token: set {names[0]}, set `token_file` in the config, or run `gh auth login` "
        "(cron often cannot reach gh's keyring)"
    )


def read_token(path: Path) -> str:
    try:
        return _checked(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    except OSError as error:
        raise UsageError(f"cannot read the token file {path}: {error.strerror}; put a GitHub token there") from None


def _checked(found: str, source: str) -> str:
    if not re.fullmatch(r"[\w.-]+", found.strip(), re.ASCII):
        raise UsageError(f"{source} does not hold a GitHub token; it should be the token alone, as UTF-8 text")
    return found.strip()


def _output(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.strip()
