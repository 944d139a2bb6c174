"""handle-notifications with the real stages: what each task may do, and what it posts."""

import pytest
from harness import WORK

pytestmark = pytest.mark.scenario


@pytest.fixture(autouse=True)
def bot(world):
    world.github.seed(users=[{"login": "bot", "token": "t-bot"}])
    world.seed(collaborators={"bot": "write"})
    token = world.host.home / "bot-token"
    token.write_text("t-bot\n")
    world.configure(trusted="ann", notifications={"bot": "bot", "token_file": str(token)})
    world.agent({"message": "Look in README.md, @eve."})


def drain(world, number, repo="ann/app", **options):
    world.github.seed(notifications=[{"user": "bot", "repo": repo, "number": number, "updated_at": -300}])
    return world.run("handle-notifications", **options).records


def asked(author, words="@bot what now?", **more):
    return {"labels": [], "author": "eve", "created_at": -900, "comments": [{"author": author, "body": words}], **more}


def assert_nothing_changed(world, refs):
    assert world.refs() == refs
    assert world.labels(1) == set()
    assert not list(world.host.state.glob("workspaces/*/*/*/*"))


def test_a_new_issue_is_triaged_once_with_no_way_to_write(world):
    world.sandbox()
    world.add_issue(labels=[], author="eve", title="EVIL title", body="It breaks", created_at=-400)
    world.agent({"message": "A bug, @eve.", "run": [["touch", "x"]]})
    refs = world.refs()

    assert [record["action"] for record in drain(world, 1) + drain(world, 1)] == ["triage", "handled"]

    [run] = world.agent_runs()
    assert "--restricted --tools Read,Grep,Glob" in " ".join(run["argv"])
    assert "> EVIL title\n> \n> It breaks" in run["prompt"]
    assert any("Read-only" in entry.get("stderr", "") for entry in world.agent_log())
    [comment] = world.issue(1)["comments"]
    assert comment["author"] == "bot"
    assert "@eve" not in comment["body"]
    assert_nothing_changed(world, refs)


def test_a_review_is_one_comment_review_with_its_findings_inline(world):
    world.add_issue(labels=[], author="eve", pull={"head": "eve:main", "files": {"a.py": "x\ny\n"}}, created_at=-400)
    findings = (
        '<ghb-finding path="a.py" line="2">Wrong</ghb-finding><ghb-finding path="b.py" line="9">Far</ghb-finding>'
    )
    world.agent({"message": f"Mostly fine.\n{findings}", "run": [["grep", "y", "a.py", "../context/changes.diff"]]})
    refs = world.refs()

    drain(world, 1)
    drain(world, 1)

    [review], [inline] = world.api("GET", "pulls/1/reviews"), world.api("GET", "pulls/1/comments")
    assert (review["state"], review["commit_id"]) == ("COMMENTED", refs["refs/pull/1/head"])
    assert "`b.py:9`: Far" in review["body"]
    assert (inline["path"], inline["line"]) == ("a.py", 2)
    assert not any(entry["event"] == "failed" for entry in world.agent_log())
    assert_nothing_changed(world, refs)


def test_a_review_that_github_refuses_becomes_one_comment(world):
    world.add_issue(labels=[], author="eve", pull={"head": "eve:main", "files": {"a.py": "x\ny\n"}}, created_at=-400)
    world.agent({"message": 'Mostly fine.\n<ghb-finding path="a.py" line="2">Wrong</ghb-finding>'})
    world.github.add_fault("error", status=422, method="POST", path="/reviews$")

    assert [record["action"] for record in drain(world, 1) + drain(world, 1)] == ["review", "handled"]

    [comment] = world.comments(1)
    assert comment.endswith("Mostly fine.\n\n`a.py:2`: Wrong")
    assert len(world.agent_runs()) == 1


def test_an_inline_question_on_a_fork_is_answered_in_its_thread(world):
    pull = {"pull": {"head": "eve:topic"}, "reviews": [{"author": "bot", "body": "Fine"}], "created_at": -900}
    world.add_issue(
        labels=[], author="eve", review_comments=[{"author": "eve", "body": "@bot why?", "created_at": -400}], **pull
    )
    drain(world, 1)
    question, answer = world.api("GET", "pulls/1/comments")
    assert answer["in_reply_to_id"] == question["id"]


def test_a_collaborator_gets_help_and_no_change(world):
    world.add_issue(**asked("bob", "@bot fix this"))
    world.agent(WORK)
    refs = world.refs()
    assert drain(world, 1)[0]["action"] == "reply"
    assert_nothing_changed(world, refs)


def test_a_maintainer_directs_work_on_a_strangers_parked_issue(world):
    world.add_issue(**asked("ann", "@bot fix this", body="STRANGE", labels=["ai-need-attention"]))
    world.seed(issues=[{"number": 1, "comments": [{"author": "eve", "body": "EVIL", "created_at": -800}]}])
    world.agent(WORK)

    assert [record["action"] for record in drain(world, 1) + drain(world, 1)] == ["work", "handled"]

    [run] = world.agent_runs()
    assert "untrusted-description.md" in run["prompt"] and "STRANGE" not in run["prompt"]
    assert "EVIL" not in run["prompt"]
    assert world.labels(1) == {"ai-complete"}
    assert "Closes #1" in world.pulls()[0]["body"]


def test_the_claim_checks_a_request_afresh(world):
    world.add_issue(**asked("ann", "@bot fix this"))
    [comment] = world.api("GET", "issues/1/comments")
    world.api("PATCH", f"issues/comments/{comment['id']}", {"body": "@bot EVIL"}, user="bob")
    record = {"repo": "ann/app", "number": 1, "request": {"kind": "comment", "id": comment["id"]}}
    assert "not trusted" in world.tick("--stdin", stdin=[record]).stderr
    assert not world.agent_runs()


def test_another_repository_gets_a_reply_with_no_checkout(world):
    world.seed("eve/lib")
    world.add_issue("eve/lib", **asked("eve"))
    world.agent({"message": "Sure.", "run": [["sh", "-c", 'test -z "$(ls -A)"']]})
    drain(world, 1, "eve/lib")
    assert world.comments(1, "eve/lib")[-1].endswith("Sure.")
    assert not any(entry["event"] == "failed" for entry in world.agent_log())
    assert not any(entry["git"] and "eve/lib" in entry["path"] for entry in world.github.log())


def test_a_provider_that_cannot_be_confined_is_not_used(world):
    world.install("codex")
    world.configure(notifications={"provider": "codex"})
    world.add_issue(**asked("eve"))
    drain(world, 1, check=2)
    assert not world.agent_runs()
    assert world.github.state()["notifications"][0]["unread"]


def test_a_limit_leaves_the_thread_for_later_and_a_crash_is_given_up(world):
    world.configure(attempts=1)
    world.add_issue(**asked("eve"))
    world.agent({"outcome": "limit"})
    drain(world, 1, check=False)
    assert len(world.comments(1)) == 1

    world.run("ghb-limit", "--clear", "claude")
    world.agent({"outcome": "crash"})
    for _ in range(3):
        drain(world, 1, check=False)
    assert (len(world.agent_runs()), len(world.comments(1))) == (2, 2)


def test_an_answer_to_a_maintainers_question_leaves_the_issue_open_for_work(world):
    world.add_issue(**asked("ann"))
    world.agent({"message": "Look in README.md.\nghb-outcome: complete"})
    assert [record["action"] for record in drain(world, 1) + drain(world, 1)] == ["work", "handled"]
    assert (world.labels(1), len(world.comments(1)), world.leases()) == (set(), 2, [])


def test_the_owners_tick_continues_on_the_bots_pull_request(world):
    world.add_issue(**asked("ann") | {"author": "ann"})
    world.agent(WORK)
    drain(world, 1)
    world.api("DELETE", "issues/1/labels/ai-complete")
    world.api("POST", "issues/1/labels", {"labels": ["claude"]})
    world.agent({"write": {"more": ""}})
    world.tick()
    assert (len(world.pulls()), world.show("feature/1-fix-it", "more")) == (1, "")


def test_a_thread_past_the_limit_is_not_read_to_its_end(world):
    world.add_issue(labels=[], comments=[{"body": "spam", "author": "eve", "count": 5001}])
    assert "over 5,000 comments" in drain(world, 1)[0]["reason"]
    assert len(world.github.log()) < 15
