"""OpenAI's Codex CLI."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.agents import guards, rollouts
from ghb_core.agents.interface import COMMON_SETTINGS, Activity, Errand, Job, Login, Provider, Reading
from ghb_core.agents.settings import (
    Extension,
    address_of,
    claims_of,
    extensions_in,
    inline_toml,
    option_values,
    parse_toml,
    read_toml,
    table,
)
from ghb_core.base import files
from ghb_core.base.errors import NeedsPersonError

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call")
_NO_CONNECTORS = ("--disable", "apps", "--disable", "plugins")  # Plugins bring the account's connectors too.
_WINDOWS = ("primary", "secondary")
_RENEWS_ITSELF_WITHIN = 300  # Seconds before its token expires.
_GUARD_LOG = Path("sessions", guards.LOG_NAME)  # Only the conversations outlast a turn.
_NO_PROJECT_CONFIG = (
    *("--ignore-user-config", "--ignore-rules"),  # The user's config holds the trust that loads a project's.
    *("-c", "project_doc_max_bytes=0", "-c", "skills.include_instructions=false"),
)


class Codex(Provider):
    programs = ("codex",)
    login_check = ("login", "status")
    login_hint = "run `codex login`"
    login_variables = ("CODEX_HOME",)
    api_variables = ("CODEX_API_KEY",)
    settings = (*COMMON_SETTINGS, "config.toml", "*.config.toml", "hooks.json", "prompts")
    installations = ("packages",)
    conversations = ("sessions",)
    needless_hosts = ("chatgpt.com", "ab.chatgpt.com", "auth.openai.com")
    zone = "UTC"  # It names reset times without a zone.
    oldest_version = "0.169.0"  # Earlier ones lack a flag, or load more of a stranger's checkout.
    update_hint = "run `npm install -g @openai/codex`, or update it as you installed it"

    def directories(self) -> list[Path]:
        return [Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")]

    def _overrides(self) -> list[str]:
        """The KEY=VALUE of each -c in `args`."""
        return option_values(self.config.args, "-c", "--config")

    def _layers(self) -> list[Json]:
        """The owner's configuration, with what outranks the rest last."""
        directory = self.directories()[0]
        base = read_toml(directory / "config.toml")
        profiles = option_values(self.config.args, "-p", "--profile") or [str(base.get("profile", ""))]
        profile = [table(base, "profiles", profiles[-1]), read_toml(directory / f"{profiles[-1]}.config.toml")]
        return [base, *profile, *map(_parse_override, self._overrides())]

    def _setting(self, *keys: str) -> str | None:
        values = [table(layer, *keys[:-1]).get(keys[-1]) for layer in self._layers()]
        return next((str(value) for value in reversed(values) if value), None)

    def hosts(self) -> list[str]:
        model_provider = self._setting("model_provider") or "openai"
        model = address_of(self._setting("model_providers", model_provider, "base_url"))
        model = model or address_of(self._setting("openai_base_url"))
        account = address_of(self._setting("chatgpt_base_url")) or ["chatgpt.com"]
        if not model and self.config.billing == "api":
            model = ["api.openai.com"]
        return list(dict.fromkeys([*model, *account, *self.config.hosts]))

    def extensions(self) -> list[Extension]:
        layers = [*self._layers(), files.read_json(self.directories()[0] / "hooks.json")]
        return [extension for layer in layers for extension in extensions_in(layer)]

    def watched_guards(self, blank: Callable[[str], str]) -> dict[Path, str]:
        """Codex runs a hook only if its hash is in config.toml. So a guard is changed only along with that hash."""
        directory = self.directories()[0]
        hooks_file, config_file = directory / "hooks.json", directory / "config.toml"
        settings = files.read_json(hooks_file)
        if not settings or not config_file.is_file():
            return {}
        config = original = config_file.read_text(encoding="utf-8", errors="replace")
        for event, group in guards.listed_in(settings):
            for hook in map(table, group["hooks"] if isinstance(group.get("hooks"), list) else []):
                trusted = _trust_hash(event, group, hook)
                if trusted in original:
                    hook.update(guards.watched(hook, event, directory / _GUARD_LOG, blank))
                    config = config.replace(trusted, _trust_hash(event, group, hook))
        return {hooks_file: json.dumps(settings, indent=2), config_file: config} if config != original else {}

    def login_file(self) -> Path | None:
        return self.directories()[0] / "auth.json"

    def split_login(self, stored: Json) -> Login:
        tokens = table(stored, "tokens")
        if not tokens:  # An API key needs no renewal.
            return Login(stored)
        lent = stored | {"tokens": tokens | {"refresh_token": ""}}
        if not self.paid_login():
            # In this mode Codex takes its tokens for someone else's to renew, and never tries to.
            lent |= {"auth_mode": "chatgptAuthTokens", "OPENAI_API_KEY": None}
        expiry = claims_of(tokens.get("access_token")).get("exp")
        return Login(lent, expiry if isinstance(expiry, int | float) else None, bool(tokens.get("refresh_token")))

    def renewal(self, login: Login, scratch: Path) -> Errand:
        """Ask its app server about the account. It renews an old token unasked, and would then do it twice."""
        is_old = login.expires_at is not None and login.expires_at < time.time() + _RENEWS_ITSELF_WITHIN
        return self._errand(scratch, {"method": "account/read", "params": {"refreshToken": not is_old}})

    def allowance_errand(self, login: Login, scratch: Path) -> Errand:
        return self._errand(scratch, {"method": "account/rateLimits/read"})

    def _errand(self, scratch: Path, request: Json) -> Errand:
        account = self._setting("chatgpt_base_url")
        address = ["-c", f"chatgpt_base_url={json.dumps(account)}"] if account else []
        return Errand(
            arguments=["app-server", *_NO_CONNECTORS, *address],
            env={"CODEX_HOME": str(scratch)},
            requests=[
                {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "ghb", "version": "1"}}},
                {"method": "initialized"},
                {"id": "ghb-errand", **request},
            ],
            request_id="ghb-errand",
            locks=("auth.lock", "auth.json.lock"),
        )

    def read_allowance(self, answer: Json) -> dict[str, Json]:
        windows = {name: table(answer, "result", "rateLimits", name) for name in _WINDOWS}
        return {
            name: {"used": each["usedPercent"] / 100, "resets_at": each.get("resetsAt")}
            for name, each in windows.items()
            if each
        }

    def must_run_alone(self, *, is_sandboxed: bool) -> bool:
        return not is_sandboxed

    def paid_login(self) -> str | None:
        login = files.read_json(self.directories()[0] / "auth.json")
        return "auth.json" if login.get("OPENAI_API_KEY") and login.get("auth_mode") != "chatgpt" else None

    def arguments(self, job: Job) -> list[str]:
        return [
            *("exec", "--json", "--disable", "unbounded_connection_retries", *self._common_arguments(job)),
            *([*_NO_PROJECT_CONFIG, *self._hook_arguments(job)] if job.foreign else []),
            *self.config.args,
            *self._rule_arguments(job.rules),
            *(["resume", job.resume] if job.resume else []),
            *(f"--image={path}" for path in job.images),
            *(["--"] if job.images else []),  # Or the dash could be taken for another image.
            "-",
        ]

    def interactive_arguments(self, job: Job) -> list[str]:
        if job.foreign:  # Only `codex exec` has the flags for that.
            raise NeedsPersonError(
                "codex's interactive CLI cannot ignore the settings in someone else's checkout; "
                "add `--provider claude`, or `-- COMMAND`"
            )
        trust = {str(job.workspace): {"trust_level": "trusted"}}
        return [
            *(["resume", job.resume] if job.resume else []),
            *("--no-daemon", "-c", "check_for_update_on_startup=false", "-c", f"projects={inline_toml(trust)}"),
            *self._common_arguments(job),
            *self.config.args,
        ]

    def _common_arguments(self, job: Job) -> list[str]:
        return [
            *("-C", str(job.workspace)),
            # Its own sandbox blocks commits and the network; ghb's is around it.
            *("-s", "danger-full-access", "-c", 'approval_policy="never"'),
            *("-c", "allow_login_shell=false"),  # A login shell would reset PATH.
            # The sandbox's variables are an allow-list already, and its commands need the proxy's among them.
            *(["-c", 'shell_environment_policy.inherit="all"'] if job.is_sandboxed else []),
            *_NO_CONNECTORS,
            *(["--model", self.config.model] if self.config.model else []),
            *(["-c", f"model_reasoning_effort={json.dumps(self.config.effort)}"] if self.config.effort else []),
        ]

    def _hook_arguments(self, job: Job) -> list[str]:
        """Ignoring the owner's config also drops the hooks in it, and the approval of all. This puts both back."""
        directory = self.directories()[0]
        hooks = table(read_toml((job.home or directory) / "config.toml"), "hooks")
        if not hooks:
            return []
        # An approval is stored under the name of the hook's file, and Codex has a made-up one for its arguments.
        hooks["state"] = {
            re.sub(r"^.*/config\.toml:", "/<session-flags>/config.toml:", key): state
            for key, state in table(hooks, "state").items()
        }
        return ["-c", f"hooks={inline_toml(hooks)}"]

    def _rule_arguments(self, rules: str) -> list[str]:
        """This setting replaces the owner's, so it repeats their text."""
        if not rules:
            return []
        text = "\n\n".join(filter(None, [self._setting("developer_instructions"), rules]))
        return ["-c", f"developer_instructions={json.dumps(text, ensure_ascii=False)}"]

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "thread.started":
            reading.session = event["thread_id"]
        elif kind == "error":  # It may still recover; if it never does, this was why.
            reading.error = event["message"]
        elif kind == "turn.failed":
            reading.succeeded, reading.error = False, event["error"]["message"]
            reading.login_refused = bool(re.search(r"\b401\b|access token", reading.error))
        elif kind == "turn.completed":
            reading.succeeded, reading.error = True, ""
            reading.counts_whole_conversation = True
            usage = event.get("usage") or {}
            cached = usage.get("cached_input_tokens", 0)
            fresh = usage.get("input_tokens", 0) - cached
            reading.tokens = {"input": fresh, "cached": cached, "output": usage.get("output_tokens", 0)}
        elif kind.startswith("item.") and event["item"]["type"] != "error":
            reading.error = ""
            yield from self._read_item(event["item"], reading, started=kind == "item.started")

    def _read_item(self, item: Json, reading: Reading, *, started: bool) -> Iterator[Activity]:
        if item["type"] == "agent_message" and not started:
            reading.tools.clear()  # A command that is still running was left to run, as a server is.
            reading.add_message(item["text"])
            yield "text", item["text"]
        elif item["type"] in _TOOLS and started:
            reading.start_tool(item["id"])
            yield "tool", item.get("command") or item["type"]
        else:
            reading.tools.discard(item["id"])

    def finish(self, reading: Reading, exit_code: int, stderr: str) -> None:
        # Its log lines tell of errors in good runs too.
        super().finish(reading, exit_code, re.sub(r"(?m)^\d{4}-\S+ +[A-Z]+ .*\n?", "", stderr).strip())

    def look_for_life(self, directory: Path, reading: Reading) -> None:
        """Its stream shows neither a sleep, nor whether anything still waits for a command."""
        idle = rollouts.idle_seconds(directory, reading.session) if reading.session else None
        if idle is None:
            super().look_for_life(directory, reading)
        else:
            reading.active_at = max(reading.active_at or 0, time.monotonic() - idle)

    def read_own_files(self, directory: Path, reading: Reading) -> None:
        """The allowance and the model are not in the stream, only in the conversation's file."""
        guards.read_log(directory / _GUARD_LOG, reading)
        for path in rollouts.of_conversation(directory, reading.session):
            for payload in rollouts.payloads(path):
                reading.model = payload.get("model") or reading.model
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    _read_windows(payload["rate_limits"], reading)


def _trust_hash(event: str, group: Json, hook: Json) -> str:
    """What Codex stores when its owner trusts a hook."""
    identity = {
        "event_name": re.sub(r"\B([A-Z])", r"_\1", event).lower(),
        "hooks": [{"async": False, "timeout": 600} | hook],
    }
    if group.get("matcher") is not None:
        identity["matcher"] = group["matcher"]
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _parse_override(override: str) -> Json:
    """As in Codex, a value that is not TOML is a string."""
    key, _, value = override.partition("=")
    return parse_toml(override) or parse_toml(f"{key}={json.dumps(value)}")


def _read_windows(limits: Json, reading: Reading) -> None:
    for name in _WINDOWS:
        if window := limits.get(name):
            reading.windows[name] = {"used": window["used_percent"] / 100, "resets_at": float(window["resets_at"])}
