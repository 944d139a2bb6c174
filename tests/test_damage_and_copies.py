"""Git's failures, damaged stores and workspaces, and hosts that could be taken for each other."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import WORK, wait_for

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"


def store_of(world):
    [store] = world.host.state.glob("stores/*/ann/app.git")
    return store


def zero_fill(files):
    files = [path for path in files if path.is_file()]
    assert files
    for path in files:
        path.chmod(0o600)
        path.write_bytes(bytes(path.stat().st_size))


def kept(world):
    return [row for row in world.run("ghb-status").records if row["state"] == "kept"]


def leave_unpushed_work(world):
    """Issue 1 has a commit that only its workspace holds, and waits for its next run."""
    world.add_issue()
    world.seed(protected=[BRANCH])
    world.tick(check=False)
    world.seed(protected=[])
    world.api("DELETE", "issues/1/labels/ai-need-attention")
    world.agent({"write": {"more.txt": "more"}, "commit": "More"})


@pytest.mark.parametrize("damaged", ["objects/??/*", "objects/pack/*.pack", "**/*"])
def test_a_zero_filled_store_is_made_anew_and_unpushed_work_survives(world, damaged):
    leave_unpushed_work(world)
    if damaged.endswith("pack"):
        subprocess.run(["git", "-C", store_of(world), "repack", "-adq"], env=world.host.env, check=True)
    zero_fill(store_of(world).glob(damaged))

    world.tick()

    assert world.labels(1) == {"claude", "ai-complete"}
    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["More", "Fix 1"]
    [row] = kept(world)
    assert (row["repo"], row["number"], Path(row["path"]).is_dir()) == ("ann/app", None, True)


def test_one_damaged_file_of_the_base_costs_a_new_item_no_attempt(world):
    world.add_issue()
    world.tick()
    blob = world.git("rev-parse", "main:README.md")
    zero_fill([store_of(world) / "objects" / blob[:2] / blob[2:]])
    number = world.add_issue()
    world.tick()
    assert "ai-complete" in world.labels(number)


@pytest.mark.parametrize("harm", ["rm -rf .git", "rm -rf .git; git init -q", "rm -rf .git/objects/??"])
@pytest.mark.parametrize("sandboxed", [False, True])
def test_a_workspace_whose_repository_is_destroyed_is_set_aside_with_its_files(world, harm, sandboxed):
    if sandboxed:
        world.sandbox()
    world.add_issue()
    steps = f"echo mine >mine.txt; git add .; git commit -qm Mine; {harm}"
    world.agent(WORK, [{"times": 1, "write": {}, "commit": None, "run": [["sh", "-c", steps]]}])
    world.tick(check=False)
    if "ai-need-attention" in world.labels(1):
        world.api("DELETE", "issues/1/labels/ai-need-attention")

    world.tick()

    assert world.labels(1) == {"claude", "ai-complete"}
    assert world.show(BRANCH, "fix-1.txt") == "fixed\n"
    [row] = kept(world)
    assert [path.read_text() for path in Path(row["path"]).rglob("mine.txt")] == ["mine\n"]
    shutil.rmtree(row["path"])
    assert not kept(world)


def test_a_fetch_that_cannot_succeed_names_a_remedy_and_leaves_no_partial_pack(world):
    world.add_issue()
    claimed = world.run("ghb-claim", stdin=world.run("ghb-discover").records).records
    litter = store_of(world) / "objects/pack/tmp_pack_abc"
    litter.write_text("half")
    world.github.add_fault("error", git=True, path="git-upload-pack", status=403)
    assert "give the token read access" in world.run("ghb-checkout", stdin=claimed, check=1).stderr
    assert not litter.exists()


def test_the_owners_git_settings_do_not_reach_the_store_or_the_clone(world):
    """The wrapper makes git ignore GIT_CONFIG_GLOBAL, as 2.31 does."""
    git = world.host.tools / "git"
    real = git.readlink()
    git.unlink()
    git.write_text(f'#!/bin/sh\nunset GIT_CONFIG_GLOBAL\nexec {real} "$@"\n')
    git.chmod(0o755)
    settings = '[init]\ndefaultObjectFormat = sha256\n[filter "lfs"]\nsmudge = false\nclean = cat\nrequired = true\n'
    (world.host.home / ".gitconfig").write_text(settings)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 8\n"
    world.push("main", {".gitattributes": "*.bin filter=lfs\n", "big.bin": pointer})
    world.add_issue()
    world.tick()
    assert "ai-complete" in world.labels(1)


def test_a_store_in_the_wrong_object_format_heals(world):
    world.add_issue()
    world.tick()
    store = store_of(world)
    shutil.rmtree(store)
    subprocess.run(["git", "init", "-q", "--bare", "--object-format=sha256", store], env=world.host.env, check=True)
    number = world.add_issue()
    world.tick()
    assert "ai-complete" in world.labels(number)


def test_a_push_that_github_rejects_for_a_while_parks_nothing(world):
    world.add_issue()
    git_dir = Path(world.github.state()["repos"]["ann/app"]["git_dir"])
    hook, tries = git_dir / "hooks/update", git_dir / "tries"
    hook.write_text(
        f'#!/bin/sh\ncase $1 in refs/heads/*) echo >>{tries}; [ "$(wc -l <{tries})" -gt 3 ] && exit\n'
        'echo "fatal error in commit_refs" >&2; exit 1;; esac\n'
    )
    hook.chmod(0o755)
    world.tick()
    assert (world.labels(1), len(tries.read_text())) == ({"claude", "ai-complete"}, 4)


@pytest.mark.parametrize("rival", ["copy", "other case", "former name"])
def test_a_live_lease_is_not_taken_for_ones_own_dead_one(world, rival):
    world.add_issue()
    gate, waiting = world.gate()
    world.agent(WORK, [{"times": 1, "run": [waiting]}])
    tick = world.start("handle-issues")
    wait_for(world.agent_runs)

    if rival == "copy":
        other = world.add_host()
        shutil.copytree(world.host.state, other.state, symlinks=True)
        assert other.tick().records == []
    else:
        world.seed(former_name="ann/old")
        assert world.tick("--repo", "Ann/App" if rival == "other case" else "ann/old").records == []

    gate.touch()
    world.finish(tick)
    assert (len(world.agent_runs()), world.labels(1)) == (1, {"claude", "ai-complete"})
