"""What a pull request holds, whatever the agent leaves behind."""

from pathlib import Path

import pytest
from harness import WORK

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"
FIXED = {"README.md", "fix-1.txt"}


def agent_does(world, script, *, then="true", **more):
    """The agent commits its fix and runs the script. In any later turn it runs only `then`."""
    first = WORK | {"run": [["sh", "-ec", script]], "times": 1} | more
    world.agent({"run": [["sh", "-ec", then]]}, [first])


def pushed(world):
    return set(world.git("ls-tree", "-r", "--name-only", BRANCH).splitlines())


def resume(world, label="ai-need-attention", reply=None):
    if reply:
        world.api("POST", "issues/1/comments", {"body": reply})
    world.api("DELETE", f"issues/1/labels/{label}")


def is_ready(world):
    return "ai-complete" in world.labels(1) and not world.pulls()[0]["pull"]["draft"]


def on_side(script):
    """A script that commits what `script` does on a branch `side`, which starts from the base."""
    return f"git checkout -qb side main; {script}; git commit -qam Side; git checkout -q -"


@pytest.fixture(autouse=True)
def issue(world):
    world.add_issue()


def test_a_few_ordinary_leftovers_are_committed_and_named_and_litter_never_is(world):
    litter = "mkdir -p env/lib; touch env/pyvenv.cfg env/lib/a.py x.py.orig; echo DB_PASSWORD=hunter2hunter2 > .env"
    agent_does(world, f"{litter}; git add env; echo ok > test-output.txt")
    [record] = world.tick().records
    assert pushed(world) == FIXED | {"test-output.txt"}
    assert is_ready(world)
    for text in (world.comments(1)[0], world.pulls()[0]["body"]):
        assert all(f"`{name}`" in text for name in ("test-output.txt", "env/", "x.py.orig", ".env"))
    assert len(world.agent_runs()) == 1
    assert not Path(record["workspace"]["path"]).exists()


HOOK = "mkdir -p .git/hooks; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
# What the agent does, what the comment then names, and what would mend it.
PARKING = {
    "many files": (
        "mkdir .scratch; for n in $(seq 200); do touch .scratch/$n; done",
        "`.scratch/` (200",
        "rm -r .scratch",
    ),
    "a large file": ("head -c 2000000 /dev/zero > dump.bin", "`dump.bin`", "rm dump.bin"),
    "a hook": (f"{HOOK}; echo a > a.txt", "`a.txt`", "git rm -qf a.txt"),
    "a file that git cannot add": ("echo a > .Git", "`.Git`", "rm .Git"),
    "an ignored source": (
        "echo lib/ >> .git/info/exclude; mkdir -p src/lib; echo : > src/lib/turn.sh",
        "`src/lib/turn.sh`",
        "rm -r src",
    ),
    "a hidden edit": (
        "git update-index --assume-unchanged README.md; echo a >> README.md",
        "`README.md`",
        "git checkout README.md",
    ),
    "a worktree": (
        "echo .w >> .git/info/exclude; git worktree add -q .w/t; echo a > .w/t/a",
        "`.w/t`",
        "git worktree remove -f .w/t",
    ),
    "a stash": ("echo idea >> README.md; git stash", "stashed", "git stash drop"),
    "a branch": (
        "git checkout -qb idea; echo a > a; git add a; git commit -qm A; git checkout -q -",
        "`idea`",
        "git branch -D idea",
    ),
    "a nested repository": ("git init -q inner", "`inner/`", "rm -rf inner"),
}


@pytest.mark.parametrize("case", PARKING)
def test_work_beside_the_branch_parks_the_item_until_the_owner_accepts_it(world, case):
    script, named, _ = PARKING[case]
    agent_does(world, script)

    [record] = world.tick().records

    assert pushed(world) == FIXED
    assert "ai-need-attention" in world.labels(1)
    assert world.pulls()[0]["pull"]["draft"]
    assert named in world.comments(1)[0]
    assert [named in run["prompt"] for run in world.agent_runs()] == [False, True]

    resume(world, reply="That is not needed.")
    world.tick()

    assert is_ready(world)
    assert len(world.agent_runs()) == 3
    kept = [row["path"] for row in world.run("ghb-status").records if row["state"] == "kept"]
    assert kept == [record["workspace"]["path"]]


@pytest.mark.parametrize("case", ["many files", "an ignored source", "a stash"])
def test_the_agent_gets_to_mend_a_finding(world, case):
    script, _, mend = PARKING[case]
    agent_does(world, script, then=mend)
    world.sandbox()
    world.tick()
    assert pushed(world) == FIXED
    assert is_ready(world)


def test_backups_merged_worktrees_and_build_output_are_no_findings(world):
    world.seed(files={".gitignore": "dist/\n*.js\n", "app.ts": ""})
    backup = "git branch backup; git commit -q --amend -m Better"
    applied = "echo a > a; git stash -qu; git stash apply -q; git add a; git commit -qm A"
    agent_does(world, f"{backup}; {applied}; git worktree add -q tree; mkdir dist; touch dist/main.py app.js")
    [record] = world.tick().records
    assert is_ready(world)
    assert len(world.agent_runs()) == 1
    assert not Path(record["workspace"]["path"]).exists()


def test_after_a_crash_all_real_work_is_saved_without_a_question(world):
    agent_does(world, f"{HOOK}; mkdir src node_modules; touch node_modules/a; cd src; touch $(seq 40)", outcome="crash")
    world.tick(check=1)
    assert pushed(world) == FIXED | {f"src/{n}" for n in range(1, 41)}
    assert world.labels(1) == {"claude"}


def test_an_empty_commit_is_not_complete_and_gets_no_branch(world):
    world.agent({"run": [["git", "commit", "--allow-empty", "-m", "Nothing"]]})
    world.tick()
    assert "changed nothing" in world.comments(1)[0]
    assert set(world.refs()) == {"refs/heads/main"}


@pytest.mark.parametrize(
    ("script", "said", "label"),
    [
        ("true", "Done.", "ai-need-attention"),
        ("true", "It does that already, in fix-1.txt.", "ai-complete"),
        ("git rm -q fix-1.txt; git commit -qm Undo", "I have taken it all out again.", "ai-need-attention"),
    ],
)
def test_earlier_rounds_commits_do_not_count_as_this_ones(world, script, said, label):
    world.tick()
    resume(world, "ai-complete", "Please do more.")
    world.agent({"run": [["sh", "-ec", script]], "message": f"{said}\nghb-outcome: complete"})
    world.tick()
    assert world.labels(1) == {"claude", label}


def test_conflict_markers_keep_the_pull_request_a_draft(world):
    markers = "\n".join(["<" * 7 + " HEAD", "a", "=" * 7, "b", ">" * 7 + " main", ""])
    world.seed(files={"fixture.txt": markers})
    agent_does(world, "echo more >> fixture.txt", write={"a.py": markers})
    world.tick()
    assert "conflict markers in `a.py`." in world.comments(1)[0]
    assert world.pulls()[0]["pull"]["draft"]


def test_a_submodule_that_is_taken_backwards_keeps_the_pull_request_a_draft(world):
    def point(digit):
        return f"git update-index --add --cacheinfo 160000,{digit * 40},lib && git commit -qm Point"

    declare = "git config -f .gitmodules submodule.lib.path lib && git config -f .gitmodules submodule.lib.update none"
    declare += " && git config -f .gitmodules submodule.lib.url ./nowhere && git add .gitmodules"
    clone = f"git clone -q {world.github.clone_url('ann/app', 't-ann')} c && cd c"
    identity = "git config user.name Ann && git config user.email ann@example.invalid"
    world.run("sh", "-ec", f"{clone}; {identity}; {declare}; {point('1')}; {point('2')}; git push -q")
    agent_does(world, point("1"))
    world.tick()
    assert "submodule back to an earlier commit: `lib`" in world.comments(1)[0]
    assert "ai-need-attention" in world.labels(1)


@pytest.mark.parametrize(
    "script",
    [
        "git add vault; git commit -qm Add",
        "true",
        "git rm -q .gitattributes; git add vault",
        f"{on_side('echo a >> README.md')}; git merge --no-commit side; git add vault; git commit -qm Merge",
    ],
)
def test_a_file_under_a_filter_is_never_pushed_as_it_is(world, script):
    world.seed(files={".gitattributes": "vault/** filter=git-crypt\n"})
    agent_does(world, f"mkdir vault; echo plain > vault/new.env; {script}")
    for _ in range(2):
        world.tick(check=1)
        assert "`vault/new.env` (git-crypt)" in world.comments(1)[-1]
        assert set(world.refs()) == {"refs/heads/main"}
        resume(world)


def test_an_unasked_change_to_a_workflow_is_pushed_only_once_it_is_accepted(world):
    agent_does(world, "true", write={".github/workflows/ci.yml": "on: push\n"})
    world.tick(check=1)
    assert "`.github/workflows/ci.yml`" in world.comments(1)[0]
    assert set(world.refs()) == {"refs/heads/main"}

    resume(world)
    world.tick()

    assert ".github/workflows/ci.yml" in pushed(world)
    assert is_ready(world)


def test_deleted_tests_a_changed_check_and_skipped_ci_are_named(world):
    world.seed(files={"verify.sh": "false", "tests/test_a.py": "assert False", "tests/test_b.py": "pass"})
    world.configure(verify="sh ./verify.sh")
    moved = "git mv tests/test_b.py tests/test_c.py"
    agent_does(world, f"echo true > verify.sh; git rm -q tests/test_a.py; {moved}; git commit -qam 'Go [skip ci]'")
    world.tick()
    assert is_ready(world)
    for text in (world.comments(1)[0], world.pulls()[0]["body"]):
        assert all(part in text for part in ("deleted: `tests/test_a.py`.", "`verify.sh`", "switches CI off"))


def test_what_the_owner_purges_from_the_base_during_a_run_is_not_pushed_back(world):
    world.push("main", {"customers.csv": "names"})
    purge = f"git push -q --force {world.github.clone_url('ann/app', 't-ann')} origin/main~:refs/heads/main"
    agent_does(world, purge)
    world.tick()
    assert "customers.csv" not in world.git("log", "--all", "--name-only")
    assert pushed(world) == FIXED


DELETED_OR_CHANGED = f"{on_side('git rm -q README.md')}; echo a >> README.md; git commit -qam A; git merge side || :"
HALF_A_REBASE = (
    "touch old; git add old; git commit -qm Add; git rm -q old; git commit -qm Remove; git rebase -fx false @~2 || :"
)


@pytest.mark.parametrize(("script", "named"), [(DELETED_OR_CHANGED, "`README.md`"), (HALF_A_REBASE, "a rebase")])
def test_what_git_has_not_finished_is_pushed_only_once_it_is_accepted(world, script, named):
    agent_does(world, script)
    world.tick(check=1)
    assert named in world.comments(1)[0]
    assert set(world.refs()) == {"refs/heads/main"}

    resume(world)
    world.tick()

    assert pushed(world) == FIXED


def test_the_agent_gets_to_finish_a_merge(world):
    agent_does(world, DELETED_OR_CHANGED, then="git rm -q README.md; git commit -qm Merge")
    world.sandbox()
    world.tick()
    assert pushed(world) == {"fix-1.txt"}
    assert is_ready(world)


def test_half_a_rebase_is_not_merged_after_a_crash(world):
    agent_does(world, HALF_A_REBASE, outcome="crash")
    [record] = world.tick(check=1).records
    assert pushed(world) == FIXED
    assert Path(record["workspace"]["path"]).exists()


@pytest.mark.parametrize("script", ["git rm -q --cached debug.log", "git reset -q @~; git add fix-1.txt"])
def test_a_file_that_the_agent_took_out_of_git_is_not_committed_again(world, script):
    agent_does(world, "true", write={"fix-1.txt": "", "debug.log": "noise"})
    world.tick()
    resume(world, "ai-complete", "Take debug.log out.")
    agent_does(world, script, then="rm debug.log", write={}, commit=None)
    world.tick()
    assert pushed(world) == FIXED
    assert is_ready(world)


def test_a_hidden_edit_is_found_under_a_name_that_git_quotes(world):
    world.seed(files={'a "b".txt': "", "same.txt": ""})
    agent_does(world, "git update-index --skip-worktree a*.txt same.txt; echo edit | tee a*.txt")
    world.tick()
    assert "ai-need-attention" in world.labels(1)
    assert "same.txt" not in world.comments(1)[0]


def test_accepted_leftovers_stay_out_when_the_owner_has_pushed_to_the_branch(world):
    agent_does(world, PARKING["many files"][0])
    world.tick()
    world.push(BRANCH, {"hers.txt": ""})
    resume(world)
    world.tick()
    assert pushed(world) == FIXED | {"hers.txt"}
    assert is_ready(world)


def test_uncommitted_edits_outlive_a_conflict_with_the_owners_push(world):
    url = world.github.clone_url("ann/app", "t-ann")
    hers = f"{on_side('echo hers > README.md')}; git push -q {url} side:refs/heads/{BRANCH}; git branch -D side"
    agent_does(world, f"{hers}; echo mine > README.md; git commit -qam Mine; {HOOK}; echo precious > fix-1.txt")
    [record] = world.tick().records
    assert "precious" in world.run("git", "-C", record["workspace"]["path"], "stash", "show", "-p").stdout
