"""Epics and blockers in the pipeline."""

import pytest
from harness import WORK

pytestmark = pytest.mark.scenario


def test_an_epic_is_one_item_whose_pull_request_closes_its_phases(world):
    world.add_issue(title="Epic")
    subs = [
        {"title": "SECOND", "blocked_by": [3], "labels": ["claude"]},
        {"title": "FIRST"},
        {"title": "EVIL", "author": "eve"},
        {"title": "SHUT", "state": "closed"},
        {"title": "DROPPED", "labels": ["wontfix"]},
    ]
    world.seed(issues=[sub | {"parent": 1} for sub in subs])
    world.seed("ann/site", issues=[{"title": "ELSEWHERE", "parent": "ann/app#1"}])
    world.agent(WORK | {"message": "Half of it.\nghb-outcome: need-attention"})
    world.tick()
    assert "Closes #2" not in world.pulls()[0]["body"]
    assert "has the open pull request" in world.run("ghb-discover", "--explain").records[1]["skipped"]

    world.api("DELETE", "issues/1/labels/ai-need-attention")
    world.agent(WORK)
    world.tick()
    world.tick()

    _, run = world.agent_runs()
    assert run["prompt"].index("FIRST") < run["prompt"].index("SECOND") < run["prompt"].index("ELSEWHERE")
    assert "EVIL" not in run["prompt"]
    assert "SHUT" not in run["prompt"]
    [pull] = world.pulls()
    assert [line for line in pull["body"].splitlines() if "Closes" in line] == ["Closes #1", "Closes #3", "Closes #2"]
    assert "DROPPED" not in run["prompt"]
    assert "stay open after a merge: ann/site#1, ann/app#4, ann/app#6" in world.comments(1)[-1]


@pytest.mark.parametrize(
    ("subs", "reason"),
    [
        ([{}, {"labels": ["ai-in-progress"]}], "ann/app#3 has ai-in-progress"),
        ([{}, {"labels": ["ai-need-attention"]}], "ann/app#3 has ai-need-attention"),
        ([{"author": "eve"}], "each open sub-issue"),
        ([{"labels": ["ai-complete"]}, {"blocked_by": [2]}], "blocked by ann/app#2"),
        ([{"state": "closed"}, {"parent": 2, "author": "eve"}], "each open sub-issue"),
    ],
)
def test_an_epic_waits_for_its_sub_issues(world, subs, reason):
    world.add_issue()
    world.seed(issues=[{"parent": 1} | sub for sub in subs])
    assert reason in world.run("ghb-discover", "--explain").records[0]["skipped"]


def test_a_sub_issue_that_was_begun_is_finished_before_its_epic_starts(world):
    world.add_issue(labels=[])
    sub = world.add_issue(parent=1)
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    world.tick()
    world.api("POST", "issues/1/labels", {"labels": ["claude"]})
    world.api("DELETE", f"issues/{sub}/labels/ai-need-attention")
    assert [record["number"] for record in world.run("ghb-discover").records] == [sub]


@pytest.mark.parametrize(("blocker", "waits"), [(3, True), (2, False)])
def test_a_sub_issue_waits_for_its_epics_outside_blocker(world, blocker, waits):
    world.seed(issues=[{"body": f"Blocked by #{blocker}"}, {"parent": 1, "labels": ["claude"]}, {}])
    assert ("skipped" in world.run("ghb-discover", "--explain").records[0]) == waits


@pytest.mark.parametrize("blocked", [{"blocked_by": [1]}, {"body": "Depends on #1"}])
@pytest.mark.parametrize("through_a_sub_issue", [False, True])
def test_an_item_waits_for_its_blocker_at_no_cost(world, blocked, through_a_sub_issue):
    world.add_issue(labels=[])
    world.add_issue(**{} if through_a_sub_issue else blocked)
    if through_a_sub_issue:
        world.add_issue(labels=[], parent=2, **blocked)
    assert "blocked by ann/app#1" in world.tick("--stdin", stdin=[{"repo": "ann/app", "number": 2}]).stderr
    world.tick()
    world.github.reset_log()
    assert world.tick().records == []
    assert sum(entry["cost"] for entry in world.github.log()) == 0

    world.api("PATCH", "issues/1", {"state": "closed"})
    world.tick()
    assert "ai-complete" in world.labels(2)


def test_epic_and_sub_parked_by_a_limit_both_come_back(world):
    world.add_issue()
    world.agent(WORK, [{"times": 1, "outcome": "limit"}])
    world.tick()
    epic = world.add_issue(labels=["auto-ai"], title="Epic")
    world.add_issue(labels=["auto-ai"], parent=epic)
    world.add_issue(labels=[], parent=epic)
    for _ in range(2):
        world.tick()
    world.run("ghb-limit", "--clear", "claude")
    for _ in range(3):
        world.tick()
    assert "ai-complete" in world.labels(epic)


def test_epic_and_sub_with_a_pull_request_each_do_not_wait_for_each_other(world):
    world.add_issue(labels=[], title="Epic")
    world.add_issue(parent=1)
    world.add_issue(parent=1, labels=[])
    world.tick()
    world.api("POST", "issues/1/labels", {"labels": ["claude"]})
    world.tick()
    assert len(world.pulls()) == 2
    for n in (1, 2):
        world.api("DELETE", f"issues/{n}/labels/ai-complete")
    assert [record["number"] for record in world.run("ghb-discover").records] == [2]


@pytest.mark.parametrize("label", ["wontfix", "done"])
def test_children_of_a_left_out_sub_epic_are_left_out(world, label):
    world.add_issue(labels=[], title="Epic")
    world.add_issue(parent=1, labels=["wontfix"] if label == "wontfix" else ["claude"])
    world.add_issue(parent=2, labels=[], title="GRANDCHILD")
    world.add_issue(parent=1, labels=[])
    world.tick()
    world.api("POST", "issues/1/labels", {"labels": ["claude"]})
    world.tick()
    assert "Closes #3" not in world.pulls()[-1]["body"]


def test_waiting_on_a_parents_blocker_is_free(world):
    world.seed(
        issues=[{"body": "Blocked by #3, #999\nDepends on acme/private#4"}, {"parent": 1, "labels": ["claude"]}, {}]
    )
    world.tick()
    world.tick()
    world.github.reset_log()
    world.tick()
    assert [(e["path"], e["status"]) for e in world.github.log() if e["cost"]] == []


def test_a_large_epic_has_every_phase_and_says_what_it_left_out(world):
    world.add_issue(title="Epic")
    world.seed(issues=[{"title": "SHELVED"}, {"body": "EVIL", "edited_by": "bob", "parent": 1}])
    world.seed(issues=[{"title": "Step", "parent": 1, "count": 26}])
    world.api("POST", "issues/1/sub_issues", {"sub_issue_id": world.api("GET", "issues/2")["id"]}, user="bob")
    world.tick()
    prompt = world.agent_runs()[0]["prompt"]
    assert "Phase 26:" in prompt
    assert "SHELVED" not in prompt
    assert "EVIL" not in prompt
    assert "Closes #2\n" not in world.pulls()[0]["body"]
    assert "attached by bob, who is not trusted: ann/app#2" in world.comments(1)[-1]
    assert "edited by someone who is not trusted: ann/app#3" in world.comments(1)[-1]


def test_an_epic_whose_sub_issues_cannot_be_read_waits(world):
    world.add_issue()
    world.seed(issues=[{"parent": 1}])
    world.github.add_fault("error", path="/sub_issues", status=404, count=1)
    assert "refused to list" in world.run("ghb-discover", "--explain").records[0]["skipped"]
