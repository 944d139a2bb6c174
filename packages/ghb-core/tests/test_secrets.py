"""Which texts count as secrets, and where git may send the token. All secrets here are dummies."""

import random
import string

import pytest
import responses
from ghb_core.base import files, paths
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.schema import Config
from ghb_core.host import sandbox
from ghb_core.host.secrets import Secrets, remember_exposed
from ghb_core.host.store import Store


def noise(length):
    return "".join(random.Random(length).choices(string.ascii_letters + string.digits, k=length))


@pytest.fixture
def settings(home, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "t-ann")
    return Config()


@pytest.mark.parametrize(
    "secret",
    [
        *(f"gho_{noise(36)}", f"github_pat_{noise(82)}", f"sk-ant-oat01-{noise(90)}", f"sk-proj-{noise(80)}"),
        *(f"ASIA{noise(16).upper()}", f"AIza{noise(35)}", f"xoxb-9173550284-{noise(24)}", f"sk_live_{noise(24)}"),
        *(f"glpat-{noise(20)}", f"npm_{noise(36)}", f"pypi-AgEIcHlwaS5vcmc{noise(60)}"),
        f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB\n\n{noise(64)}\n",
        f"-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n{noise(64)}\n",
    ],
    ids=lambda secret: secret[:14].strip("-"),
)
def test_well_known_formats_are_redacted(settings, secret):
    assert Secrets(settings).redact(f'key = "{secret}"') == 'key = "[redacted]"'


@pytest.mark.parametrize(("value", "is_secret"), [("postgres", False), ("password123", False), ("h7Kq29xWpa", True)])
def test_a_passed_password_is_a_secret_unless_it_is_a_plain_word(settings, monkeypatch, value, is_secret):
    settings.env = ["DB_PASSWORD"]
    monkeypatch.setenv("DB_PASSWORD", value)
    assert bool(list(Secrets(settings).find(f"{value}ql://localhost".encode()))) == is_secret


@responses.activate
def test_git_takes_the_token_to_no_other_host(settings, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "t")
    elsewhere = "https://elsewhere.invalid/ann/app.git"
    responses.get("https://api.github.com/repos/ann/app", json={"clone_url": elsewhere})
    store = Store("ann/app")
    files.write_json(store._url_file, {"url": elsewhere})
    with pytest.raises(GhbError, match="must not get the token"):
        store.run_with_remote("ls-remote", "origin")


@responses.activate
@pytest.mark.parametrize("cached", [5, "http://[", "https://elsewhere.invalid/ann/app.git"])
def test_a_damaged_clone_url_is_asked_for_again(settings, monkeypatch, cached):
    monkeypatch.setenv("GH_TOKEN", "t")
    responses.get("https://api.github.com/repos/ann/app", json={"clone_url": "https://github.com/ann/app.git"})
    store = Store("ann/app")
    files.write_json(store._url_file, {"url": cached})
    assert store.url == "https://github.com/ann/app.git"


def test_a_mac_is_told_its_remedy(settings, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(UsageError, match=r"Linux VM.*mode: none"):
        sandbox.require(settings)


KEY = noise(30)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude.json", '{"projects": {"/a": {"mcpServers": {"s": {"env": {"SEARCH_API_KEY": "KEY?"}}}}}}'),
        (".claude.json", '{"mcpServers": {"s": {"env": {"SEARCH": "KEY?"}}}}'),
        (".claude.json", '{"mcpServers": {"s": {"headers": {"Authorization": "Bearer KEY?"}}}}'),
        (".claude.json", '{"mcpServers": {"s": {"args": ["-y", "server", "--api-key", "KEY?"]}}}'),
        (".claude.json", '{"mcpServers": {"s": {"args": ["--token=KEY?"]}}}'),
        (".claude.json", '{"mcpServers": {"s": {"args": ["--header", "Authorization: Bearer KEY?"]}}}'),
        (".claude.json", '{"mcpServers": {"s": {"args": ["postgres://ann:KEY?@db/app"]}}}'),
        (".claude.json", '{"mcpServers": {"s": {"url": "https://mcp.example/s?apiKey=KEY?&x=1"}}}'),
        (".claude.json", '{"mcpServers": {"s": {"url": "https://mcp.example/s/KEY?/mcp"}}}'),
        ("settings.json", '{// A comment\n"apiKey": "KEY?",}'),
        ("config.toml", '[mcp_servers.s]\nenv = { TOKEN = "KEY?" }'),
        (".env", "A=1\nexport DB_PASSWORD='KEY?' # Live"),
        (".npmrc", "//npm.example/:_authToken=KEY?"),
        ("pip.conf", "[global]\nindex-url = https://ann:KEY?@mirror.example/simple"),
    ],
)
def test_an_exposed_secret_stays_known_after_its_file_is_gone(settings, tmp_path, name, text):
    (tmp_path / name).write_text(text.replace("KEY?", KEY))
    remember_exposed(settings, {}, [tmp_path / name, tmp_path / "missing", tmp_path])
    (tmp_path / name).unlink()
    assert Secrets(settings).redact(f"is {KEY}.") == "is [redacted]."


def test_ordinary_settings_and_github_tokens_are_not_recorded(settings, tmp_path):
    env = {
        "PATH": "/usr/local/bin:/usr/bin",
        "PWD": "/home/ann/app",
        "ANTHROPIC_MODEL": "claude-sonnet-4-5-20250929",
        "SSH_KEY": "/home/ann/.ssh/id_ed25519",
        "API_KEY": "${SEARCH_API_KEY}",
        "DATABASE_URL": "postgres://postgres:postgres@localhost/app",
        "STRIPE_PUBLISHABLE_KEY": f"pk_live_{KEY}",
        "TENANT_ID": KEY,
        "GITHUB_TOKEN": f"ghp_{noise(36)}",
    }
    other = {"userID": KEY, "env_key": "OPENAI_API_KEY", "key": "ctrl-shift-p", "args": ["@scope/server-memory@1.2"]}
    files.write_json(tmp_path / "settings.json", other)
    remember_exposed(settings, env, [tmp_path / "settings.json"])
    assert not paths.EXPOSED_SECRETS.path.exists()


def test_the_record_is_private_bounded_and_written_only_for_news(settings, monkeypatch):
    monkeypatch.setattr("ghb_core.host.secrets.MAX_REMEMBERED", 3)
    for length in range(20, 25):
        remember_exposed(settings, {"LASTING_TOKEN": KEY, "LOGIN_TOKEN": noise(length)}, [])
    record = paths.EXPOSED_SECRETS.path / "secrets.json"
    written = record.stat().st_ino
    remember_exposed(settings, {"LASTING_TOKEN": KEY}, [])
    assert record.stat().st_ino == written
    assert record.parent.stat().st_mode & 0o077 == 0
    assert set(files.read_json(record)["secrets"]) == {KEY, noise(23), noise(24)}
