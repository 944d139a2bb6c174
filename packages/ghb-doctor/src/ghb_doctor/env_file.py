"""The private file that gives cron and systemd what your shell has: PATH, tokens and where things are."""

import os
import shlex
import tempfile
from pathlib import Path

from ghb_core.agents import providers
from ghb_core.base import hosts, paths
from ghb_core.config.schema import Config
from ghb_core.host import toolchains

# These choose the GitHub, the config and the state directory.
PLACES = ("GH_HOST", "GITHUB_API_URL", "GHB_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
_CRONS_OWN = ("HOME", "USER", "LOGNAME", "SHELL", "TERM")
_HEADING = "# Private: ghb's scheduled jobs read this. `ghb-doctor --crontab` updates it, and keeps what you add."


def path() -> Path:
    return paths.config_dir() / "env"


def places() -> dict[str, str]:
    found = {name: os.environ[name] for name in PLACES if os.environ.get(name)}
    if host := hosts.host_in_gh_repo():
        found["GH_HOST"] = host
    return found | ({"GHB_CONFIG": str(paths.config_file().absolute())} if "GHB_CONFIG" in found else {})


def wanted(config: Config, repos: list[str]) -> dict[str, str]:
    extra = [name for repo in repos for name in config.for_repo(repo).env]
    names = [name for name in toolchains.VARIABLES if name not in _CRONS_OWN]
    for provider in (providers.get(config, name) for name in providers.installed(config)):
        names += sorted(provider.environment(extra))
    found = {name: os.environ[name] for name in names if os.environ.get(name)}
    return found | {"PATH": _lasting_path()} | places() | _token(config)


def _lasting_path() -> str:
    """All of it, since agents need your compilers too. Links under /run, as fnm makes them, end with the login."""
    given = [Path(each) for each in os.environ.get("PATH", "").split(os.pathsep)]
    kept = (each.resolve() if each.is_relative_to("/run/user") else each for each in given if each.is_absolute())
    return os.pathsep.join(dict.fromkeys(map(str, kept)))


def _token(config: Config) -> dict[str, str]:
    """gh's token is copied too, since cron often cannot reach its keyring."""
    token = hosts.token(config.token_file)
    if named := [name for name in hosts.TOKEN_VARIABLES if os.environ.get(name, "").strip() == token]:
        return dict.fromkeys(named, token)
    return (
        {} if config.token_file else {"GH_TOKEN" if hosts.is_cloud(hosts.web_host()) else "GH_ENTERPRISE_TOKEN": token}
    )


def write(variables: dict[str, str]) -> None:
    """Other lines stay, apart from old GitHub tokens, which would outrank the present one."""
    target = path().resolve()
    replaced = {*variables, *hosts.TOKEN_VARIABLES}
    kept = [
        statement
        for statement in _statements(target.read_text(errors="surrogateescape") if target.exists() else "")
        if statement != _HEADING and statement.removeprefix("export ").partition("=")[0].strip() not in replaced
    ]
    lines = [_HEADING, *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), *kept]
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, aside = tempfile.mkstemp(dir=target.parent)  # Mode 600 from its first byte.
    with os.fdopen(descriptor, "w", errors="surrogateescape") as file:
        file.write("\n".join(lines) + "\n")
    Path(aside).replace(target)


def _statements(text: str) -> list[str]:
    """The lines, joined where a quoted value spans several."""
    found, pending = [], ""
    for line in text.splitlines():
        pending += line
        try:
            shlex.split(pending, comments=True)
        except ValueError:
            pending += "\n"
        else:
            found.append(pending)
            pending = ""
    return [*found, *pending.splitlines()]
