"""Each agent CLI: found, logged in, and who pays. No model is asked."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ghb_core.agents import pauses, providers
from ghb_core.agents.interface import Provider, Reading
from ghb_core.base.command import Done, run_command
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import toolchains
from ghb_core.host.secrets import Secrets
from ghb_core.model.pause import PauseKind

from .findings import FAIL, NOT_INSTALLED, NOTE, OK, WARN, Finding, failure

LOGIN_CHECK_SECONDS = 30


def check(config: Config) -> Iterator[Finding]:
    try:
        installed = providers.installed(config)
    except GhbError as error:
        yield failure("agent", error, code=NOT_INSTALLED)
        return
    for name in config.provider_names():
        provider = providers.get(config, name)
        if provider.name in installed:
            yield _examined(config, provider)
        elif provider.config.command:
            yield failure("agent", provider.missing(), provider.name, code=NOT_INSTALLED)
        else:
            yield Finding(NOTE, "agent", "not installed", provider.name, code=NOT_INSTALLED)


def _examined(config: Config, provider: Provider) -> Finding:
    name = provider.name
    program = provider.program() or []
    if not provider.login_check:
        return Finding(OK, "agent", f"{program[0]}; its login and who pays are not checked", name)
    done = _run_login_check(config, provider, [*program, *provider.login_check])
    said = done.out + done.err
    if "not logged in" in said.lower() or _status(done).get("loggedIn") is False:
        if provider.config.billing == "api" and _paid_variables(provider):  # Codex's check overlooks its key.
            return Finding(OK, "agent", f"{program[0]} has no login; {_payer(provider, None)}", name)
        return Finding(FAIL, "agent", f"it is not logged in; {provider.login_hint}", name)
    if not done.ok:
        cause = one_line(Secrets(config).redact(said), 300)
        command = " ".join([program[0], *provider.login_check])
        return Finding(FAIL, "agent", f"`{command}` failed ({cause or 'no message'}); try it by hand", name)
    reading = Reading()
    key = _key_source(done) or provider.paid_login()
    provider.check_login(reading, key)
    if reading.would_bill:
        return Finding(FAIL, "agent", reading.error, name)
    # Look for a refused run. The login check asks no server, so it cannot tell that a stored login has died.
    state = pauses.state_of(name)
    if state.kind == PauseKind.AUTH:
        remedy = f"{provider.login_hint}, then `ghb-limit --clear {name}`"
        return Finding(FAIL, "agent", f"its last run's login was refused ({state.reason}); {remedy}", name)
    if pause := pauses.active(config).get(name):
        return Finding(WARN, "agent", f"{pause.refusal().sentence}; wait, or `ghb-limit --clear {name}`", name)
    return Finding(OK, "agent", f"{program[0]} is logged in; {_payer(provider, key)}", name)


def _run_login_check(config: Config, provider: Provider, command: list[str]) -> Done:
    """Run it with the variables that a run gets, in an empty directory so that it loads no checkout's settings."""
    env = {name: os.environ[name] for name in toolchains.VARIABLES if name in os.environ}
    with tempfile.TemporaryDirectory() as empty:
        try:
            return run_command(command, env | provider.environment(), cwd=Path(empty), timeout=LOGIN_CHECK_SECONDS)
        except (GhbError, OSError) as error:
            return Done(False, "", str(error))


def _status(done: Done) -> dict[str, object]:
    """The login check's answer if it is JSON, as Claude's is."""
    with suppress(ValueError, TypeError):
        return dict(json.loads(done.out))
    return {}


def _key_source(done: Done) -> str | None:
    source = _status(done).get("apiKeySource")
    return str(source) if source and source != "none" else None


def _paid_variables(provider: Provider) -> list[str]:
    return [name for name, value in os.environ.items() if value and name.startswith(provider.api_variables)]


def _payer(provider: Provider, key: str | None) -> str:
    paid = _paid_variables(provider)
    if provider.config.billing == "api" and (key or paid):
        return f"you pay for each token, through {key or ', '.join(paid)}"
    withheld = f" ({', '.join(paid)} is kept from it)" if paid else ""
    overage = ", then paid overage" if provider.config.allow_overage else ""
    return f"your subscription pays{overage}{withheld}"
