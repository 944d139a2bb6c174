"""The agent's turns: start or resume its CLI, read what it says, and total what it used."""

import re
import sys
from pathlib import Path
from typing import TypeVar

from ghb_core import Json
from ghb_core.agents.interface import Job, Provider, Reading
from ghb_core.base import files, log, times
from ghb_core.base.text import one_line

from .home import agent_home, own_directory
from .stages import StageLabel
from .supervisor import Cut, Supervisor

Amount = TypeVar("Amount", int, float)
LINGER = 10  # Seconds that a CLI may stay after its end event.
_FILES = {"prompt": "txt", "transcript": "jsonl", "stderr": "log", "summary": "md", "failure": "txt"}
_RESUMED = (
    "You were interrupted. Check `git log` and `git status`, then carry on. Here is the task as it stands now.\n\n"
)
_OUTCOME = r"(?i)(?:^|\n)[\s*_`>-]*ghb-outcome:[\s*_`]*(complete|need-attention)[\s*_`.]*\Z"


class Conversation:
    def __init__(self, supervisor: Supervisor, provider: Provider, item: Json, directory: Path) -> None:
        self.supervisor, self.provider, self.item, self.directory = supervisor, provider, item, directory
        self.workspace, self.config = supervisor.workspace, supervisor.config
        self.readings: list[Reading] = []
        self.stage = StageLabel(supervisor.claim, item)
        self.tokens = {"input": 0, "cached": 0, "output": 0}
        self.cost: float | None = None

    def _session(self) -> Json:
        return dict((self.workspace.facts.get("sessions") or {}).get(self.provider.name, {}))

    def _remember(self, session: Json) -> None:
        self.workspace.note(sessions=(self.workspace.facts.get("sessions") or {}) | {self.provider.name: session})

    def say(self, whole: str, addition: str | None = None) -> Json:
        """Give the agent the task, or in a conversation that has it already, just the `addition`."""
        if resume := self._session().get("id"):
            result = self._turn(addition or _RESUMED + whole, resume)
            if result["status"] != "failed" or self.readings[-1].session or self.readings[-1].would_bill:
                return result
            self._remember({})  # The CLI no longer has that conversation.
        return self._turn(whole + (f"\n{addition}" if addition else ""), None)

    def _turn(self, prompt: str, resume: str | None) -> Json:
        reading, provider = Reading(), self.provider
        self.readings.append(reading)
        turn = len(self.readings)
        paths = {name: self.directory / f"{name}-{turn}.{kind}" for name, kind in _FILES.items()}
        files.write_text(paths["prompt"], provider.stdin(prompt))
        context = self.workspace.directory / "context"
        facts = self.workspace.facts
        job = Job(self.workspace.path, context, resume, facts["foreign"], facts.get("read_only", False))
        argv = [*(provider.program() or []), *provider.arguments(job)]
        provider.check_login(reading)
        if reading.would_bill:
            return {"status": "failed", "exit": None, "outcome": None, "reason": reading.error}
        with agent_home(self.workspace, provider, context) as mounts:
            ended = self.supervisor.run(
                argv,
                paths["transcript"],
                env=provider.environment(self.config.env),
                mounts=mounts,
                stdin=paths["prompt"],
                stderr=paths["stderr"],
                on_line=lambda line: self._hear(line, reading),
                check=lambda silence: self._check(reading, silence),
            )
        self.stage.settle()
        paths["stderr"].touch()
        # An agent that had finished is not undone by how its process then ended.
        cut = None if reading.succeeded and ended.cut and not reading.would_bill else ended.cut
        exit_code = 0 if reading.succeeded and ended.cut else ended.exit_code
        provider.finish(reading, exit_code, files.tail(paths["stderr"]))
        if directory := own_directory(self.workspace, provider):
            provider.read_own_files(directory, reading)
        status = _status(reading, cut)
        outcome = re.search(_OUTCOME, reading.summary[-200:])
        files.write_text(paths["summary"], reading.summary)
        files.write_text(paths["failure"], "" if status == "success" else reading.error)
        self._count(reading, self._session() if resume else {})
        return {
            "status": status,
            "exit": exit_code,
            "outcome": outcome[1].lower() if outcome and status == "success" else None,
            **({"reason": cut.reason} if cut else {}),
            **{name: str(path) for name, path in paths.items()},
        }

    def _hear(self, line: bytes, reading: Reading) -> None:
        known = reading.session
        for kind, text in self.provider.read_line(line, reading):
            if kind == "text":
                self.stage.hear(text)
            if sys.stderr.isatty():
                log.progress(f"#{self.item['number']} {'$ ' if kind == 'tool' else ''}{one_line(text, 160)}")
        if reading.session and reading.session != known:  # Kept at once, so that even a crash can be resumed.
            self._remember(self._session() | {"id": reading.session})

    def _check(self, reading: Reading, silence: float) -> Cut | None:
        if reading.would_bill:
            return Cut("failed", reading.error)
        if reading.succeeded is not None and silence > LINGER:
            return Cut("failed", "the CLI did not exit")
        if silence > self.config.stall and self.provider.shows_tools and not reading.tools:
            return Cut("stalled", f"it was silent for the whole `stall` of {times.spoken(self.config.stall)}")
        return None

    def _count(self, reading: Reading, before: Json) -> None:
        """A resumed CLI reports its cost, and maybe its tokens, for the whole conversation."""
        counted = before.get("tokens", {}) if self.provider.counts_whole_conversation else {}
        for key, amount in reading.tokens.items():
            self.tokens[key] += _since(amount, counted.get(key))
        if reading.cost is not None:
            self.cost = round((self.cost or 0) + _since(reading.cost, before.get("cost")), 6)
        if reading.session and (reading.cost or any(reading.tokens.values())):
            self._remember({"id": reading.session, "cost": reading.cost, "tokens": reading.tokens})

    def totals(self) -> Json:
        windows = {name: window for reading in self.readings for name, window in reading.windows.items()}
        return {"tokens": self.tokens, "cost": self.cost} | ({"windows": windows} if windows else {})


def _since(total: Amount, earlier: Amount | None) -> Amount:
    return total - earlier if earlier and earlier <= total else total


def _status(reading: Reading, cut: Cut | None) -> str:
    if cut or reading.would_bill:
        return cut.status if cut else "failed"
    return "success" if reading.succeeded else "max-turns" if reading.out_of_turns else "failed"
