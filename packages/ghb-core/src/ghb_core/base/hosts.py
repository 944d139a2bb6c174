"""Which GitHub we talk to, how its repositories are named, and its token."""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from ghb_core.base.errors import UsageError

_CLOUD_TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKEN_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
TOKEN_VARIABLES = _CLOUD_TOKEN_VARIABLES + _SERVER_TOKEN_VARIABLES
_REPO = (
    r"(?:(?:[a-z+]+://)?(?:[^@/\s]+@)?(?P<host>[\w.-]+?)(?::\d+/|[:/]))??"
    r"(?P<name>\w[\w-]*/(?!\.+(?:\.git)?/?$)[\w.-]+?)(?:\.git)?/?"
)
_HOST_OWNER_NAME = r"(?:www\.)?(?P<host>\w[\w.-]*(?::\d+)?)/[\w-]+/[\w.-]+/?"
_last_read: dict[Path, str] = {}  # The token in each token file.


def host_in_gh_repo() -> str | None:
    """The host that every repository in GH_REPO names, as HOST/OWNER/NAME. It is where the token will be sent."""
    named = set()
    for repo in os.environ.get("GH_REPO", "").lower().split():
        found = re.fullmatch(_HOST_OWNER_NAME, repo, re.ASCII)
        named.add(found["host"] if found else None)
    return named.pop() if len(named) == 1 else None


def api_url() -> str:
    if given := os.environ.get("GITHUB_API_URL"):
        return given.rstrip("/")
    host = host_in_gh_repo() or os.environ.get("GH_HOST", "").lower() or "github.com"
    if host == "github.localhost":
        return f"http://api.{host}"
    return f"https://api.{host}" if is_cloud(host) else f"https://{host}/api/v3"


def is_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def graphql_url() -> str:
    return api_url().removesuffix("/v3") + "/graphql"


def web_host() -> str:
    return (urlsplit(api_url()).hostname or "").removeprefix("api.")


def web_url() -> str:
    api = urlsplit(api_url())
    return f"{api.scheme}://{api.netloc.removeprefix('api.')}"


def repo_name(typed: str) -> str:
    """OWNER/NAME, from that or from any URL of the repository."""
    found = re.fullmatch(_REPO, typed.strip(), re.ASCII)
    if not found:
        raise ValueError(f"expected OWNER/NAME or a repository's URL, not '{re.sub('//.*@', '//', typed)}'")
    host = (found["host"] or "").lower().removeprefix("www.").removeprefix("ssh.")
    if _is_another_github(host, typed):
        raise ValueError(f"{found['name']} is on {host}, but ghb is talking to {web_host()}; set GH_HOST={host}")
    return found["name"]


def _is_another_github(host: str, typed: str) -> bool:
    if not host or host == web_host() or os.environ.get("GITHUB_API_URL"):
        return False
    # An alias from ~/.ssh/config, as in work:ann/app or github.com-work:ann/app, is taken to lead to our GitHub.
    is_ssh_address = ":" in typed and "://" not in typed
    looks_like_alias = "." not in host or host.startswith(web_host())
    return not (is_ssh_address and looks_like_alias)


def origin_repo(config_file: Path) -> str:
    url = _output("git", "config", "--get", "remote.origin.url")
    try:
        return repo_name(url)
    except ValueError as error:
        cause = f"this clone's origin is unusable ({error})" if url else "no repository is named"
        raise UsageError(
            f"{cause}: run this in a GitHub clone, pass --repo OWNER/NAME, or list `repos` in {config_file}"
        ) from None


def token(token_file: Path | None) -> str:
    """The token as it is now: the file is read each time, since its owner may replace it during a run."""
    names = _token_variables()
    for name in names:
        if os.environ.get(name):
            return _checked(os.environ[name], name)
    if token_file:
        return _latest_token_in(token_file)
    if found := _token_of_gh(web_host()):
        return _checked(found, "`gh auth token`")
    raise UsageError(
        f"no GitHub token: set {names[0]}, set `token_file` in the config, or run `gh auth login` "
        "(cron often cannot reach gh's keyring)"
    )


def _latest_token_in(path: Path) -> str:
    """A file that is being replaced may be missing or empty for a moment. The token read last then stands."""
    try:
        _last_read[path] = read_token(path)
    except UsageError:
        if path not in _last_read:
            raise
    return _last_read[path]


@cache
def _token_of_gh(host: str) -> str:
    return _output("gh", "auth", "token", "--hostname", host)


def _token_variables() -> tuple[str, ...]:
    """Where to look for this GitHub's token. As in gh, github.com's variables never go to a server in GH_HOST."""
    if is_cloud(web_host()):
        return _CLOUD_TOKEN_VARIABLES
    if os.environ.get("GITHUB_API_URL") or web_host() == "github.localhost":
        return _SERVER_TOKEN_VARIABLES + _CLOUD_TOKEN_VARIABLES
    return _SERVER_TOKEN_VARIABLES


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
