"""Every check. `bin/check` runs lint, types and tests; `bin/check -s NAME` runs any one."""

import shutil
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.reuse_existing_virtualenvs = True

OLD_RELEASE = "22b063ef6e334fbc1e19e5874f88319646528577"  # Release 0.1.0.
CONTRACT_PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.4",
    "@octokit/graphql-schema@16.0.0",
    "@octokit/openapi@24.0.0",
]


@nox.session
def lint(session):
    """Style, shell scripts and the rule that a tool imports only core."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    scripts = [path for path in sorted(Path("bin").iterdir()) if path.suffix != ".ps1"]
    session.run("shellcheck", *scripts, ".ci/run")
    session.run("lint-imports")


@nox.session
def types(session):
    """Strict types, for the product only."""
    session.install("-e", ".[lint]")
    session.run("mypy", *sorted(Path("packages").glob("*/src/ghb_*")))


@nox.session
def tests(session):
    """The default suite. Arguments after -- go to pytest."""
    session.install("-e", ".[test]")
    session.run("pytest", "-n", "auto", "-m", "not scenario", *session.posargs)


@nox.session
def scenarios(session):
    """The tests that take many ticks each: crashes, limits, follow-ups, the sandbox and cron."""
    session.install("-e", ".[test]")
    session.run("pytest", "-n", "auto", "-m", "scenario", *session.posargs)


@nox.session
def sweep(session):
    """Fail each request of an item's life in turn. This runs a seeded sample; SWEEP_SAMPLE=all runs the whole."""
    session.install("-e", ".[test]")
    session.run("pytest", "-n", "4", "tests/sweep", *session.posargs)


@nox.session
def upgrade(session):
    """Today's code finishes what release 0.1.0 left, and shares a queue with it. Needs a clone with its history."""
    session.install("-e", ".[test]")
    old = Path(session.virtualenv.location, OLD_RELEASE).resolve()
    if not (old / "bin/handle-issues").exists():
        archive = Path(session.create_tmp(), "old-release.tar.gz").resolve()
        session.run("git", "archive", "--prefix=ghb/", f"--output={archive}", OLD_RELEASE, external=True)
        session.run("python", "-m", "venv", "--clear", old)
        session.run(old / "bin/python", "-m", "pip", "install", "--quiet", archive, external=True)
    session.run("pytest", "-n", "auto", "tests/upgrade", *session.posargs, env={"OLD_RELEASE_BIN": str(old / "bin")})


@nox.session
def contract(session):
    """ghb against the real agent CLIs and GitHub's published descriptions. Needs npm and bubblewrap."""
    if missing := [name for name in ("npm", "bwrap") if not shutil.which(name)]:
        session.error(f"install {' and '.join(missing)} first")
    session.install("-e", ".[test]", "jsonschema")
    prefix = Path(session.virtualenv.location, "npm")
    # No install scripts: nothing from these packages runs while there is a network.
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
    session.run_install("npm", "install", "--prefix", prefix, *flags, *CONTRACT_PACKAGES, external=True)
    # Only loopback, so a wrong URL reaches nothing. Not root, which Claude Code treats differently.
    namespace = "--dev-bind / / --unshare-net --unshare-pid --unshare-user --uid 1000 --gid 1000 --proc /proc"
    home = Path(session.create_tmp()).resolve()
    node = Path(shutil.which("node") or "/usr/bin/node").resolve()
    environment = [f"HOME={home}", f"PATH=/usr/bin:/bin:{node.parent}", f"CONTRACT_MODULES={prefix / 'node_modules'}"]
    pytest = [Path(session.bin, "python"), "-m", "pytest", "tests/contract", *session.posargs]
    session.run("bwrap", *namespace.split(), "--die-with-parent", "env", "-i", *environment, *pytest, external=True)


@nox.session
def readme(session):
    """The README's commands, as a new user types them. Needs bubblewrap and the package index."""
    session.install("-e", ".[test]", "pipx")
    session.run("pytest", "tests/readme", *session.posargs)


@nox.session
def projects(session):
    """Set up and prove real projects. Needs npm, bubblewrap, PostgreSQL and the package indexes."""
    if missing := [name for name in ("npm", "bwrap", "psql", "pg_config") if not shutil.which(name)]:
        session.error(f"install {' and '.join(missing)} first")
    session.install("-e", ".[test]", "pip", "uv==0.14.0")
    session.run("pytest", "-n", "2", "tests/projects", *session.posargs)


@nox.session
def docs(session):
    """Write the generated part of docs/tools.md again."""
    session.install("-e", ".[test]")
    session.run("python", "tests/reference.py")


@nox.session
def chaos(session):
    """Many hosts under kills, pauses, clock skew and a flaky GitHub. `-- --long` is the full run; see `-- --help`."""
    session.install(".[test]")
    session.run("python", "-m", "chaos", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def bench(session):
    """Time whole processes against the local GitHub. Arguments after -- pick rows by name."""
    session.install(".[test]")  # Not editable: users run compiled files from site-packages.
    session.run("python", "tests/bench.py", *session.posargs)
