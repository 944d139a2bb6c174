"""What a sandbox shows of a made-up home directory, and what git runs in a workspace. All secrets here are dummies."""

import os
import subprocess
from pathlib import Path

import pytest
from ghb_core.base import paths
from ghb_core.config.schema import Config
from ghb_core.host import view
from ghb_core.host.workspace import Workspace
from host import can_sandbox

pytestmark = pytest.mark.skipif(not can_sandbox(), reason="bubblewrap cannot run here")
SAYS_OK = "#!/bin/sh\necho ok\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    (home / "work").mkdir(parents=True)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return home


def put(path, text="DUMMY\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)
    return path


def inside(script, *on_path, env=None):
    os.environ["PATH"] = os.pathsep.join([*map(str, on_path), "/usr/bin:/bin"])
    argv, env = view.command(Config(), ["/bin/sh", "-c", script], Path.home() / "work", env=env or {})
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert "bwrap" not in done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("directory", "others"),
    [
        ("src/mono/api/bin", ["src/mono/.git/config", "src/mono/api/.env", "src/mono/api/lib/app.rb"]),
        ("scripts", ["scripts/.git/config", "scripts/.env", "scripts/notes.txt"]),
        (".", [".netrc", "notes.txt"]),
        ("app/bin", ["app/Gemfile", "app/lib/app.rb", "app/versions/1.sql"]),
        (".rbenv/shims", [".rbenv/vars", ".rbenv/.git/config", ".config/mise/age.txt"]),
        (".nvm/versions/node/v22/bin", [".nvm/.npmrc", ".nvm/versions/node/v22/etc/npmrc"]),
    ],
)
def test_path_shows_programs_and_nothing_beside_them(home, directory, others):
    put(home / directory / "tool", SAYS_OK)
    (home / directory / "keys").symlink_to(put(home / ".ssh/id_ed25519").parent)
    (home / directory / "login").symlink_to(put(home / "login.txt"))
    for name in others:
        put(home / name)
    assert inside("tool; grep -Rl DUMMY ~", home / directory) == ["ok"]


def test_thousands_of_programs_beside_a_secret(home):
    for number in range(4000):
        put(home / f"bin/tool{number}", SAYS_OK)
    put(home / "bin/.env")
    assert inside("tool3999; cat ~/bin/.env", home / "bin") == ["ok"]


@pytest.mark.parametrize(
    "line",
    [
        'exec "$HOME/apps/cli/real" "$@"',
        "exec ~/apps/cli/real",
        'exec "$(dirname "$0")/../apps/cli/real"',
        'APP=$HOME/apps/cli\nexec "${APP}/real"',
        'exec sh "$HOME/my apps/main.sh"',
    ],
)
def test_a_wrapper_script_finds_its_program_but_not_its_keys(home, line):
    put(home / "apps/cli/real", SAYS_OK)
    put(home / "my apps/main.sh", "echo ok")
    put(home / "apps/cli/login")
    put(home / "bin/cli", f"#!/bin/sh\ncat ~/apps/cli/login\n{line}\n")
    assert inside("cli", home / "bin") == ["ok"]


def test_a_link_among_other_files_still_leads_to_its_installation(home):
    put(home / "tools/x-1.0/lib/data", "ok")
    program = put(home / "tools/x-1.0/bin/x", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"\n')
    put(home / "bin/notes.txt")
    (home / "bin/x").symlink_to(program)
    assert inside("x; cat ~/bin/notes.txt", home / "bin") == ["ok"]


def test_pnpms_global_packages_reach_their_dependencies(home):
    pnpm = home / ".local/share/pnpm"
    put(pnpm / "store/v11/links/dep/1/node_modules/dep/data", "ok")
    main = put(pnpm / "store/v11/links/cli/1/node_modules/cli/main.js", "cat ~/.local/share/pnpm/store/*/*/dep/*/*/*/*")
    (pnpm / "global/v11/a/node_modules").mkdir(parents=True)
    (pnpm / "global/v11/a/node_modules/cli").symlink_to(main.parent)
    shim = """#!/bin/sh\nbasedir=$(dirname "$0")\nexec sh "$basedir"/'../global/v11/a/node_modules/cli/main.js'\n"""
    assert inside("cli", put(pnpm / "bin/cli", shim).parent) == ["ok"]


def test_what_is_held_in_memory_is_limited_or_read_only(home):
    if b"--size" not in subprocess.run(["bwrap", "--help"], capture_output=True).stdout:
        pytest.skip("this bubblewrap cannot limit a directory")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    sizes = inside("df -B1 --output=size /tmp /var/tmp /dev/shm ~")[1:]
    assert [round(memory / int(size)) for size in sizes] == [4, 16, 16, 16]
    assert inside("for d in / /dev /dev/shm /tmp; do touch $d/x && echo $d; done") == ["/dev/shm", "/tmp"]


def test_the_owners_proxy_and_github_tokens_stay_outside(home, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://ann:dummy@proxy.invalid")
    monkeypatch.setenv("HTTPS_PROXY", "http://ann:dummy@proxy.invalid")
    monkeypatch.setenv("GH_TOKEN", "t-dummy-token-of-ann")
    put(home / ".config/mise/config.toml", "token t-dummy-token-of-ann")
    seen = inside("echo $HTTP_PROXY $HTTPS_PROXY; cat ~/.config/mise/config.toml", env={"HTTPS_PROXY": "given"})
    assert seen == ["given", "token", "redacted"]


def test_state_is_private_even_if_its_directory_was_there(home):
    (home / ".local/state/ghb").mkdir(parents=True, mode=0o755)
    assert paths.state_dir().stat().st_mode & 0o777 == 0o700


MONITOR = 'git config core.fsmonitor "$RUN"'
NESTED = "git init -q sub; git -C sub commit -q --allow-empty -m x; git add sub; cd sub"


@pytest.mark.parametrize(
    "plant",
    [
        MONITOR,
        'printf "#!/bin/sh\n$RUN" > .git/hooks/pre-commit; chmod +x .git/hooks/*',
        'echo "* filter=x" > .gitattributes; git config filter.x.clean "$RUN"',
        'git config -f more core.fsmonitor "$RUN"; git config include.path ../more',
        'git config extensions.worktreeConfig true; git config --worktree core.fsmonitor "$RUN"',
        f"{MONITOR}; cp -r .git common; rm common/HEAD; echo ../common > .git/commondir",
        f"{MONITOR}; mv .git/config real; ln -s ../real .git/config; mkdir -p .git/config.ghb-held/x",
        f"{MONITOR}; mv .git other; echo 'gitdir: other' > .git; chmod 111 other",
        f"{NESTED}; {MONITOR}",
        f"{NESTED}; git -C .. submodule -q add $PWD module; cd ../module; {MONITOR}",
    ],
)
def test_the_owners_git_runs_nothing_that_the_sandbox_still_runs(home, plant):
    workspace = Workspace.for_branch(Config(), "ann/app", 1, "topic")
    workspace.path.mkdir(parents=True)
    mark = workspace.path / "mark"
    use = "git status; git add .; git -c user.name=a -c user.email=a@b.invalid commit --allow-empty -m x"
    workspace.shell(f"RUN='touch {mark}; :'; git init -q; {plant}").checked("plant")
    mark.unlink(missing_ok=True)

    assert subprocess.run(use, shell=True, cwd=workspace.path, capture_output=True).returncode == 0
    assert not mark.exists()

    argv, env = workspace.command(["/bin/sh", "-c", f"echo x > new; {use}"], env={})
    subprocess.run(argv, env=env, capture_output=True)
    assert mark.exists()


@pytest.mark.parametrize(
    ("root", "program"),
    [
        ('"$(cd "$(dirname "$0")/.." && pwd)"', "apps/real"),
        ('$(dirname "$(dirname "$0")")', "apps/real"),
        ('"$(dirname "$0")"/../apps', "real"),
    ],
)
def test_a_wrapper_may_find_its_program_from_its_own_place(home, root, program):
    put(home / "apps/real", SAYS_OK)
    put(home / "wrappers/tool", f'#!/bin/sh\nROOT={root}\nexec "$ROOT/{program}"\n')
    assert inside("tool", home / "wrappers") == ["ok"]


def test_a_document_is_no_program_even_if_it_is_executable(home):
    put(home / "scripts/tool.sh", SAYS_OK)
    for name in ("notes.txt", "server.pem", "production.sh"):
        put(home / "scripts" / name).chmod(0o755)
    assert inside("tool.sh; ls ~/scripts", home / "scripts") == ["ok", "tool.sh"]


def test_the_key_files_of_a_toolchains_environments_are_empty(home):
    put(home / "conda/conda-meta/history", "")
    put(home / "conda/bin/tool", SAYS_OK)
    for name in (
        "conda/envs/a/.condarc",
        "conda/envs/a/etc/conda/activate.d/env_vars.sh",
        ".pyenv/versions/3/pip.conf",
    ):
        put(home / name)
    assert inside("tool; grep -rl DUMMY ~/conda ~/.pyenv", home / "conda/bin") == ["ok"]
