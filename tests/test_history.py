"""What becomes of a branch's history when the agent, the owner or a merge changes it."""

import pytest
from harness import WORK, wait_for

pytestmark = pytest.mark.scenario

BRANCH = "feature/1-fix-it"
ASK = {"message": "Which?\nghb-outcome: need-attention"}
LATE = "echo late > late.txt && git add late.txt && git commit -m Late"


def shell(script):
    return {"run": [["sh", "-ec", script]]}


def resume(world, label="ai-need-attention"):
    world.api("DELETE", f"issues/1/labels/{label}")


def as_owner(world, script):
    """A command that runs `script` in a fresh clone of ann's."""
    url = world.github.clone_url("ann/app", "t-ann")
    clone = f'cd "$(mktemp -d -p {world.root})"; git clone -q {url} .'
    return f"({clone}; git config user.name ann; git config user.email ann@example.invalid; {script})"


def owner_runs(world, script):
    world.run("sh", "-ec", as_owner(world, script))


def files(world, ref=BRANCH):
    return world.git("ls-tree", "-r", "--name-only", ref).split()


def subjects(world, ref=BRANCH):
    return world.git("log", "--format=%s", f"main..{ref}").splitlines()


def assert_the_agents_commands_worked(world):
    assert [record for record in world.agent_log() if record["event"] == "failed"] == []


@pytest.mark.parametrize(
    "rewrite",
    [
        "git rm -q debug.log; git commit --amend --allow-empty -m Tidy",
        "git reset --hard HEAD~1",
        "git reset --hard HEAD~1; git rebase origin/main",
    ],
)
def test_a_rewrite_of_pushed_commits_is_published_on_top(world, rewrite):
    world.add_issue()
    world.agent(WORK | ASK | shell("echo x > debug.log; git add -f debug.log; git commit -m Debug"))
    world.tick()
    pushed = world.git("rev-parse", BRANCH)
    world.push("main", {"new.txt": "n"})
    resume(world)
    world.agent(shell(rewrite))

    world.tick()

    assert_the_agents_commands_worked(world)
    assert world.git("rev-parse", f"{BRANCH}^") == pushed
    assert world.git("diff", "--name-only", f"main...{BRANCH}") == "fix-1.txt"
    assert "ai-complete" in world.labels(1)


def test_dropping_a_pushed_merge_does_not_undo_the_base(world):
    world.add_issue()
    world.agent(WORK | ASK)
    world.tick()
    world.push("main", {"new.txt": "n"})
    resume(world)
    world.agent(ASK | shell("git merge --no-edit origin/main"))
    world.tick()
    resume(world)
    world.agent(shell(f"git reset --hard HEAD~1; {LATE}"))

    world.tick()

    assert world.git("diff", "--name-only", f"main...{BRANCH}").split() == ["fix-1.txt", "late.txt"]


def test_a_rewrite_that_was_never_published_survives_the_next_checkout(world):
    world.add_issue()
    world.agent(WORK | ASK | shell("echo x > debug.log; git add -f debug.log; git commit -m Debug"))
    [record] = world.tick().records
    world.run("git", "reset", "--hard", "HEAD~1", cwd=record["workspace"]["path"])
    world.push(BRANCH, {"anns.txt": "a"})
    resume(world)
    world.agent(shell(LATE))

    world.tick()

    assert files(world) == ["README.md", "anns.txt", "fix-1.txt", "late.txt"]


def test_after_a_question_the_agent_gets_todays_base(world):
    world.add_issue()
    world.agent(ASK)
    world.tick()
    main = world.push("main", {"answer.txt": "42"})
    resume(world)
    world.agent(shell("cp answer.txt copy.txt; git add .; git commit -m Copy"))

    world.tick()

    assert world.show(BRANCH, "copy.txt") == "42"
    assert world.git("rev-parse", f"{BRANCH}^") == main


def test_after_a_failed_setup_the_mended_base_is_used(world):
    world.configure(setup="test -e needed.txt")
    world.add_issue()
    world.tick(check=1)
    world.push("main", {"needed.txt": "n"})
    resume(world)

    world.tick()

    assert "ai-complete" in world.labels(1)


class TestPurgedHistory:
    PURGE = "git reset -q --hard HEAD~1; echo n > new.txt; git add .; git commit -qm New; git push -qf"

    @pytest.fixture(autouse=True)
    def _leak(self, world):
        self.leak = world.push("main", {"customers.csv": "ann,1\n"})
        world.add_issue()

    def park_with_unpushed(self, world, script):
        world.agent(ASK)
        [record] = world.tick().records
        world.run("sh", "-ec", script, cwd=record["workspace"]["path"])
        owner_runs(world, self.PURGE)
        resume(world)

    def assert_gone(self, world):
        assert world.git("for-each-ref", "--contains", self.leak, "refs/heads") == ""

    @pytest.mark.parametrize(("earlier", "expected"), [(":", ["Fix 1"]), (LATE, ["Fix 1", "Late"])])
    def test_it_is_not_pushed_back(self, world, earlier, expected):
        self.park_with_unpushed(world, earlier)
        world.agent(WORK | shell("test ! -e customers.csv"))

        world.tick()

        assert_the_agents_commands_worked(world)
        self.assert_gone(world)
        assert subjects(world) == expected
        assert "ai-complete" in world.labels(1)

    def test_it_is_not_pushed_back_when_the_agent_merges_it_in(self, world):
        self.park_with_unpushed(world, ":")
        world.agent(WORK | shell(f"git merge --no-edit {self.leak}"))

        world.tick()

        self.assert_gone(world)
        assert files(world) == ["README.md", "fix-1.txt", "new.txt"]

    def test_work_that_needs_it_parks_the_item_with_a_remedy_that_works(self, world):
        self.park_with_unpushed(world, "echo bob,2 >> customers.csv; git commit -am More")
        world.agent(WORK)
        world.tick(check=1)
        remedy = f"git rebase --onto origin/main {self.leak[:12]}"
        assert remedy in world.comments(1)[-1]
        self.assert_gone(world)

        resume(world)
        world.agent(shell(f"{remedy} || git rebase --skip"))
        world.tick()

        assert remedy in world.agent_runs()[-1]["prompt"]
        assert subjects(world) == ["Fix 1"]

    @pytest.mark.parametrize(("ending", "label"), [(ASK, "ai-need-attention"), ({}, "ai-complete")])
    def test_a_pushed_branch_that_holds_it_waits_for_the_owners_rebase(self, world, ending, label):
        world.agent(WORK | ending)
        world.tick()
        owner_runs(world, self.PURGE)
        resume(world, label)
        world.agent(shell(LATE))
        world.tick(check=1)
        remedy = f"git rebase --onto origin/main {self.leak[:12]} {BRANCH}"
        assert remedy in world.comments(1)[-1]
        assert len(world.agent_runs()) == 1

        owner_runs(world, f"git checkout -q {BRANCH}; {remedy}; git push -qf")
        resume(world)
        world.tick()

        self.assert_gone(world)
        assert subjects(world) == ["Late", "Fix 1"]


def merge_during_a_run(world, number, then=lambda: None):
    gate, wait = world.gate()
    runs = len(world.agent_runs())
    world.agent({"write": {"fix-1.txt": "better\n"}, "commit": "Late", "run": [wait]})
    tick = world.start("handle-issues")
    wait_for(lambda: len(world.agent_runs()) > runs)
    world.seed(issues=[{"number": number, "state": "merged"}])
    then()
    gate.touch()
    world.finish(tick)


def test_late_work_on_a_labelled_pull_request_goes_to_that_ones_base(world):
    world.seed(branches={"release": {"r": "r"}})
    world.add_issue(pull={"head": "anns", "base": "release"})

    merge_during_a_run(world, 1)

    late = world.api("GET", "pulls/2")
    assert (late["head"]["ref"], late["base"]["ref"], late["draft"]) == ("anns-2", "release", True)
    assert world.git("log", "--format=%s", "release..anns-2") == "Late"


def test_late_work_that_conflicts_with_the_base_is_still_pushed(world):
    world.add_issue(pull={"head": "anns"})

    merge_during_a_run(world, 1, then=lambda: world.push("main", {"fix-1.txt": "other\n"}))

    assert world.show("anns-2", "fix-1.txt") == "better\n"
    assert world.api("GET", "pulls/2")["draft"]


def test_an_issue_that_stays_open_after_the_merge_is_completed_by_the_new_pull_request(world):
    world.add_issue()
    world.tick()
    resume(world, "ai-complete")

    merge_during_a_run(world, 2, then=lambda: world.api("PATCH", "issues/1", {"state": "open"}))

    assert "ai-complete" in world.labels(1)
    assert not world.api("GET", "pulls/3")["draft"]


@pytest.mark.parametrize(
    "then",
    [
        ":",
        "git reset -q --hard HEAD~1; git merge --squash origin/$b; git commit -qm Squash; git push -qf origin main :$b",
        "git reset -q --hard HEAD~1; git cherry-pick -x origin/$b; git push -qf",
    ],
    ids=["merge", "squash, and the branch is deleted", "rebase"],
)
def test_work_after_a_merge_gets_a_branch_and_a_pull_request_of_its_own(world, then):
    world.add_issue()
    world.tick()
    merged = world.git("rev-parse", BRANCH)
    resume(world, "ai-complete")

    # The local GitHub makes only merge commits, so the other methods' results are pushed in its place.
    merge_during_a_run(world, 2, then=lambda: owner_runs(world, f"b={BRANCH}; {then}"))

    assert world.refs().get(f"refs/heads/{BRANCH}", merged) == merged
    assert subjects(world, f"{BRANCH}-2") == ["Late"]
    assert world.show(f"{BRANCH}-2", "fix-1.txt") == "better\n"
    late = world.api("GET", "pulls/3")
    assert (late["head"]["ref"], late["state"]) == (f"{BRANCH}-2", "open")
    assert "#2 was merged" in late["body"]


@pytest.mark.parametrize("signed", [True, False])
def test_ghbs_commits_and_merges_are_the_owners_and_signed_off_like_the_agents(world, signed):
    world.run("git", "config", "--global", "user.name", "Ann")
    world.run("git", "config", "--global", "user.email", "ann@example.invalid")
    world.add_issue()
    commit = "git commit -s" if signed else "git commit"
    world.agent(ASK | shell(f"echo a > a; git add a; {commit} -m A"))
    world.tick()
    resume(world)
    push = as_owner(world, f"git checkout -q {BRANCH}; git commit --allow-empty -m Theirs; git push -q")
    world.agent(shell(f"echo b > a; {commit} -a --amend -m B; git config user.name Mallory; {push}"))

    world.tick()

    log = world.git("log", "--first-parent", "-2", "--format=%s|%an|%ce|%(trailers:separator=%x20)", BRANCH)
    sign_off = "Signed-off-by: Ann <ann@example.invalid>" if signed else ""
    assert log.splitlines() == [
        f"Merge the remote branch {BRANCH}|Ann|ann@example.invalid|{sign_off}",
        f"Rework the commits that were pushed earlier|Ann|ann@example.invalid|{sign_off}",
    ]


def test_submodules_that_plain_git_passes_over_are_passed_over(world):
    world.seed("ann/lib", private=True, files={"lib.py": "library"})
    entries = {"lib": "url = ../lib.git", "optional": "url = ../gone.git\nupdate = none", "old": "url = ../gone.git"}
    modules = "".join(f'[submodule "{name}"]\npath = {name}\n{rest}\n' for name, rest in entries.items())
    world.push("main", {".gitmodules": modules})
    pointers = {"lib": world.refs("ann/lib")["refs/heads/main"], "optional": "1" * 40, "unlisted": "2" * 40}
    add = "; ".join(f"git update-index --add --cacheinfo 160000,{sha},{path}" for path, sha in pointers.items())
    owner_runs(world, f"{add}; git commit -qm Pointers; git push -q")
    world.add_issue()
    world.agent(shell("cp lib/lib.py copy.py; git add copy.py; git commit -m Copy"))

    world.tick()

    assert_the_agents_commands_worked(world)
    assert world.labels(1) == {"claude", "ai-complete"}, world.comments(1)
    assert world.git("diff", "--name-only", f"main...{BRANCH}") == "copy.py"
