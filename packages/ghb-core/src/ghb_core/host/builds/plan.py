"""Decide what set-up a commit of the store calls for, and what its result depends on."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import ids
from ghb_core.base.git import SUBMODULE_MODE
from ghb_core.config.schema import Config
from ghb_core.host import toolchains
from ghb_core.host.store import Store
from ghb_core.model import ecosystems
from ghb_core.model.ecosystems import Step
from ghb_core.model.network import Allowance


class Plan(NamedTuple):
    commit: str
    steps: list[Step]
    is_detected: bool
    key: str  # A digest of the commands, the tools and the files that they are known to depend on.
    is_for_one_commit: bool  # It may depend on any other file too.
    is_reusable: bool  # A copy of its files is as good as running it.

    @property
    def command(self) -> str:
        return describe(self.steps)


def describe(steps: list[Step]) -> str:
    return "; ".join(step.command for step in steps)


def steps_for(config: Config, store: Store, commit: str) -> list[Step]:
    if config.setup is not None:
        return [Step(config.setup)] if config.setup else []

    @cache
    def read(path: str) -> str | None:
        done = store.git("cat-file", "blob", f"{commit}:{path}")
        return done.out if done.ok else None

    top = store.git("ls-tree", "-z", "--name-only", commit).checked("list the project's files")
    return ecosystems.detect(top.split("\0")[:-1], read)


def is_missing(step: Step) -> bool:
    return step.tool is not None and not shutil.which(step.tool)


def plan_for(config: Config, store: Store, revision: str) -> Plan | None:
    steps = steps_for(config, store, revision)
    if not steps:
        return None
    commit = store.git("rev-parse", revision).checked("find the commit to set up").strip()
    listed = [pattern for name in config.setup_cache for pattern in (name, f"{name}/*")]
    inputs = _entries(store, commit, [*listed, *(pattern for step in steps for pattern in step.inputs)])
    key = ids.digest(describe(steps), *inputs, *_surroundings(config, steps))
    if config.setup is None:
        uses_sources = store.git("grep", "-qE", ecosystems.USES_SOURCES, commit, "--", ":(glob)**/package.json").ok
        return Plan(commit, steps, is_detected=True, key=key, is_for_one_commit=uses_sources, is_reusable=True)
    # A list that names no file is a slip, and must not keep one copy for ever.
    has_inputs = any(not entry.startswith(SUBMODULE_MODE) for entry in inputs)
    has_outside_effects = bool(config.sandbox.write or Allowance(config.sandbox.hosts).forwarded_ports())
    is_reusable = has_inputs or not has_outside_effects
    return Plan(commit, steps, is_detected=False, key=key, is_for_one_commit=not has_inputs, is_reusable=is_reusable)


def _entries(store: Store, commit: str, patterns: list[str]) -> list[str]:
    """The mode, content and path of each file that a pattern fits, and of each submodule."""
    entries = store.git("ls-tree", "-rz", commit).checked("list the project's files").split("\0")[:-1]
    wanted = ecosystems.matcher(patterns)
    return [entry for entry in entries if entry.startswith(SUBMODULE_MODE) or wanted(entry.partition("\t")[2])]


def _surroundings(config: Config, steps: list[Step]) -> list[str]:
    """What of this machine decides the result. An upgraded Node or Python cannot use what an earlier one built."""
    tools = ["node", "python3", "ruby", *(step.tool for step in steps if step.tool)]
    programs = [Path(found).resolve() for found in map(shutil.which, tools) if found]
    names = [*config.env, *toolchains.PATH_VARIABLES, "PYENV_VERSION", "RUSTUP_TOOLCHAIN"]
    return [
        *(f"{program} {program.stat().st_size}" for program in programs),
        *(f"{name}={os.environ.get(name)}" for name in names),
        *map(str, [Path.home(), *config.sandbox.read, *config.sandbox.hosts]),
    ]
