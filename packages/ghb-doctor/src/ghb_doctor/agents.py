"""Each agent CLI: found, new enough, logged in, and who pays. No model is asked."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from ghb_core.agents import pauses, providers
from ghb_core.agents.interface import Provider, Reading
from ghb_core.base import paths
from ghb_core.base.command import Done
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import logins
from ghb_core.host.secrets import Secrets
from ghb_core.model.pause import PauseKind

from . import trial
from .findings import FAIL, NOT_INSTALLED, NOTE, OK, WARN, Finding, failure
from .trial import Trial


def check(config: Config, *, dry_run: bool) -> Iterator[Finding]:
    try:
        installed = providers.installed(config)
    except GhbError as error:
        yield failure("agent", error, code=NOT_INSTALLED)
        return
    examined = {name: _findings(config, providers.get(config, name), dry_run=dry_run) for name in installed}
    has_working_one = any(all(each.status != FAIL for each in found) for found in examined.values())
    for name in config.provider_names():
        provider = providers.get(config, name)
        if name in installed and has_working_one and not _is_in_use(config, name):
            yield from map(_excused, examined[name])
        elif name in installed:
            yield from examined[name]
        elif provider.config.command:
            yield failure("agent", provider.missing(), provider.name, code=NOT_INSTALLED)
        else:
            yield Finding(NOTE, "agent", "not installed", provider.name, code=NOT_INSTALLED)


def _is_in_use(config: Config, name: str) -> bool:
    """Whether the config names the provider, or it has been given an item on this host."""
    return name in config.providers or any(paths.SLOTS.path.glob(f"provider-{name}.*"))


def _excused(found: Finding) -> Finding:
    if found.status != FAIL:
        return found
    return found._replace(status=WARN, message=f"not used so far, and not ready: {found.message}")


def _findings(config: Config, provider: Provider, *, dry_run: bool) -> list[Finding]:
    name = provider.name
    if not provider.login_check:
        return [
            Finding(OK, "agent", f"{(provider.program() or [name])[0]}; its login and who pays are not checked", name)
        ]
    try:
        if dry_run and logins.is_due_for_renewal(provider):
            return [Finding(NOTE, "agent", "not tried with --dry-run, since that would renew its login", name)]
        with trial.prepared(config, provider) as cli:
            hooks = [Finding(FAIL if each.is_guard else WARN, "hooks", each.sentence, name) for each in cli.unusable]
            return [_unfit(config, cli) or _examined(config, cli), *hooks]
    except (GhbError, OSError) as error:
        return [Finding(FAIL, "agent", f"it could not be tried ({error}); mend that first", name)]


def _unfit(config: Config, cli: Trial) -> Finding | None:
    """The finding for a CLI that does not start, or is too old."""
    name, done = cli.provider.name, cli.run("--version")
    if not done.ok:
        cause = one_line(Secrets(config).redact(done.out + done.err), 300) or "no message"
        if cli.is_sandboxed:
            remedy = "if it starts by hand, add the directory that it lacks to `sandbox.read`"
            return Finding(FAIL, "agent", f"it does not start in the sandbox ({cause}); {remedy}", name)
        return Finding(FAIL, "agent", f"it does not start ({cause}); try it by hand", name)
    reading = Reading()
    cli.provider.check_version(reading, done.out)
    return Finding(FAIL, "agent", reading.error, name) if reading.must_stop else None


def _examined(config: Config, cli: Trial) -> Finding:
    provider = cli.provider
    name, program = provider.name, provider.program() or []
    done = cli.run(*provider.login_check)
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
    if reading.must_stop:
        return Finding(FAIL, "agent", reading.error, name)
    # Look for a refused run. The login check asks no server, so it cannot tell that a stored login has died.
    state = pauses.state_of(name)
    if state.kind == PauseKind.AUTH:
        remedy = f"{provider.login_hint}, then `ghb-limit --clear {name}`"
        return Finding(FAIL, "agent", f"its last run's login was refused ({state.reason}); {remedy}", name)
    if pause := pauses.active(config).get(name):
        return Finding(WARN, "agent", f"{pause.refusal().sentence}; wait, or `ghb-limit --clear {name}`", name)
    return Finding(OK, "agent", f"{program[0]} is logged in; {_payer(provider, key)}", name)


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
