"""Labels that choose an item's model, its effort and its place in the queue, through the real commands."""

import pytest


def queue(world):
    return [f"{each['repo'].removeprefix('ann/')}#{each['number']}" for each in world.run("ghb-discover").records]


def test_a_trusted_label_reaches_the_agent_and_the_footer(world):
    world.configure(repos=[{"name": "ann/app", "providers": {"claude": {"model": "small", "effort": "low"}}}])
    n = world.add_issue(labels=["claude", "model:Big-One"])
    world.api("POST", f"issues/{n}/labels", {"labels": ["effort:max"]}, user="bob")

    world.tick()

    assert "--model Big-One --effort low" in " ".join(world.agent_runs()[0]["argv"])
    [summary] = world.comments(n)
    assert "<sub>claude · Big-One · " in summary
    assert "`effort:max` was not followed: bob applied it" in summary
    assert "ai-complete" in world.labels(n)


@pytest.mark.scenario
def test_a_wrong_label_parks_its_own_item_and_pauses_nothing(world):
    world.configure(jobs=1)
    refused, flag = world.add_issue(labels=["claude", "model:nope"]), world.add_issue(labels=["claude", "model:--help"])
    plain = world.add_issue()
    complaint = "The model `nope` does not exist or you do not have access to it."
    world.agent(rules=[{"match": "--model\nnope", "outcome": "auth", "message": complaint}])

    world.tick(check=1)

    assert len(world.agent_runs()) == 2
    assert all("ai-need-attention" in world.labels(n) for n in (refused, flag))
    assert all(part in world.comments(refused)[0] for part in ("`model:nope`", complaint))
    assert "`model:--help` cannot be followed" in world.comments(flag)[0]
    assert "<sub>claude · scripted · " in world.comments(plain)[0]
    assert world.run("ghb-limit", "--list").records == []


def test_priority_orders_the_queue_over_all_repositories_at_no_quota(world):
    world.configure(repos=["ann/app", {"name": "ann/site", "priority": ["now", "soon"]}])
    world.seed(issues=[{"labels": ["claude", name]} for name in ("P3", "bug", "P2", "Priority: High")])
    world.seed("ann/site", issues=[{"labels": ["claude", name]} for name in ("P0", "now")])
    assert queue(world) == ["site#2", "app#4", "app#2", "site#1", "app#3", "app#1"]

    before = len(world.github.log())
    queue(world)
    assert {entry["status"] for entry in world.github.log()[before:] if entry["path"].startswith("/repos")} == {304}


@pytest.mark.scenario
def test_a_slow_repositorys_urgent_item_gets_the_next_slot(world):
    world.configure(repos=["ann/app", "ann/slow"], jobs=1)
    world.seed(issues=[{"count": 3, "labels": ["claude"]}])
    world.add_issue("ann/slow", labels=["claude", "P0"])
    queue(world)
    world.github.add_fault("delay", path="ann/slow/issues", seconds=4)
    assert queue(world)[2:] == ["app#2", "app#3"]


def test_the_last_place_under_max_open_prs_goes_to_the_most_urgent(world):
    world.configure(max_open_prs=1)
    world.seed(issues=[{"labels": ["claude"]}, {"labels": ["claude", "P1"]}])
    assert queue(world) == ["app#2"]


def test_the_recommender_goes_by_priority_first(world):
    body = "## Acceptance criteria\n- [ ] A month's invoices download as CSV"
    world.seed(issues=[{"body": body, "labels": [name]} for name in ("priority: low", "bug", "P0")])
    assert [each["number"] for each in world.run("ghb-recommend", "--dry-run").records] == [3, 2, 1]
