"""Which hosts each CLI may reach, by the owner's settings."""

import json

import pytest
from ghb_core.agents import providers
from ghb_core.config.schema import ProviderConfig

BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}
AWS = [f"{service}.eu-west-1.amazonaws.com" for service in ("bedrock-runtime", "bedrock", "sts")]
GATEWAY = json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://llm.example.com/v1"}})
LOCAL_MODEL = 'model_provider = "mine"\n[model_providers.mine]\nbase_url = "http://localhost:11434/v1"'


@pytest.mark.parametrize(
    ("name", "config", "variables", "settings", "expected"),
    [
        ("claude", {"hosts": ["a.example"]}, {}, "", ["api.anthropic.com", "a.example"]),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:4000"}, "", ["127.0.0.1:4000"]),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "http://127.0.0.1:4000"}, GATEWAY, ["llm.example.com:443"]),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "http://[broken"}, "[]", ["api.anthropic.com"]),
        ("claude", {}, BEDROCK, "", ["api.anthropic.com"]),
        ("claude", {"billing": "api"}, BEDROCK, "", AWS),
        ("codex", {}, {}, "not = toml = at all", ["chatgpt.com"]),
        ("codex", {"billing": "api"}, {}, "", ["api.openai.com", "chatgpt.com"]),
        ("codex", {}, {}, LOCAL_MODEL, ["localhost:11434", "chatgpt.com"]),
        ("codex", {"args": ["-c", "model_provider=openai"]}, {}, LOCAL_MODEL, ["chatgpt.com"]),
        ("codex", {"args": ["--config=chatgpt_base_url=https://a.example/x"]}, {}, "", ["a.example:443"]),
        ("cursor", {}, {"CURSOR_API_ENDPOINT": "https://a.example"}, "", ["a.example:443"]),
    ],
)
def test_hosts(monkeypatch, tmp_path, name, config, variables, settings, expected):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), **variables})
    own = ProviderConfig()
    vars(own).update(config)
    provider = providers.kind_of(name)(name, own, list(variables))
    directory = provider.directories()[0]
    directory.mkdir()
    (directory / ("config.toml" if name == "codex" else "settings.json")).write_text(settings)
    assert provider.hosts() == expected
