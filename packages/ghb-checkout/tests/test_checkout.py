from pathlib import Path

import pytest
from harness import WORK

ASKS = WORK | {"message": "Which?\nghb-outcome: need-attention"}


def checkout(world, number, repo="ann/app"):
    return world.run("ghb-checkout", stdin=[{"repo": repo, "number": number}]).records[0]["workspace"]


@pytest.mark.parametrize(
    ("title", "branch"),
    [
        ("Crème brûlée: fix @{x}..lock", "feature/1-creme-brulee-fix-x-lock"),
        ("修复错误", "feature/1-issue"),
        ("--force $(reboot)", "feature/1-force-reboot"),
        ("word " * 40, "feature/1-" + "-".join(["word"] * 10)),
    ],
)
def test_any_title_gives_a_valid_branch(world, title, branch):
    assert checkout(world, world.add_issue(title=title))["branch"] == branch


def test_any_default_branch_and_a_branch_called_feature(world):
    world.seed("ann/old", default_branch="release/trunk", branches={"feature": {"x": "x"}})
    world.add_issue("ann/old")
    world.tick("--repo", "ann/old")
    assert world.show("feature-1-fix-it", "fix-1.txt", "ann/old") == "fixed\n"
    assert len(world.pulls("ann/old")) == 1


def test_an_issue_continues_on_a_trusted_pull_request_but_not_on_a_strangers(world):
    world.add_issue()
    world.add_issue(labels=[], body="Closes #1", author="eve", pull={"head": "eve:feature/1-evil"})
    world.add_issue(labels=[], body="Closes #1", author="bob", pull={"head": "bobs"})
    assert checkout(world, 1)["branch"] == "feature/1-fix-it"
    world.add_issue(labels=[], body="Fixes #1", pull={"head": "anns"})
    assert checkout(world, 1)["branch"] == "anns"


def test_after_its_pull_request_is_closed_an_issue_gets_a_new_branch_and_a_new_one(world):
    world.add_issue()
    world.tick()
    world.api("PATCH", "pulls/2", {"state": "closed"})
    world.api("DELETE", "issues/1/labels/ai-complete")

    world.tick()

    assert len(world.pulls()) == 2
    assert world.git("rev-list", "--count", "main..feature/1-fix-it-2") == "1"


def test_a_merged_branch_is_not_taken_up_again(world):
    world.add_issue()
    world.add_issue(labels=[], pull={"head": "feature/1-fix-it"}, state="merged")
    assert checkout(world, 1)["branch"] == "feature/1-fix-it-2"


def test_local_commits_are_kept_and_merged_with_the_remote(world):
    world.add_issue()
    world.agent(ASKS)
    world.tick()
    path = Path(checkout(world, 1)["path"])
    (path / "local.txt").write_text("mine")
    world.run("sh", "-c", "git add . && git commit -m Local", cwd=path)
    world.push("feature/1-fix-it", {"remote.txt": "theirs"})

    checkout(world, 1)

    assert {"local.txt", "remote.txt", "fix-1.txt"} <= {each.name for each in path.iterdir()}


def test_a_pull_request_from_the_default_branch_is_parked(world):
    world.seed(branches={"release": {"r": "r"}})
    main = world.push("main", {"m": "m"})
    n = world.add_issue(pull={"head": "main", "base": "release"})
    world.tick(check=1)
    assert "never pushes" in world.comments(n)[0]
    assert world.refs()["refs/heads/main"] == main
    assert not world.agent_runs()


def add_submodule(world, url, commit, repo="ann/app"):
    clone = world.root / f"clone-{commit}"
    world.run("git", "clone", world.github.clone_url(repo, "t-ann"), clone)
    (clone / ".gitmodules").write_text(f'[submodule "lib"]\npath = vendor/my lib\nurl = {url}\n')
    script = f"git add .gitmodules && git update-index --add --cacheinfo '160000,{commit},vendor/my lib'"
    world.run("sh", "-c", f"{script} && git -c user.name=a -c user.email=a@b.c commit -m Sub && git push", cwd=clone)


def test_a_private_submodule_is_initialised_in_the_sandbox(world):
    world.sandbox()
    world.seed("ann/lib", private=True, files={"lib.py": "library"})
    add_submodule(world, "../lib.git", world.refs("ann/lib")["refs/heads/main"])
    world.add_issue()
    world.agent({"run": [["cp", "vendor/my lib/lib.py", "copy.py"]]})
    world.tick()
    assert world.show("feature/1-fix-it", "copy.py") == "library"


def test_a_submodule_that_cannot_be_had_stops_the_item(world):
    add_submodule(world, "../gone.git", "1" * 40)
    n = world.add_issue()
    world.tick(check=1)
    assert "submodule" in world.comments(n)[0]
    assert not world.agent_runs()


def test_nested_submodules_are_initialised_and_a_merged_bump_is_not_undone(world):
    world.seed("ann/inner", private=True, files={"inner.py": "inner"})
    world.seed("ann/lib", private=True)
    add_submodule(world, "../inner", world.refs("ann/inner")["refs/heads/main"], "ann/lib")
    add_submodule(world, f"{world.github.url}/ann/lib.git", world.refs("ann/lib")["refs/heads/main"])
    world.add_issue()
    world.agent(ASKS | {"run": [["cp", "vendor/my lib/vendor/my lib/inner.py", "copy.py"]]})
    world.tick()
    assert world.show("feature/1-fix-it", "copy.py") == "inner"

    bumped = world.push("main", {"new.py": "n"}, repo="ann/lib")
    add_submodule(world, f"{world.github.url}/ann/lib.git", bumped)
    world.api("DELETE", "issues/1/labels/ai-need-attention")
    world.agent({"run": [["git", "merge", "--no-edit", "main"]]})
    world.tick()

    assert world.git("rev-parse", "feature/1-fix-it:vendor/my lib") == bumped


def test_a_colleagues_branch_with_our_kind_of_name_is_left_alone(world):
    world.add_issue()
    world.add_issue(labels=[], author="bob", pull={"head": "feature/1-bobs"})
    assert checkout(world, 1)["branch"] == "feature/1-fix-it"


@pytest.mark.parametrize("status", [404, 501])
def test_a_server_that_keeps_no_record_of_pushes_is_no_obstacle(world, status):
    world.add_issue(pull={"head": "anns"})
    world.github.add_fault("error", path="/activity", status=status)
    assert checkout(world, 1)["branch"] == "anns"
