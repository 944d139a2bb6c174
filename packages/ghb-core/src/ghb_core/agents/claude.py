"""Claude Code."""

import base64
import json
import os
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from ghb_core import Json
from ghb_core.agents import guards
from ghb_core.agents.interface import COMMON_SETTINGS, Activity, Errand, Job, Login, Provider, Reading
from ghb_core.agents.settings import Extension, address_of, extensions_in, option_values, table
from ghb_core.base import files

_FAILURES = {"authentication_failed": "auth", "billing_error": "auth", "server_error": "transient"}
_STREAMS = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
# These keep the process waiting after its result, work outside the workspace, or start tasks in the cloud.
_REMOVED_TOOLS = "Monitor,ScheduleWakeup,CronCreate,EnterWorktree,RemoteTrigger"
_SUBAGENT_TOOLS = ("Agent", "Task")
_NO_CONNECTORS = {"ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
# Of .claude.json. The rest tells of the owner's other projects.
_KEPT_STATE = ("mcpServers", "oauthAccount", "userID", "primaryApiKey", "customApiKeyResponses")
_KEPT_LOGIN = ("accessToken", "scopes", "subscriptionType", "rateLimitTier")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


class Claude(Provider):
    programs = ("claude",)
    login_check = ("auth", "status")
    login_hint = "run `claude /login`, or put the token from `claude setup-token` in CLAUDE_CODE_OAUTH_TOKEN"
    login_variables = ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR")
    api_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_"),
        *("ANTHROPIC_BEDROCK_", "ANTHROPIC_VERTEX_", "ANTHROPIC_FOUNDRY_"),
    )
    settings = (*COMMON_SETTINGS, "plugins", "output-styles", "workflows")
    installations = ("local",)
    conversations = ("projects",)
    needless_hosts = (
        *("api.anthropic.com", "platform.claude.com", "mcp-proxy.anthropic.com", "statsig.anthropic.com"),
        *("claude.ai", "downloads.claude.ai", "http-intake.logs.us5.datadoghq.com"),
    )
    can_be_read_only = True
    heartbeats = ("tool_progress", "keep_alive")
    oldest_version = "2.1.248"  # Earlier ones lack --restricted, or ignore client_composed.
    update_hint = "run `claude update`"

    def directories(self) -> list[Path]:
        return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")]

    def _state_file(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"

    def _user_settings(self) -> Json:
        return files.read_json(self.directories()[0] / "settings.json")

    def _settings_variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in table(self._user_settings(), "env").items()}

    def hosts(self) -> list[str]:
        variables = self.environment() | self._settings_variables()
        return [*_model_hosts(variables), *self.config.hosts]

    def edited_settings(self) -> dict[Path, Json]:
        settings, state = self._user_settings(), files.read_json(self._state_file())
        # The sandbox's one way out is ghb's proxy, and the password of the owner's stays outside.
        variables = table(settings, "env")
        settings["env"] = {name: variables[name] for name in variables if name.upper() not in _PROXY_VARIABLES}
        return {
            self.directories()[0] / "settings.json": settings,
            self._state_file(): {key: state[key] for key in _KEPT_STATE if key in state},
        }

    def extensions(self) -> list[Extension]:
        settings = self._user_settings()
        hooks = [] if settings.get("disableAllHooks") else extensions_in(settings)
        return [*hooks, *extensions_in(files.read_json(self._state_file()))]

    def login_file(self) -> Path | None:
        return None if os.environ.get("CLAUDE_CODE_OAUTH_TOKEN") else self.directories()[0] / ".credentials.json"

    def split_login(self, stored: Json) -> Login:
        tokens = table(stored, "claudeAiOauth")
        if not tokens.get("accessToken"):
            return Login({})
        # With no expiry, the CLI leaves it to the server to judge the token, so an outage does not read as a logout.
        kept = {key: tokens[key] for key in _KEPT_LOGIN if key in tokens}
        lent = {"claudeAiOauth": kept | {"refreshToken": None, "expiresAt": None}}
        expiry = tokens.get("expiresAt")
        return Login(lent, expiry / 1000 if isinstance(expiry, int | float) else None, bool(tokens.get("refreshToken")))

    def renewal(self, login: Login, scratch: Path) -> Errand:
        """Ask for the plan's usage. The CLI renews a token that is old or refused on the way."""
        places = {"CLAUDE_CONFIG_DIR": str(scratch), "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(self.directories()[0])}
        return Errand(
            arguments=[*_STREAMS, "--setting-sources=", "--strict-mcp-config", "--no-session-persistence"],
            env=self._settings_variables() | _NO_CONNECTORS | places,
            requests=[{"type": "control_request", "request_id": "ghb-renewal", "request": {"subtype": "get_usage"}}],
            request_id="ghb-renewal",
        )

    def allowance_errand(self, login: Login, scratch: Path) -> Errand:
        return self.renewal(login, scratch)

    def read_allowance(self, answer: Json) -> dict[str, Json]:
        limits = table(answer, "response", "response", "rate_limits")
        windows = {name: table(limits, name) for name in ("five_hour", "seven_day")}  # The others are for one model.
        return {
            name: {
                "used": each["utilization"] / 100,
                "resets_at": datetime.fromisoformat(each["resets_at"]).timestamp(),
            }
            for name, each in windows.items()
            if each.get("resets_at")
        }

    def arguments(self, job: Job) -> list[str]:
        unattended = [*_STREAMS, "--include-hook-events", "--max-turns", str(self.config.max_turns)]
        return [*unattended, *self.interactive_arguments(job), *self._rule_arguments(job.rules)]

    def interactive_settings(self, job: Job) -> dict[Path, Json]:
        project = {str(job.workspace): {"hasTrustDialogAccepted": True}}
        return {
            self._state_file(): {"hasCompletedOnboarding": True, "projects": project},
            self.directories()[0] / "settings.json": {"skipDangerousModePermissionPrompt": True},
        }

    def interactive_arguments(self, job: Job) -> list[str]:
        if job.read_only:
            powers = ["--restricted", "--tools", "Read,Grep,Glob", "--add-dir", str(job.context)]
            powers += ["--permission-mode", "dontAsk", "--disable-slash-commands"]
        elif os.geteuid() == 0:  # Claude refuses to bypass permissions as root.
            powers = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Skill,WebFetch,WebSearch"]
        else:
            powers = ["--permission-mode", "bypassPermissions"]
        # These outrank the owner's and the checkout's settings. Its own sandbox breaks git inside ghb's.
        overrides: Json = {"env": _NO_CONNECTORS}
        if job.is_sandboxed:
            overrides["sandbox"] = {"enabled": False}
        return [
            *("--settings", json.dumps(overrides), "--disallowedTools", _REMOVED_TOOLS),
            *powers,
            *(["--model", self.config.model] if self.config.model else []),
            *(["--effort", self.config.effort] if self.config.effort else []),
            *(["--resume", job.resume] if job.resume else []),
            *(["--setting-sources", "user", "--strict-mcp-config"] if job.foreign else []),
            *self.config.args,
        ]

    def _rule_arguments(self, rules: str) -> list[str]:
        """The CLI takes only the last such flag, and refuses one beside a file. The owner's text must not be lost."""
        if not rules or option_values(self.config.args, "--append-system-prompt-file"):
            return []
        owners = option_values(self.config.args, "--append-system-prompt")[-1:]
        return ["--append-system-prompt", "\n\n".join([*owners, rules])]

    def environment(self, extra: Sequence[str] = ()) -> dict[str, str]:
        own = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "DISABLE_AUTOUPDATER": "1"}
        return super().environment(extra) | own | _NO_CONNECTORS

    def stdin(self, prompt: str, images: Sequence[Path] = ()) -> str:
        content = [*map(_image_block, images), {"type": "text", "text": prompt}] if images else prompt
        # Without client_composed, the CLI would inline every @path and run a leading /command itself.
        message = {"type": "user", "message": {"role": "user", "content": content}, "client_composed": True}
        return json.dumps(message, ensure_ascii=False) + "\n"

    def read_event(self, event: Json, reading: Reading) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "system":
            self._read_system(event, reading)
        elif kind == "rate_limit_event":
            self._read_rate_limit(event["rate_limit_info"], reading)
        elif kind == "assistant" and event.get("error"):
            if not event.get("parent_tool_use_id") and not reading.must_stop:
                is_limit = event.get("api_error") == "usage_limit_reached"
                reading.throttled = event["error"] == "rate_limit"
                reading.login_refused = event["error"] == "authentication_failed"
                reading.kind = "limit" if is_limit else _FAILURES.get(event["error"])
                reading.last_text = " ".join(block.get("text", "") for block in event["message"]["content"])
        elif kind in ("assistant", "user"):
            yield from read_blocks(event, reading)
        elif kind == "result":
            self._read_result(event, reading)

    def _read_system(self, event: Json, reading: Reading) -> None:
        if event["subtype"] == "init":
            reading.session, reading.model = event["session_id"], event.get("model")
            self.check_version(reading, event.get("claude_code_version", ""))
            if event.get("apiKeySource", "none") != "none":
                self.check_login(reading, event["apiKeySource"])
            for server in event.get("mcp_servers", []):
                if server["status"] in ("failed", "needs-auth"):
                    reading.notes.append(f"The MCP server `{server['name']}` did not start ({server['status']}).")
        elif event["subtype"] == "api_retry":
            reading.active_at = time.monotonic() + event["retry_delay_ms"] / 1000
        elif event["subtype"] in ("hook_started", "hook_response"):
            self._read_hook(event, reading)

    def _read_hook(self, event: Json, reading: Reading) -> None:
        if event["subtype"] == "hook_started":
            reading.tools.add(event["hook_id"])
            return
        reading.tools.discard(event.get("hook_id", ""))
        if event["outcome"] == "error":
            guards.read_failure(event["hook_event"], event.get("exit_code"), reading)

    def _read_rate_limit(self, info: Json, reading: Reading) -> None:
        window, rejected = info.get("rateLimitType"), info["status"] == "rejected"
        if window and (rejected or "utilization" in info):
            reading.windows[window] = {"used": info.get("utilization", 1), "resets_at": info.get("resetsAt")}
        for name, each in info.get("unifiedWindows", {}).items():
            reading.windows[name] = {"used": each["utilization"], "resets_at": each.get("resetsAt")}
        if not reading.must_stop:  # Plain throttling is "rejected" too, but names no window.
            reading.resets_at = info.get("resetsAt") if rejected and window else None
        if info.get("isUsingOverage") and not self.config.allow_overage:
            reading.must_stop, reading.kind = True, "limit"
            reading.error = "the plan's allowance is used up, and the run had moved to paid overage"

    def _read_result(self, event: Json, reading: Reading) -> None:
        _read_tokens(event, reading)
        reading.cost = event.get("total_cost_usd")
        reading.out_of_turns = event.get("subtype") == "error_max_turns"
        reading.succeeded = not event.get("is_error") and event.get("subtype") == "success"
        if reading.succeeded and event.get("num_turns") == 0 and not reading.summary:
            # The CLI calls this a success, and its result quotes the whole prompt.
            reading.succeeded, reading.kind = False, "none"
            reading.error = "a hook refused the prompt, so the model never saw it; the transcript has the hook's words"
        elif reading.succeeded:
            reading.add_message(event.get("result") or reading.summary)
            if not reading.must_stop:
                reading.kind, reading.error = None, ""
        elif not reading.must_stop:
            own_words = event.get("result") or "; ".join(event.get("errors", []))
            reading.error = own_words or reading.notice() or event.get("subtype", "")
            if event.get("api_error") == "usage_limit_reached":
                reading.kind = "limit"
            elif event.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
                reading.kind = "none"


def _read_tokens(result: Json, reading: Reading) -> None:
    """Only `modelUsage` counts subagents. `usage` is for a result that lacks it."""
    models = table(result, "modelUsage").values()
    reading.counts_whole_conversation = bool(models)
    if models:
        reading.tokens = {
            "input": sum(each.get("inputTokens", 0) + each.get("cacheCreationInputTokens", 0) for each in models),
            "cached": sum(each.get("cacheReadInputTokens", 0) for each in models),
            "output": sum(each.get("outputTokens", 0) for each in models),
        }
        return
    usage = table(result, "usage")
    reading.tokens["input"] += usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0)
    reading.tokens["cached"] += usage.get("cache_read_input_tokens", 0)
    reading.tokens["output"] += usage.get("output_tokens", 0)


def _image_block(path: Path) -> Json:
    data = base64.b64encode(path.read_bytes()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{path.suffix[1:]}", "data": data}}


def _model_hosts(variables: dict[str, str]) -> list[str]:
    """The hosts of the cloud that the variables choose, or else Anthropic's. A base URL replaces either."""
    aws = variables.get("AWS_REGION", "us-east-1")
    google = variables.get("CLOUD_ML_REGION", "us-east5")
    vertex = "aiplatform.googleapis.com" if google == "global" else f"{google}-aiplatform.googleapis.com"
    foundry = variables.get("ANTHROPIC_FOUNDRY_RESOURCE", "*")
    clouds = {
        "BEDROCK": [f"{service}.{aws}.amazonaws.com" for service in ("bedrock-runtime", "bedrock", "sts")],
        "VERTEX": [vertex, "oauth2.googleapis.com"],
        "FOUNDRY": [f"{foundry}.services.ai.azure.com", "login.microsoftonline.com"],
    }
    for cloud, hosts in clouds.items():
        if variables.get(f"CLAUDE_CODE_USE_{cloud}", "").lower() not in ("", "0", "false"):
            return address_of(variables.get(f"ANTHROPIC_{cloud}_BASE_URL")) or hosts
    return address_of(variables.get("ANTHROPIC_BASE_URL")) or ["api.anthropic.com"]


def read_blocks(event: Json, reading: Reading) -> Iterator[Activity]:
    """The content of a message, in Anthropic's format."""
    # A tool whose own messages arrive is a subagent, whatever its name.
    reading.tools.discard(event.get("parent_tool_use_id") or "")
    for block in event["message"]["content"]:
        if block["type"] == "tool_use":
            reading.start_tool(block["id"])
            if block["name"] in _SUBAGENT_TOOLS:
                reading.tools.discard(block["id"])
            given = block.get("input", {})
            yield (
                "tool",
                f"{block['name']} {given.get('command') or given.get('file_path') or given.get('pattern', '')}",
            )
        elif block["type"] == "tool_result":
            reading.tools.discard(block["tool_use_id"])
        elif block["type"] == "text" and event["type"] == "assistant" and not event.get("parent_tool_use_id"):
            reading.add_message(block["text"])
            yield "text", block["text"]
