"""The sweep's cases: each request of an item's life, with each way to fail, once and for good."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import WORK, World

FAILURES = {
    "502": {"kind": "error", "status": 502},
    "403": {"kind": "error", "status": 403},
    "422": {"kind": "error", "status": 422},
    "hang": {"kind": "delay", "seconds": 3600},
}


def new_item(world):
    return world.add_issue()


def answered_item(world):
    """An item that was parked with a draft pull request, and that its owner has sent back."""
    number = world.add_issue()
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    world.tick()
    world.api("POST", f"issues/{number}/comments", {"body": "The first."})
    world.api("DELETE", f"issues/{number}/labels/ai-need-attention")
    world.agent(WORK | {"write": {"fix-{n}.txt": "fixed\n", "more.txt": "more\n"}})
    return number


LIVES = {"new": new_item, "answered": answered_item}


class Request(NamedTuple):
    method: str
    path: str  # A pattern, with commit ids left open.
    is_git: bool
    earlier: int  # How many requests like it came before.


class Case(NamedTuple):
    life: str
    request: Request
    failure: str
    is_for_good: bool

    def __str__(self):
        method, path, _, earlier = self.request
        name = re.sub(r"[^\w.-]+", "_", path.replace("\\", "")).strip("_")
        return f"{self.life}-{method}-{name}-{earlier}-{self.failure}-{'for_good' if self.is_for_good else 'once'}"

    def inject(self, world):
        method, path, is_git, earlier = self.request
        count = None if self.is_for_good else 1
        world.github.add_fault(
            **FAILURES[self.failure], method=method, path=path, git=is_git, skip=earlier, count=count
        )


def requests_of(life):
    """What an undisturbed tick asks of GitHub."""
    with tempfile.TemporaryDirectory() as root, World(Path(root, "world")) as world:
        LIVES[life](world)
        world.github.reset_log()
        world.tick()
        log = world.github.log()
    seen = Counter()
    for entry in log:
        pattern = re.sub(r"[0-9a-f]{40}", r"\\w+", re.escape(entry["path"]))
        kind = (entry["method"], f"^{pattern}$", entry["git"])
        # A git operation takes two requests or more. The first only says hello.
        if not (entry["git"] and entry["method"] == "GET"):
            yield Request(*kind, earlier=seen[kind])
        seen[kind] += 1


def all_cases():
    """A request that two lives share is failed in the first."""
    life_of = {}
    for life in LIVES:
        for request in requests_of(life):
            life_of.setdefault(request, life)
    return [
        Case(life, request, failure, is_for_good)
        for request, life in sorted(life_of.items())
        for failure in FAILURES
        for is_for_good in (False, True)
    ]
