"""Every API request that a test in this directory causes is checked against GitHub's published descriptions.

To cover a new request, add a test that makes ghb send it.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from mock_account import LIFETIME, MockAccount
from mock_model import MockModel, codex_dummy_auth
from model_steps import DONE
from published import Published

LOGIN_FILES = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}


@pytest.fixture(scope="session")
def modules():
    """The npm packages. Real agent CLIs are among them, so they are handed out only where nothing can be reached."""
    if "CONTRACT_MODULES" not in os.environ or Path("/proc/net/route").read_text().splitlines()[1:]:
        pytest.fail("run these tests with `nox -s contract`, which cuts them off from the network", pytrace=False)
    return Path(os.environ["CONTRACT_MODULES"])


@pytest.fixture(scope="session")
def published(modules):
    return Published(modules)


@pytest.fixture(autouse=True)
def exchanges(world, published):
    recorded = world.github.record()
    yield recorded
    problems = {problem for exchange in recorded for problem in published.problems(*exchange)}
    assert not problems, "\n".join(sorted(problems))


@pytest.fixture
def model(world, modules):
    """The real Claude Code as the world's agent, in ghb's own sandbox, and the mock model that it talks to."""
    claude = min(modules.glob("@anthropic-ai/claude-code-linux-*/claude"))  # glibc's build sorts before musl's.
    with MockModel([DONE]) as mock:
        settings = {
            "ANTHROPIC_BASE_URL": mock.url,
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        (world.agent_dir / "claude").unlink()
        world.host.env |= settings | {"CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-dummy"}
        world.sandbox()
        world.configure(providers={"claude": {"command": str(claude)}}, env=list(settings))
        yield mock


@pytest.fixture
def codex_model(world, modules):
    """The same for the real Codex, through its Node launcher and with a dummy ChatGPT login."""
    with MockModel([DONE], routes={"/models": {"status": 200, "body": {"models": []}}}) as mock:
        (world.host.home / ".codex").mkdir()
        (world.host.home / ".codex/auth.json").write_text(json.dumps(codex_dummy_auth()))
        (world.host.tools / "node").symlink_to(shutil.which("node"))
        settings = {"openai_base_url": f"{mock.url}/v1", "chatgpt_base_url": f"{mock.url}/backend-api"}
        args = [word for key, value in settings.items() for word in ("-c", f'{key}="{value}"')]
        args += ["--disable", "enable_request_compression"]  # The mock cannot read zstd.
        world.sandbox()
        world.configure(providers={"codex": {"command": str(modules / "@openai/codex/bin/codex.js"), "args": args}})
        yield mock


@pytest.fixture(params=["claude", "codex"])
def account(request, world, modules, tmp_path):
    """The CLI with no safety flag or base URL of the test's, behind the owner's proxy, which plays the vendor."""
    programs = {
        "claude": min(modules.glob("@anthropic-ai/claude-code-linux-*/claude")),
        "codex": modules / "@openai/codex/bin/codex.js",
    }
    cli, certificates = request.param, tmp_path / "certificates"
    certificates.mkdir()
    with MockAccount(cli, [DONE], certificates) as mock:
        (world.agent_dir / "claude").unlink()
        (world.host.tools / "node").symlink_to(shutil.which("node"))
        world.host.env |= {"HTTPS_PROXY": mock.url, "NO_PROXY": "127.0.0.1,localhost"}
        world.host.env |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(mock.authority))
        world.sandbox()
        args = ["--disable", "enable_request_compression"] if cli == "codex" else []  # The mock cannot read zstd.
        world.configure(providers={cli: {"command": str(programs[cli]), "args": args}}, jobs=4)
        mock.file = world.host.home / LOGIN_FILES[cli]
        mock.file.parent.mkdir()
        mock.file.write_text(mock.login(LIFETIME))
        yield mock
