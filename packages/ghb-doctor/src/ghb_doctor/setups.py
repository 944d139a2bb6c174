"""The set-up that ghb would use for a repository."""

from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.host.builds import plan
from ghb_core.host.store import Store

from .findings import NOTE, OK, WARN, Finding


def check(config: Config, repo: str, *, may_fetch: bool) -> Finding:
    if config.setup is not None:
        return Finding(OK, "setup", f"configured: {config.setup}" if config.setup else "turned off", repo)
    if not may_fetch:
        return Finding(NOTE, "setup", "not detected: it takes a fetch", repo)
    store = Store(repo)
    try:
        store.create()
        listed = store.read_remote("find the default branch of", "ls-remote", "origin", "HEAD").split()
        if listed and not store.git("cat-file", "-e", f"{listed[0]}^{{tree}}").ok:
            store.fetch()
        steps = plan.steps_for(config, store, listed[0]) if listed else []
    except GhbError as error:
        return Finding(WARN, "setup", str(error), repo)
    if not steps:
        return Finding(OK, "setup", "none: it has no lock or project file that ghb knows", repo)
    detected = f"detected: {plan.describe(steps)}"
    if missing := [f"`{step.tool}`" for step in steps if plan.is_missing(step)]:
        return Finding(
            WARN, "setup", f"{detected}. PATH has no {' or '.join(missing)}; install it, or set `setup`", repo
        )
    return Finding(OK, "setup", detected, repo)
