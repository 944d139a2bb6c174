"""Refusals that the real GitHub gives, and that must not cost a finished run its result."""

import pytest
from test_ready_to_merge import review

INVALID_HEAD = {
    "message": "Validation Failed",
    "errors": [{"resource": "PullRequest", "field": "head", "code": "invalid"}],
}
PENDING_REVIEW = {
    "message": "Validation Failed",
    "errors": [{"field": "user_id", "code": "custom", "message": "user_id can only have one pending review"}],
}


def test_a_branch_that_github_does_not_know_yet_still_gets_its_pull_request(world):
    n = world.add_issue()
    world.github.add_fault("error", method="POST", path="/pulls$", status=422, reply=INVALID_HEAD, count=1)
    world.tick()
    assert world.labels(n) == {"claude", "ai-complete"}
    assert len(world.pulls()) == 1


@pytest.mark.scenario
def test_a_branch_that_github_never_finds_parks_the_item_with_the_cause(world):
    n = world.add_issue()
    world.github.add_fault("error", method="POST", path="/pulls$", status=422, reply=INVALID_HEAD)
    world.tick(check=False)
    assert world.labels(n) == {"claude", "ai-need-attention"}
    assert "does not find the branch" in world.comments(n)[-1]


@pytest.mark.scenario
def test_a_reply_that_its_thread_refuses_goes_into_the_summary(world):
    world.configure(follow_up=["reviews"])
    n = world.add_issue()
    world.tick()
    root = review(world)
    world.agent({"message": f'<ghb-reply thread="{root}">Renamed it.</ghb-reply>\nghb-outcome: complete'})
    world.github.add_fault("error", method="POST", path="/replies$", status=422, reply=PENDING_REVIEW)

    world.tick()

    assert world.labels(n) == {"claude", "ai-complete"}
    summary = world.comments(n)[-1]
    assert f"#discussion_r{root}" in summary
    assert "Renamed it." in summary
    assert world.tick().records == []
