"""What ghb needs of an agent CLI: a command line, and a reader for its output."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, ClassVar, NamedTuple

from ghb_core import Json
from ghb_core.agents.settings import Extension
from ghb_core.base.errors import NeedsPersonError, UsageError
from ghb_core.config.schema import ProviderConfig

# Instructions, and the scripts that settings commonly name. Every CLI's allow-list has these.
COMMON_SETTINGS = (
    *("*.md", "*.sh", "*.py", "*.js", "*.mjs", "*.ts"),
    *("agents", "bin", "commands", "docs", "hooks", "rules", "scripts", "skills"),
)
MAX_REPORTS = 20
MAX_NOTICE = 400  # Characters. A longer text is the agent talking.
_REFUSED_ARGUMENT = r"(?im)^error:? (?:unknown (?:option|feature flag)|unexpected argument|unrecognized \w+).*"
MAX_LINE_BYTES = 4_000_000  # A longer line stays in the transcript, but is not read.

# What the reader saw: ("text", the agent's own words) or ("tool", what it ran).
Activity = tuple[str, str]


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    """A saved transcript's lines, in bounded memory."""
    is_start = True
    while line := stream.readline(MAX_LINE_BYTES):
        is_end = line.endswith(b"\n") or len(line) < MAX_LINE_BYTES
        if is_start and is_end:
            yield line
        is_start = is_end


class Job(NamedTuple):
    workspace: Path
    context: Path  # Files that the prompt points to.
    resume: str | None = None
    foreign: bool = False  # The checkout is a stranger's, so its configuration must not load.
    read_only: bool = False  # No shell, no network tool, and no reading outside the checkout.
    is_sandboxed: bool = True
    rules: str = ""  # For a CLI that can keep text apart from the conversation, which it may compact.
    home: Path | None = None  # Where ghb finds the directory that the CLI will see as its own.
    images: Sequence[Path] = ()  # To show with the prompt. Each one's suffix is its format.


class Login(NamedTuple):
    """A stored login, as far as a sandbox may have it."""

    lent: Json
    expires_at: float | None = None
    is_renewable: bool = False  # The part that stays behind can renew it.


class Errand(NamedTuple):
    """How to make the CLI deal with its account, without asking a model."""

    arguments: list[str]
    env: dict[str, str]
    requests: list[Json]  # The lines for its stdin.
    request_id: str  # The answer to the last of them repeats this.
    locks: tuple[str, ...] = ()  # Files beside the login, which the owner's own CLI locks too.


class Reading:
    """What a run's output has shown so far."""

    def __init__(self) -> None:
        self.session: str | None = None
        self.model: str | None = None  # If the CLI names it.
        self.succeeded: bool | None = None  # None until the end event.
        self.summary = ""  # The agent's latest message.
        self.reports: list[str] = []  # Its earlier messages that may hold an outcome or a tagged part.
        self.error = ""  # From the CLI's own error signals only, never from the agent or its tools.
        self.kind: str | None = None  # Of failure, where structured fields tell.
        self.resets_at: float | None = None
        self.throttled = False  # The server's last answer was a 429.
        self.out_of_turns = False
        self.login_refused = False  # A renewed access token may mend that.
        self.notes: list[str] = []  # For the comment: the hooks and MCP servers that failed.
        self.concerns: list[str] = []
        self.must_stop = False  # The run is about to cost money that the owner has not allowed, or is unsafe.
        self.tools: set[str] = set()  # Those that it waits for now. A subagent is none: its own tools are.
        self.active_at: float | None = None  # Its latest sign of life, on the monotonic clock.
        self.last_text = ""  # Its latest message, unless a tool has run since.
        self.tokens = {"input": 0, "cached": 0, "output": 0}
        self.counts_whole_conversation = False  # Those tokens include the turns before a resume.
        self.cost: float | None = None
        self.windows: dict[str, Json] = {}  # Of the plan's allowance: used (0 to 1) and resets_at.

    def add_message(self, text: str) -> None:
        if re.search("(?i)ghb[-_](outcome|pr|reply|finding)", self.summary) and text != self.summary:
            self.reports = [*self.reports, self.summary][-MAX_REPORTS:]
        self.summary = self.last_text = text

    def start_tool(self, tool_id: str) -> None:
        self.tools.add(tool_id)
        self.last_text = ""

    def notice(self) -> str:
        """What stands in for an error that has no words of its own: a short last text may be the CLI's notice."""
        return self.last_text if len(self.last_text) <= MAX_NOTICE else ""


class Provider:
    programs: ClassVar[tuple[str, ...]] = ()
    login_check: ClassVar[tuple[str, ...]] = ()  # Arguments that exit 0 when logged in, and spend nothing.
    login_hint: ClassVar[str] = "log its CLI in again"
    login_variables: ClassVar[tuple[str, ...]] = ()
    api_variables: ClassVar[tuple[str, ...]] = ()  # Prefixes of those that would move a run to paid use.
    # Names in the CLI's directory. A sandbox sees nothing else of the owner's there.
    settings: ClassVar[tuple[str, ...]] = ()  # Patterns of what each item gets a copy of.
    installations: ClassVar[tuple[str, ...]] = ()  # Where the CLI may have installed itself.
    conversations: ClassVar[tuple[str, ...]] = ()  # The item's own, which stay from turn to turn.
    needless_hosts: ClassVar[tuple[str, ...]] = ()  # The CLI tries these and does without, so a refusal is no news.
    zone: ClassVar[str | None] = None  # The TZ to run it in, if not the owner's.
    renews_in_sandbox: ClassVar[bool] = False  # Its login cannot be split, and so is lent whole.
    can_be_read_only: ClassVar[bool] = False
    shows_tools: ClassVar[bool] = True  # If not, silence cannot be told from a long tool.
    heartbeats: ClassVar[tuple[str, ...]] = ()  # Types of event that it sends even while it hangs.
    oldest_version: ClassVar[str | None] = None  # That works with ghb's command line.
    update_hint: ClassVar[str] = "update it"

    def __init__(self, name: str, config: ProviderConfig, passed: Sequence[str] = ()) -> None:
        """`passed` names the variables that the owner's `env` lets through."""
        self.name, self.config, self.passed = name, config, passed

    def program(self) -> list[str] | None:
        given = self.config.command
        for candidate in given[:1] or self.programs:
            if found := shutil.which(Path(candidate).expanduser()):
                return [str(Path(found).absolute()), *given[1:]]
        return None

    def missing(self, subject: str | None = None) -> UsageError:
        wanted = (self.config.command or self.programs)[0]
        return UsageError(
            f"{f'{subject} was' if subject else f'{wanted} was not'} found on PATH ({os.environ.get('PATH', '')}); "
            f"install {self.name}, add its directory to PATH, or set `providers.{self.name}.command`"
        )

    def hosts(self) -> list[str]:
        """What the CLI must reach, written as in `sandbox.hosts`. One with a port may be on this machine."""
        return self.config.hosts or ["*"]

    def directories(self) -> list[Path]:
        """Where the CLI keeps its login and settings."""
        return []

    def edited_settings(self) -> dict[Path, Json]:
        """The settings files that a sandbox gets only a part of, each with that part."""
        return {}

    def extensions(self) -> list[Extension]:
        """The hooks and local MCP servers in the owner's settings."""
        return []

    def watched_guards(self, blank: Callable[[str], str]) -> dict[Path, str]:
        """New texts for the settings files whose guards must log their failures. `blank` takes secrets out."""
        return {}

    def login_file(self) -> Path | None:
        """Where the login that a run would use is stored, in one of `directories`."""
        return None

    def split_login(self, stored: Json) -> Login:
        return Login(stored)

    def renewal(self, login: Login, scratch: Path) -> Errand:
        """`scratch` stands in for the CLI's directory."""
        raise NotImplementedError

    def allowance_errand(self, login: Login, scratch: Path) -> Errand | None:
        """How to ask what is left of the plan, if the CLI can tell."""
        return None

    def read_allowance(self, answer: Json) -> dict[str, Json]:
        """The windows in the answer to that errand, as in `Reading.windows`."""
        raise NotImplementedError

    def is_renewal_of(self, lent: Json, returned: Json) -> bool:
        """Whether a login that comes back from a sandbox looks like the lent one, renewed."""
        return False

    def must_run_alone(self, *, is_sandboxed: bool) -> bool:
        """Whether two runs at once could spend the same refresh token."""
        return False

    def arguments(self, job: Job) -> list[str]:
        raise NotImplementedError

    def interactive_arguments(self, job: Job) -> list[str]:
        """Those that open the CLI for a person, on the conversation `job.resume` if there is one."""
        raise NeedsPersonError(f"ghb cannot open {self.name} for a person; add `-- COMMAND`, such as `-- bash`")

    def interactive_settings(self, job: Job) -> dict[Path, Json]:
        """Additions to `edited_settings` that answer what the CLI would ask a person in every new sandbox."""
        return {}

    def environment(self, extra: Sequence[str] = ()) -> dict[str, str]:
        """The owner's variables that the CLI gets: its login, `passed`, `extra`, and API keys by opting in."""
        paid = {name for name in os.environ if self.api_variables and name.startswith(self.api_variables)}
        names = {*self.login_variables, *self.passed, *extra}
        names = names | paid if self.config.billing == "api" else names - paid
        given = {name: os.environ[name] for name in names if name in os.environ}
        return given | ({"TZ": self.zone} if self.zone else {})

    def paid_login(self) -> str | None:
        """Where the CLI has stored an API key that it would use in place of the subscription."""
        return None

    def check_login(self, reading: Reading, key_source: str | None = None) -> None:
        if (source := key_source or self.paid_login()) and self.config.billing != "api":
            reading.must_stop, reading.kind = True, "auth"
            reading.error = (
                f"{self.name} would pay with an API key (from {source}), not your subscription; "
                f"remove that key, or set `providers.{self.name}.billing: api`"
            )

    def check_version(self, reading: Reading, said: str) -> None:
        """`said` holds the CLI's version. If it holds none, the CLI has the benefit of the doubt."""
        found = re.search(r"\b\d{1,9}\.\d{1,9}\.\d{1,9}\b", said)
        if found and self.oldest_version and _numbers(found[0]) < _numbers(self.oldest_version):
            reading.must_stop, reading.kind = True, "outdated"
            reading.error = (
                f"{self.name} {found[0]} is too old for ghb, which needs {self.oldest_version} or later; "
                f"{self.update_hint}"
            )

    def stdin(self, prompt: str, images: Sequence[Path] = ()) -> str:
        return prompt

    def read_line(self, line: bytes, reading: Reading) -> list[Activity]:
        try:
            event = json.loads(line)
            if event["type"] in self.heartbeats:
                return []
            reading.active_at = time.monotonic()
            return list(self.read_event(event, reading))
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            return []  # Formats change often: an event of an unknown shape is no reason to end a run.

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        raise NotImplementedError

    def look_for_life(self, directory: Path, reading: Reading) -> None:
        """After a long silence, move `active_at` on if the CLI is waiting on purpose."""
        if reading.tools:
            reading.active_at = time.monotonic()

    def read_own_files(self, directory: Path, reading: Reading) -> None:
        """Add what the CLI wrote to its directory and not to its output."""

    def finish(self, reading: Reading, exit_code: int, stderr: str) -> None:
        """Success is exit 0 and a success event. Where no event says why it failed, stderr does."""
        if not reading.succeeded and not reading.error:
            has_error_event = reading.succeeded is not None
            reading.error = f"{stderr}\n{reading.notice()}".strip() if has_error_event else stderr
        reading.succeeded = bool(reading.succeeded) and exit_code == 0
        refusal = re.search(_REFUSED_ARGUMENT, stderr)
        if refusal and not reading.succeeded and not reading.session:
            reading.kind = "outdated"
            reading.error = (
                f"{self.name} refused its command line ({refusal[0][:150]}). It may be too old for ghb: "
                f"{self.update_hint}, or mend `providers.{self.name}.args`"
            )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
