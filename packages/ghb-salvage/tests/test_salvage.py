from pathlib import Path

import pytest
from harness import WORK

BRANCH = "feature/1-fix-it"


def test_uncommitted_work_is_committed_as_ghb(world):
    world.add_issue()
    world.agent({"write": {"left.txt": "over"}, "outcome": "crash"})
    world.tick(check=1)
    assert (
        world.git("log", "-1", "--format=%an: %s", BRANCH) == "ghb: chore: salvage uncommitted work after a failed run"
    )
    assert world.pulls()[0]["pull"]["draft"]


@pytest.mark.parametrize("move", ["git checkout main", "git checkout -b other main", "git checkout --detach main"])
def test_work_reaches_the_items_branch_wherever_the_agent_went(world, move):
    main = world.refs()["refs/heads/main"]
    world.add_issue()
    world.agent(WORK | {"run": [["sh", "-c", f"{move} && echo late > late.txt"]]})

    world.tick()

    assert world.git("ls-tree", "--name-only", BRANCH).split() == ["README.md", "fix-1.txt", "late.txt"]
    assert world.refs()["refs/heads/main"] == main


def test_a_stash_keeps_the_workspace(world):
    world.add_issue()
    world.agent(WORK | {"run": [["sh", "-c", "echo idea >> README.md && git stash"]]})
    [record] = world.tick().records
    assert Path(record["workspace"]["path"]).exists()
    assert "stashed is not pushed" in world.comments(1)[0]


def test_a_refused_push_keeps_the_workspace_and_parks_the_item(world):
    world.seed(protected=[BRANCH])
    world.add_issue()

    [record] = world.tick(check=1).records

    assert Path(record["workspace"]["path"], "fix-1.txt").exists()
    assert world.labels(1) == {"claude", "ai-need-attention"}
    assert "refused the push" in world.comments(1)[0]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo changed > big.bin", "Git LFS"),
        (
            "git clone -q . inner && git add inner",
            "nested",
        ),
    ],
)
def test_content_that_a_push_would_lose_parks_the_item(world, script, reason):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    world.seed(files={".gitattributes": "*.bin filter=lfs -text\n", "big.bin": pointer})
    world.add_issue()
    world.agent({"run": [["sh", "-c", f"cp -n big.bin seen.txt; {script}"]]})

    [record] = world.tick(check=1).records

    assert Path(record["workspace"]["path"], "seen.txt").read_text() == pointer
    assert reason in world.comments(1)[0]
    assert f"refs/heads/{BRANCH}" not in world.refs()


def shell(script):
    return {"run": [["sh", "-c", script]]}


@pytest.mark.parametrize("then", ["git checkout main", f"git checkout {BRANCH}", "git tag v1"])
def test_work_on_a_branch_of_the_agents_own_is_gathered(world, then):
    world.add_issue()
    world.agent(shell(f"git checkout -b 001-spec && echo a > a && git add a && git commit -m Spec && {then}"))
    world.tick()
    assert world.show(BRANCH, "a") == "a\n"
    assert "ai-complete" in world.labels(1)


def test_a_backup_branch_and_a_nested_repository_are_named_but_do_not_block_the_push(world):
    world.add_issue()
    backup = "git checkout -b backup main && touch old && git add old && git commit -m Old && git checkout -"
    world.agent(WORK | shell(f"{backup} && git init inner && echo more > more.txt"))
    world.tick()
    assert world.git("ls-tree", "--name-only", BRANCH).split() == ["README.md", "fix-1.txt", "more.txt"]
    assert all(name in world.comments(1)[0] for name in ("`backup`", "`inner/`"))


def test_an_unrelated_branch_that_the_agent_visited_is_not_merged(world):
    world.push("release", {"release.txt": "r"})
    world.add_issue()
    world.agent(WORK | shell("git checkout release && echo o > note.txt"))
    world.tick()
    assert world.git("ls-tree", "--name-only", BRANCH).split() == ["README.md", "fix-1.txt", "note.txt"]


def test_line_ends_that_were_never_normalised_are_no_change(world):
    world.seed(files={".gitattributes": "*.bat text eol=crlf\n", "my file.bat": "a\r\n"})
    world.add_issue()
    world.agent(shell("touch *.bat") | {"message": "The answer is 42.\nghb-outcome: complete"})
    world.tick()
    assert world.pulls() == []


@pytest.mark.parametrize("during_the_run", [False, True])
def test_a_commit_that_the_owner_removed_does_not_come_back(world, during_the_run):
    world.add_issue()
    world.agent(
        WORK
        | shell("touch bad && git add bad && git commit -m BAD")
        | {"message": "Which?\nghb-outcome: need-attention"}
    )
    world.tick()
    rewind = f"git push --force {world.github.clone_url('ann/app', 't-ann')} {BRANCH}~1:refs/heads/{BRANCH}"
    if not during_the_run:
        world.run("sh", "-c", f"git clone --bare {world.github.url}/ann/app.git c && cd c && {rewind}")
    world.api("DELETE", "issues/1/labels/ai-need-attention")
    world.agent(shell(f"{rewind if during_the_run else ':'}; touch new && git add new && git commit -m New"))

    world.tick()

    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["New", "Fix 1"]
