"""What the agent is told, and how its report is read."""

import pytest
from harness import WORK

CHANGE = {"run": [["mktemp", "-p", "."]]}
REPORT = "I fixed the parser.\n<ghb-pr>\nFix B\n\nB was broken.\n</ghb-pr>"
COMPLETE = f"{REPORT}\n\n**ghb-outcome**: complete"
ANSWER = {"match": "stated no outcome", "write": {}, "commit": None, "message": "ghb-outcome: complete"}


def assert_reported(world):
    [pull] = world.pulls()
    assert "ai-complete" in world.labels(1)
    assert "I fixed the parser." in world.comments(1)[0]
    assert "ghb-outcome" not in world.comments(1)[0]
    assert pull["title"] == "Fix B"
    assert "B was broken." in pull["body"]


def use(world, provider):
    world.install(provider)
    if provider == "aider":
        world.configure(providers={"aider": {"command": "aider"}})
    world.add_issue(labels=[provider], body="THE TASK")


def resume(world, label="ai-complete"):
    world.api("DELETE", f"issues/1/labels/{label}")
    world.tick()
    return world.agent_runs()[-1]["prompt"]


@pytest.mark.parametrize("provider", ["claude", "codex"])
def test_a_hooks_message_after_the_summary_loses_nothing(world, provider):
    use(world, provider)
    world.agent(WORK | {"say": [COMPLETE], "message": "Lint is clean."})
    world.tick()
    assert_reported(world)
    assert len(world.agent_runs()) == 1


@pytest.mark.parametrize("provider", ["claude", "aider"])
def test_a_missing_outcome_is_asked_for_without_the_task(world, provider):
    use(world, provider)
    world.agent(WORK | {"message": REPORT}, [ANSWER])
    world.tick()
    assert_reported(world)
    first, second = world.agent_runs()
    assert "THE TASK" not in second["prompt"]
    if provider == "claude":
        assert first["id"] in second["argv"]
    else:
        assert "I fixed the parser." in second["prompt"]


@pytest.mark.parametrize("answer", [{"message": "Done."}, {"outcome": "crash"}])
def test_it_is_asked_for_once_and_the_summary_stays(world, answer):
    world.add_issue()
    world.agent(WORK | {"message": REPORT}, [ANSWER | answer])
    world.tick()
    assert len(world.agent_runs()) == 2
    assert "ai-need-attention" in world.labels(1)
    assert "I fixed the parser." in world.comments(1)[0]
    assert world.pulls()[0]["title"] == "Fix B"


def test_a_further_turn_keeps_the_pull_requests_text(world):
    world.add_issue()
    world.configure(verify="test -e mended")
    mend = {"match": "check failed", "write": {"mended": ""}, "message": "Done.\nghb-outcome: complete"}
    world.agent(WORK | {"message": COMPLETE}, [mend])
    world.tick()
    assert_reported(world)


@pytest.mark.scenario
@pytest.mark.parametrize(("tag", "title"), [("ghb-pr", "Fix B"), ("ghb-pr replace", "Merge main")])
def test_a_follow_up_rewords_the_pull_request_only_on_purpose(world, tag, title):
    world.configure(follow_up=["conflicts"])
    world.add_issue()
    world.agent(WORK | {"message": COMPLETE})
    world.tick()
    world.push("main", {"fix-1.txt": "other\n"})
    message = f"<{tag}>Merge main\nMerged.</ghb-pr>\nghb-outcome: complete"
    world.agent({"run": [["git", "merge", "-X", "ours", "origin/main"]], "message": message})

    world.tick()

    _, follow_up = world.agent_runs()
    assert "> Fix B" in follow_up["prompt"]
    assert "> B was broken." in follow_up["prompt"]
    [pull] = world.pulls()
    assert pull["title"] == title
    assert ("B was broken." in pull["body"]) == (title == "Fix B")


@pytest.mark.scenario
def test_a_later_round_keeps_a_drafts_description_and_never_sees_a_strangers_edit(world):
    world.add_issue()
    world.agent(WORK | {"message": f"{REPORT}\nghb-outcome: need-attention"})
    world.tick()
    world.agent(CHANGE)
    resume(world, "ai-need-attention")
    assert "B was broken." in world.pulls()[0]["body"]

    world.api("PATCH", "pulls/2", {"title": "EVIL", "body": world.pulls()[0]["body"] + "\nEVIL"}, user="bob")
    prompt = resume(world)

    assert "EVIL" not in prompt
    assert "Its title is withheld" in prompt
    assert "Its description is withheld" in prompt


def test_the_prompt_says_what_was_withheld_and_names_an_invisible_character(world):
    strangers = world.add_issue(author="eve", body="EVIL", labels=[])
    body = f"See #{strangers}.<!-- EVIL -->\n\n```\n\ufeffid,name\n```"
    world.add_issue(body=body, comments=[{"body": "EVIL", "author": "eve"}] * 2)
    world.tick()
    prompt = world.agent_runs()[0]["prompt"]
    assert "EVIL" not in prompt
    assert "not trusted wrote or edited: 2" in prompt
    assert "HTML comments or invisible characters: 1" in prompt
    assert f"after the first 30: ann/app#{strangers}" in prompt
    assert "⟨U+FEFF⟩id,name" in prompt


def test_a_review_comment_comes_with_its_hunk_and_without_a_stale_line(world):
    world.add_issue(
        pull={"head": "topic", "files": {"a.py": "moved = 1\n", "b.py": "stayed = 1\n"}},
        review_comments=[
            {"body": "This", "path": "a.py", "replies": [{"body": "Yes"}]},
            {"body": "That", "path": "b.py"},
        ],
    )
    world.push("topic", {"a.py": "import os\nmoved = 1\n"})
    world.tick()
    prompt = world.agent_runs()[0]["prompt"]
    assert prompt.count("+moved = 1") == prompt.count("+stayed = 1") == 1
    assert "a.py (outdated" in prompt
    assert "a.py:1" not in prompt
    assert "b.py:1" in prompt
    assert "Withheld" not in prompt
