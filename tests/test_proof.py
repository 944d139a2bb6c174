"""The proof on a clean checkout, the services, and ghb-doctor --build."""

import sys

import psutil
import pytest
from ghb_core.model import markers
from harness import WORK

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"
ANSWER = {"message": "It is so because of the cache.\nghb-outcome: complete"}


def naming(check, behaviour=WORK):
    return behaviour | {"message": f"Done.\nghb-verify: {check}\nghb-outcome: complete"}


def tick(world, **options):
    [record] = world.tick(**options).records
    return record["report"]["outcome"], record["report"]["verified"]


def resume(world, behaviour, label="ai-complete"):
    world.agent(behaviour)
    world.api("DELETE", f"issues/1/labels/{label}")


def assert_told(world, *parts):
    for text in (world.comments(1)[-1], world.pulls()[0]["body"]):
        assert all(part in text for part in parts), text
        assert ("**Verified**" in text) != ("**Not verified**" in text)


def is_draft(world):
    return world.pulls()[0]["pull"]["draft"]


def counting(world, command):
    """The command, made to count its runs, and a function that gives the count."""
    counter = world.agent_dir / "checks"
    counter.touch()
    return f"echo >> {counter}; {command}", lambda: len(counter.read_text())


def test_the_agents_check_verifies_and_an_answer_leaves_that(world):
    world.add_issue()
    check, runs = counting(world, "grep -q fixed fix-1.txt")
    world.agent(naming(check))
    assert tick(world) == ("complete", True)
    head, body = world.git("rev-parse", BRANCH), world.pulls()[0]["body"]
    assert_told(world, "**Verified**", check, "chosen by the agent", head[:12])
    assert markers.hidden_line(world.comments(1)[0]).proof.verifies(head)
    assert '"verified": true' in (world.host.state / "history.jsonl").read_text()

    resume(world, ANSWER)
    assert tick(world) == ("complete", True)
    assert (world.pulls()[0]["body"], runs()) == (body, 1)

    world.push(BRANCH, {"fix-1.txt": "broken\n"})
    resume(world, ANSWER)
    assert tick(world) == ("complete", False)
    assert_told(world, "**Not verified**: the branch has changed")


def test_a_ready_pull_request_that_fails_its_check_becomes_a_draft_without_a_push(world):
    world.add_issue()
    world.tick()
    resume(world, {"message": "Which?\nghb-outcome: need-attention"})
    world.tick()
    assert not is_draft(world)
    world.configure(verify="test -e mended", verify_rounds=0)
    resume(world, ANSWER, "ai-need-attention")
    assert tick(world) == ("need-attention", False)
    assert is_draft(world)


@pytest.mark.parametrize(
    ("config", "behaviour", "reason"),
    [
        ({}, WORK, "named no check"),
        ({}, naming("false || true"), "would pass whatever"),
        ({"verify": False}, naming("false"), "`verify` is off"),
        ({"timeout": "3s"}, naming("sleep 60; test -e a"), "ran out of time"),
    ],
)
def test_without_a_check_the_item_completes_and_says_so(world, config, behaviour, reason):
    world.add_issue()
    world.configure(**config)
    world.agent(behaviour)
    assert tick(world) == ("complete", False)
    assert_told(world, "**Not verified**", reason)
    assert ("ghb-verify:" in world.agent_runs()[0]["prompt"]) == ("verify" not in config)


@pytest.mark.parametrize("sandboxed", [False, True])
def test_an_ignored_file_does_not_pass_the_check(world, sandboxed):
    if sandboxed:
        world.sandbox()
    world.seed(files={".gitignore": "*.dat\n"})
    world.add_issue()
    world.configure(verify="test ! -e fix-1.txt || test -e local.dat", verify_rounds=0)
    world.agent(WORK | {"write": {"fix-1.txt": "", "local.dat": ""}})
    assert tick(world) == ("need-attention", False)
    assert_told(world, "chosen by the owner", "failed on a clean checkout")
    assert is_draft(world)
    assert "base branch too" not in world.comments(1)[0]


def test_a_failed_check_cannot_be_dropped_or_resumed_away(world):
    world.add_issue()
    world.configure(verify_rounds=1)
    world.agent(naming("cat mended | tail"), [{"match": "check failed", **naming("true")}])
    assert tick(world) == ("need-attention", False)
    assert len(world.agent_runs()) == 2

    other = world.add_host()
    resume(world, {}, "ai-need-attention")
    other.tick()
    assert is_draft(world)
    assert_told(world, "`cat mended | tail`", "failed")

    resume(world, naming("test -e fix-1.txt", {}), "ai-need-attention")
    assert tick(world) == ("complete", True)
    assert_told(world, "**Verified**", "The check was `cat mended | tail` before")
    assert not is_draft(world)


def test_held_work_is_checked_only_once_it_is_accepted(world):
    world.add_issue()
    check, runs = counting(world, "test -e .github/workflows/a.yml")
    world.configure(verify=check)
    world.agent(WORK | {"write": {".github/workflows/a.yml": "on: push\n"}})
    assert tick(world, check=1) == ("need-attention", False)
    assert runs() == 0
    assert "**Not verified**" in world.comments(1)[0]
    resume(world, {}, "ai-need-attention")
    assert (tick(world), runs()) == (("complete", True), 1)


def test_a_red_base_is_run_once_and_told_and_a_question_needs_no_check(world):
    check, runs = counting(world, "false")
    world.configure(verify=check)
    for title in ("Fix it", "Fix more", "Why so"):
        world.add_issue(title=title)
    stop = {"match": "fails on the base branch too", "message": "Main is red.\nghb-outcome: need-attention"}
    world.agent(WORK, [stop, {"match": "Why so", "write": {}, "commit": None, **ANSWER}])
    world.tick()
    assert (runs(), len(world.agent_runs())) == (3, 5)
    assert all("It fails on the base branch too." in world.comments(number)[0] for number in (1, 2))
    assert all(pull["pull"]["draft"] for pull in world.pulls())
    assert "ai-complete" in world.labels(3)
    assert "erified" not in world.comments(3)[0]


@pytest.mark.parametrize("ending", [{"outcome": "limit"}, {"message": "Which?\nghb-outcome: need-attention"}])
def test_work_that_is_pushed_unchecked_drops_the_word(world, ending):
    world.add_issue()
    world.agent(naming("test -e fix-1.txt"))
    world.tick()
    resume(world, {"write": {"more": ""}, "commit": "More"} | ending)
    assert not tick(world)[1]
    assert "**Not verified**" in world.pulls()[0]["body"]
    assert not markers.hidden_line(world.comments(1)[-1]).proof.passed


def test_a_merge_after_the_check_drops_the_word(world):
    world.add_issue()
    world.agent(naming("test -e fix-1.txt"))
    world.tick()
    resume(world, {"write": {"more": ""}, "commit": "More"})
    ran = world.run("sh", "-c", "ghb-discover | ghb-route | ghb-claim | ghb-checkout | ghb-run").records
    assert ran[0]["run"]["verify"]["passed"]
    world.push(BRANCH, {"fix-1.txt": None})
    [record] = world.run("sh", "-c", "ghb-salvage | ghb-report", stdin=ran).records
    assert record["report"]["verified"] is False
    assert_told(world, "**Not verified**: the branch has changed")


def test_ghbs_own_merge_is_checked_again_without_an_agent(world):
    world.configure(follow_up="conflicts")
    lines = [f"{n}\n" for n in range(9)]
    world.seed(files={"list": "".join(lines)})
    world.add_issue()
    union = ["sh", "-c", "echo mine >> list; echo 'list merge=union' > .gitattributes; git add -A; git commit -qm Mine"]
    world.agent(naming("grep -q mine list", {"run": [union]}))
    world.tick()
    world.push("main", {"list": "".join(lines) + "theirs\n"})
    assert tick(world) == ("complete", True)
    assert len(world.agent_runs()) == 1
    assert "theirs" in world.show(BRANCH, "list")
    assert_told(world, "**Verified**", world.git("rev-parse", BRANCH)[:12])


SERVER = """import os, socket
server = socket.create_server(("127.0.0.1", 0))
print(f"PORT={server.getsockname()[1]}", file=open(os.environ["GHB_ENV"], "a"), flush=True)
if os.fork() == 0:
    os.setsid()
    while True:
        server.accept()[0].sendall(b"pong\\n")
"""
PING = "grep -q pong < /dev/tcp/127.0.0.1/$PORT"


@pytest.mark.parametrize("sandboxed", [False, True])
def test_services_run_afresh_for_the_agent_and_the_check_and_end_with_them(world, sandboxed):
    if sandboxed:
        world.sandbox(read=[sys.prefix])
    world.seed(files={"server.py": SERVER})
    world.add_issue()
    afresh = "mkdir -p 'my data'; mkdir 'my data/db'; touch 'my data/db/table' db.log"
    start = f"cat; echo NOISE; {afresh}; {sys.executable} server.py {world.root}"
    world.configure(services=start, verify=f"{PING}; test -e mended")
    work = f"{PING} && echo ok > reached; touch 'my data/wal' 'my data/new.sql'; git add -A; git commit -qm Work"
    mend = {"match": "check failed", "run": [["bash", "-c", f"{PING} && touch mended"]]}
    world.agent({"run": [["bash", "-c", work]]}, [mend])

    [record] = world.tick().records

    assert record["report"]["verified"], world.comments(1)
    pushed = world.git("ls-tree", "-r", "--name-only", BRANCH).splitlines()
    assert pushed == ["README.md", "mended", "my data/new.sql", "reached", "server.py"]
    assert "Fix it" in world.agent_runs()[0]["prompt"]
    assert not any("NOISE" in path.read_text() for path in world.host.state.rglob("transcript-*"))
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert ["server.py", str(world.root)] not in [command[-2:] for command in commands]


@pytest.mark.parametrize(("command", "reason"), [("false", "exit status 1"), ("sleep 60", "in the background")])
def test_failed_services_are_told_and_cost_no_tokens(world, command, reason):
    world.add_issue()
    world.configure(services=f"touch junk; echo port in use; {command}", timeout="3s")
    assert tick(world, check=1) == ("need-attention", False)
    assert all(part in world.comments(1)[0] for part in ("`services` failed", reason, "port in use"))
    assert not world.agent_runs()
    assert not world.pulls()


def test_an_agent_that_broke_the_services_may_mend_them(world):
    world.add_issue()
    world.configure(services="test ! -e broken", verify="test -e fix-1.txt")
    mend = {"match": "`services` command failed", "write": {}, "run": [["rm", "broken"]]}
    world.agent(WORK | {"write": {"fix-1.txt": "", "broken": ""}}, [mend])
    assert tick(world) == ("complete", True)


@pytest.mark.parametrize(("verify", "status"), [("test -e made", "ok"), ("echo RED; false", "fail")])
def test_the_doctor_builds_the_base(world, verify, status):
    world.configure(setup="touch made", services="test -e made", verify=verify)
    records = world.run("ghb-doctor", "--build", "--no-cron", check=int(status == "fail")).records
    built = {each["check"]: each for each in records if each["check"].startswith("build")}
    statuses = {name: each["status"] for name, each in built.items()}
    assert statuses == {"build: setup": "ok", "build: services": "ok", "build: verify": status}
    assert ("): RED" in built["build: verify"]["message"]) == (status == "fail")


@pytest.mark.parametrize("word", ["true", "Yes", "on"])
def test_a_bare_verify_true_is_refused(world, word):
    world.host.config_file.write_text(f"repos: [ann/app]\nverify: {word}\n")
    assert "line 2: verify: give the command" in world.run("ghb-discover", check=2).stderr
