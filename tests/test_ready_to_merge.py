"""setup and verify, follow-ups, and the brakes."""

import json
import time

import pytest
from harness import WORK, wait_for

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"
CHANGE = {"run": [["mktemp", "-p", "."]], "write": {}, "commit": None}


def files(world):
    return world.git("ls-tree", "-r", "--name-only", BRANCH).split()


def settle(world):
    """Tick until nothing is left to do. That costs no quota."""
    world.tick()
    world.github.reset_log()
    assert world.tick().records == []
    assert sum(entry["cost"] for entry in world.github.log()) == 0


def test_a_failed_setup_is_reported_and_costs_no_tokens(world):
    world.add_issue()
    world.configure(setup="echo no such package; false; echo unreached")
    world.tick(check=1)
    assert not world.agent_runs()
    assert "no such package" in world.comments(1)[0]
    assert "ai-need-attention" in world.labels(1)


def test_a_failing_verify_is_fixed_in_a_second_round_and_neither_command_leaves_files(world):
    world.add_issue()
    world.configure(
        setup="mkdir deps; touch deps/lib; echo x >> README.md",
        verify="touch report.xml; git ls-files --error-unmatch fixed || { echo TEST 'FAILED'; false; }",
    )
    world.agent({"run": [["cp", "deps/lib", "copy"]]}, [{"match": "TEST FAILED", "write": {"fixed": ""}}])

    world.tick()

    first, second = world.agent_runs()
    assert first["id"] in second["argv"]
    assert files(world) == ["README.md", "copy", "fixed"]
    assert world.show(BRANCH, "README.md") == world.show("main", "README.md")
    assert "**Verified**" in world.comments(1)[0]
    assert not world.pulls()[0]["pull"]["draft"]


def test_verify_stops_at_its_cap_with_a_draft(world):
    world.add_issue()
    world.configure(verify="echo STILL RED; false")
    world.tick()
    assert len(world.agent_runs()) == 3
    assert "ai-need-attention" in world.labels(1)
    assert "```text\nSTILL RED" in world.comments(1)[0]
    assert world.pulls()[0]["pull"]["draft"]


def test_verify_keeps_setups_empty_directories_and_leaves_no_commit_or_repository(world):
    world.add_issue()
    verify = "test -d tmp/pids; git init -q out/fixture; touch junk; git add junk; git commit -qm Junk"
    world.configure(setup="mkdir -p tmp/pids", verify=verify)
    world.tick()
    assert (files(world), len(world.agent_runs())) == (["README.md", "fix-1.txt"], 1)
    assert "ai-complete" in world.labels(1)


@pytest.mark.parametrize("said", [{}, {"message": "I fixed it.\n<ghb-pr>Fix it</ghb-pr>\nghb-outcome: complete"}])
def test_complete_with_neither_a_change_nor_an_answer_needs_attention(world, said):
    world.add_issue()
    world.agent(said)
    world.tick()
    assert "ai-need-attention" in world.labels(1)


def test_the_pull_request_has_the_agents_words_until_a_person_edits_it(world):
    world.add_issue()
    for title in ("First", "Second", "Third"):
        message = f"Summary\n<ghb-pr>\n{title}\n\n## Why\n{title} reason\n</ghb-pr>\nghb-outcome: complete"
        world.agent(CHANGE | {"message": message})
        world.tick()
        world.api("DELETE", "issues/1/labels/ai-complete")
        if title == "Second":
            world.api("PATCH", "pulls/2", {"body": world.pulls()[0]["body"] + "\nMine"})
    [pull] = world.pulls()
    assert pull["title"] == "Second"
    assert pull["body"].endswith("\nMine")
    assert "Closes #1\n\n## Why\nSecond reason\n" in pull["body"]
    assert "reason" not in world.comments(1)[0]


@pytest.fixture
def complete(world):
    """Issue 1 is complete, with the pull request 2."""
    world.configure(follow_up=["ci", "reviews", "conflicts"], follow_up_rounds=2)
    world.add_issue()
    world.tick()
    world.agent(CHANGE)
    settle(world)


def fail_ci(world, ref=BRANCH):
    world.seed(
        runs=[
            {
                "name": "CI",
                "ref": ref,
                "conclusion": "failure",
                "jobs": [{"name": "unit", "log": "x\n" * 9000 + "BOOM ```"}],
            }
        ]
    )


def run_ci(world, job, **run):
    world.seed(runs=[{"name": "CI", "ref": BRANCH, "conclusion": "failure", "jobs": [job], **run}])


def review(world, user="ann", body="Rename this"):
    comment = {"path": "fix-1.txt", "line": 1, "body": body}
    world.api("POST", "pulls/2/reviews", {"event": "COMMENT", "comments": [comment]}, user=user)
    return world.api("GET", "pulls/2/comments")[-1]["id"]


def conflict(world):
    world.push("main", {"fix-1.txt": f"{time.time_ns()}\n"})


@pytest.mark.usefixtures("complete")
class TestFollowUp:
    def test_red_ci_is_taken_once_over_all_hosts(self, world):
        other = world.add_host()
        other.configure(follow_up="ci")
        fail_ci(world)
        world.seed(statuses=[{"context": "lint", "state": "failure", "ref": BRANCH, "description": "2 problems"}])
        [record] = other.run("ghb-discover").records
        assert (record["task"], len(record["causes"])) == ("follow-up", 2)
        world.agent({"message": "It is flaky.\nghb-outcome: complete"})

        world.tick()
        other.tick("--stdin", stdin=[record])
        other.tick()

        _, run = world.agent_runs()
        assert "BOOM ```\n````" in run["prompt"]
        assert "2 problems" in run["prompt"]
        assert len(run["prompt"]) < 20_000
        assert world.labels(1) == {"claude", "ai-complete"}
        settle(world)

    def test_red_ci_turns_green_and_its_log_is_fetched_without_the_token(self, world):
        fail_ci(world)
        world.tick()
        assert [entry["token"] for entry in world.github.log() if "_blob" in entry["path"]] == [None]
        world.seed(check_runs=[{"name": "unit", "ref": BRANCH}])
        settle(world)
        assert (len(world.agent_runs()), len(files(world))) == (2, 3)
        assert not world.pulls()[0]["pull"]["draft"]

    def test_a_token_that_cannot_read_checks_reads_jobs(self, world):
        world.github.add_fault("error", path="/check-runs", status=403)
        fail_ci(world)
        world.tick()
        assert "BOOM" in world.agent_runs()[1]["prompt"]

    def test_a_check_that_is_red_on_the_base_too_and_a_strangers_review_are_no_cause(self, world):
        fail_ci(world)
        fail_ci(world, "main")
        review(world, user="eve")
        settle(world)
        assert len(world.agent_runs()) == 1

    @pytest.mark.parametrize("can_read_checks", [True, False])
    def test_causes_that_do_not_stand_start_nothing(self, world, can_read_checks):
        if not can_read_checks:
            world.github.add_fault("error", path="/check-runs", status=403)
        fail_ci(world)
        run_ci(world, {"name": "unit"}, conclusion="success")
        run_ci(world, {"name": "deploy", "began": False, "log": None}, name="Deploy")
        world.api("POST", "pulls/2/reviews", {"event": "COMMENT", "body": "LGTM"})
        world.configure(trusted=["ann", "bob"])
        world.api("POST", "pulls/2/reviews", {"event": "APPROVE", "body": "LGTM"}, user="bob")
        inline = [{"path": "fix-1.txt", "line": 1, "body": "Rename this"}]
        asked = {"event": "REQUEST_CHANGES", "body": "No", "comments": inline}
        review_id = world.api("POST", "pulls/2/reviews", asked, user="bob")["id"]
        [record] = world.run("ghb-discover").records
        assert [cause.partition("-")[0] for cause in record["causes"]] in (["review", "inline"], ["inline", "review"])

        world.api("PUT", f"pulls/2/reviews/{review_id}/dismissals", {"message": "Fine after all"})

        settle(world)
        assert (len(world.agent_runs()), len(world.comments(1))) == (1, 1)

    @pytest.mark.parametrize("other", [{"name": "Nightly"}, {"event": "pull_request"}])
    def test_a_pass_in_another_workflow_or_event_hides_no_failure(self, world, other):
        fail_ci(world)
        run_ci(world, {"name": "unit"}, conclusion="success", **other)
        assert len(world.run("ghb-discover").records) == 1

    def test_the_agent_gets_the_failure_and_the_whole_log(self, world):
        log = "set up\n" * 9000 + "BOOM\n##[error]Process completed with exit code 1.\n" + f"{'clean' * 30}\n" * 200
        run_ci(world, {"name": "unit", "log": log})
        world.sandbox()
        copy = f"cp {world.host.state}/workspaces/*/*/*/*/context/job-*.log seen.txt"
        world.agent({"run": [["sh", "-c", copy]], "commit": "Copy it"})
        world.tick()
        assert "BOOM\n##[error]" in world.agent_runs()[1]["prompt"]
        assert "/context/job-" in world.agent_runs()[1]["prompt"]
        assert world.show(BRANCH, "seen.txt") == log

    def test_a_job_with_no_log_is_followed_up_with_githubs_reason(self, world):
        run_ci(world, {"name": "unit", "log": None, "annotations": ["The runner lost communication"]})
        world.tick()
        assert "The runner lost communication" in world.agent_runs()[1]["prompt"]
        assert world.labels(1) == {"claude", "ai-complete"}

    def test_one_refusal_of_check_runs_hides_nothing(self, world):
        world.github.add_fault("error", path="/check-runs", status=403, count=1)
        world.seed(check_runs=[{"name": "other", "ref": BRANCH, "conclusion": "failure"}])
        assert len(world.run("ghb-discover").records) == 1

    def test_a_token_that_cannot_read_statuses_sees_the_rest_and_fails_the_doctor(self, world):
        def verdict():
            found = world.run("ghb-doctor", "--no-cron", check=False).records
            return next(each for each in found if each["check"] == "follow-up")

        assert verdict()["status"] == "ok"
        world.github.add_fault("error", path=r"/status\?", status=403)
        settle(world)
        fail_ci(world)
        assert len(world.run("ghb-discover").records) == 1
        assert verdict()["status"] == "fail"
        assert "Commit statuses" in verdict()["message"]

    @pytest.mark.parametrize("path", ["/pulls/2$", "/pulls/2/reviews"])
    def test_a_pull_request_that_cannot_be_read_holds_up_no_other_item(self, world, path):
        world.github.add_fault("error", method="GET", path=path, status=422)
        number = world.add_issue()
        assert [record["number"] for record in world.run("ghb-discover").records] == [number]
        [row] = [each for each in world.run("ghb-status").records if each.get("number") == 1]
        assert "could not look for follow-ups" in row["reason"]

    def test_it_is_off_by_default(self, world):
        world.configure(follow_up=None)
        fail_ci(world)
        assert world.tick().records == []

    def test_a_review_is_answered_in_its_thread_and_so_is_one_that_came_mid_run(self, world):
        root = review(world)
        gate, waiting = world.gate()
        world.agent(
            {"run": [waiting], "message": f'<ghb-reply thread="{root}">Renamed.</ghb-reply>\nghb-outcome: complete'}
        )
        tick = world.start("handle-issues")
        wait_for(lambda: len(world.agent_runs()) == 2)
        assert world.labels(1) == {"claude", "ai-in-progress"}
        late = review(world, body="And this")
        gate.touch()
        world.finish(tick)
        settle(world)

        assert "And this" in world.agent_runs()[2]["prompt"]
        replies = [each for each in world.api("GET", "pulls/2/comments") if each.get("in_reply_to_id")]
        assert [each["in_reply_to_id"] for each in replies] == [root, late]
        assert replies[0]["body"].endswith("Renamed.")
        assert len(world.agent_runs()) == 3

    def test_an_agent_resolves_a_conflict(self, world):
        conflict(world)
        world.agent({"run": [["git", "merge", "-X", "ours", "--no-edit", "origin/main"]]})
        world.tick()
        settle(world)
        assert len(world.agent_runs()) == 2
        assert world.refs()["refs/heads/main"] in world.git("rev-list", BRANCH)
        assert "ai-complete" in world.labels(1)

    def test_a_conflict_that_stays_needs_attention(self, world):
        conflict(world)
        world.tick()
        assert "not resolved" in world.comments(1)[-1]

    def test_no_agent_runs_where_git_can_merge(self, world):
        world.push(BRANCH, {".gitattributes": "*.txt merge=union\n"})
        conflict(world)
        world.tick()
        assert len(world.agent_runs()) == 1
        assert world.refs()["refs/heads/main"] in world.git("rev-list", BRANCH)
        assert "ai-complete" in world.labels(1)

    def test_a_failed_follow_up_keeps_its_causes(self, world):
        fail_ci(world)
        world.agent(CHANGE, [{"times": 1, "outcome": "crash", "run": []}])
        world.tick(check=1)
        world.tick()
        assert "BOOM" in world.agent_runs()[2]["prompt"]

    def test_an_interrupted_follow_up_keeps_its_causes_on_any_host_and_counts(self, world):
        other = world.add_host()
        other.configure(follow_up="ci", follow_up_rounds=1)
        fail_ci(world)
        world.agent(CHANGE, [{"times": 1, "outcome": "max_turns"}])
        world.tick()
        other.tick()
        assert "BOOM" in world.agent_runs()[2]["prompt"]

        fail_ci(world)
        other.tick(check=1)
        assert "follow_up_rounds" in world.comments(1)[-1]

        world.api("DELETE", "issues/1/labels/ai-need-attention")
        other.tick()
        assert "BOOM" in world.agent_runs()[3]["prompt"]
        assert "This is a follow-up" not in world.agent_runs()[3]["prompt"]

    def test_a_pull_request_that_is_closed_between_two_runs_is_not_replaced(self, world):
        fail_ci(world)
        world.agent(CHANGE, [{"times": 1, "outcome": "max_turns"}])
        world.tick()
        world.api("PATCH", "pulls/2", {"state": "closed"})
        world.tick()
        settle(world)
        assert (len(world.pulls()), len(world.agent_runs()), world.leases()) == (1, 2, [])
        assert world.labels(1) == {"claude", "ai-complete"}

    def test_a_red_check_waits_for_its_result_on_the_base(self, world):
        fail_ci(world)
        world.seed(check_runs=[{"name": "unit", "ref": "main", "status": "in_progress", "conclusion": None}])
        assert world.tick().records == []

    @pytest.mark.parametrize("cause", [fail_ci, review, conflict])
    def test_each_cause_stops_at_the_cap(self, world, cause):
        world.agent({"run": [["git", "merge", "-X", "ours", "--no-edit", "origin/main"], ["mktemp", "-p", "."]]})
        for _ in range(3):
            cause(world)
            world.tick(check=False)
        settle(world)
        assert len(world.agent_runs()) == 3
        assert world.labels(1) == {"claude", "ai-need-attention"}
        assert "follow_up_rounds" in world.comments(1)[-1]


def skipped(world):
    return [record.get("skipped", "") for record in world.run("ghb-discover", "--explain").records]


def test_the_reserve_holds_until_the_window_resets(world):
    world.configure(jobs=1, providers={"claude": {"reserve": "20%"}})
    world.seed(issues=[{"labels": ["claude"], "count": 2}])
    reset = int(time.time()) + 3600
    info = {"status": "allowed_warning", "resetsAt": reset, "rateLimitType": "five_hour", "utilization": 0.85}
    result = {"type": "result", "subtype": "success", "result": "Done.\nghb-outcome: complete"}
    world.agent(
        WORK | {"lines": [json.dumps({"type": "rate_limit_event", "rate_limit_info": info}), json.dumps(result)]}
    )

    world.tick()
    assert len(world.agent_runs()) == 1
    assert "15% of its allowance is left" in skipped(world)[1]

    stored = world.host.state / "pauses.json"
    stored.write_text(stored.read_text().replace(str(reset), str(reset - 7200)))
    world.tick()
    assert len(world.agent_runs()) == 2


def test_hours_are_local_and_may_span_midnight(world):
    world.add_issue()
    hour = time.gmtime().tm_hour
    world.configure(hours=f"{(hour + 2) % 24}:00-{(hour - 1) % 24}:00")
    assert "`hours`" in skipped(world)[0]
    assert world.tick().records == world.tick("--stdin", stdin=[{"repo": "ann/app", "number": 1}]).records == []
    assert world.tick(env={"TZ": "Asia/Tokyo"}).records


def test_max_open_prs_holds_even_a_parallel_batch_until_a_review(world):
    world.configure(max_open_prs=2)
    world.seed(issues=[{"labels": ["claude"], "count": 4}])
    world.tick("--stdin", stdin=[{"repo": "ann/app", "number": n} for n in range(1, 5)])
    settle(world)
    assert len(world.pulls()) == 2
    assert sum("max_open_prs" in reason for reason in skipped(world)) == 2

    world.api("POST", "pulls/5/reviews", {"event": "APPROVE"}, user="bob")
    world.tick()
    assert len(world.pulls()) == 3


def test_max_open_prs_holds_the_items_that_a_limit_had_parked(world):
    world.configure(max_open_prs=2)
    world.add_issue()
    world.agent({"outcome": "limit"})
    world.tick()
    world.seed(issues=[{"labels": ["auto-ai"], "count": 3}])
    for _ in range(3):
        world.tick()
    world.agent()
    world.run("ghb-limit", "--clear", "claude")
    world.tick()
    settle(world)
    assert len(world.pulls()) == 2


def pause_claude(world):
    n = world.add_issue()
    world.agent({"outcome": "limit"})
    world.tick()
    world.api("PATCH", f"issues/{n}", {"state": "closed"})
    world.agent()


def test_a_closed_issue_on_a_paused_provider_holds_no_budget(world):
    world.install("codex")
    world.configure(max_open_prs=1)
    pause_claude(world)
    n = world.add_issue(labels=["codex"])
    world.tick()
    world.tick()
    assert "ai-complete" in world.labels(n)


def test_second_verify_is_not_broken_by_the_firsts_directory(world):
    world.add_issue()
    world.configure(verify="mkdir out; touch out/report; test -e fixed || { echo TEST 'FAILED'; false; }")
    world.agent(WORK, [{"match": "TEST FAILED", "write": {"fixed": ""}}])
    world.tick()
    assert "ai-complete" in world.labels(1), world.comments(1)


def test_interrupted_follow_up_keeps_its_cause_while_base_is_building(world):
    world.configure(follow_up=["ci"])
    world.add_issue()
    world.tick()
    other = world.add_host()
    other.configure(follow_up="ci")
    fail_ci(world)
    world.agent(CHANGE, [{"times": 1, "outcome": "max_turns"}])
    world.tick()
    world.push("main", {"other": "x"})
    world.seed(check_runs=[{"name": "unit", "ref": "main", "status": "in_progress", "conclusion": None}])
    other.tick()
    assert "BOOM" in world.agent_runs()[2]["prompt"]


def test_closed_pull_request_of_a_limit_parked_follow_up_is_not_replaced(world):
    world.configure(follow_up=["ci"])
    world.add_issue(labels=["auto-ai"])
    world.tick()
    fail_ci(world)
    world.agent(CHANGE | {"outcome": "limit"})
    world.tick()
    world.tick()
    world.api("PATCH", "pulls/2", {"state": "closed"})
    world.agent(CHANGE)
    world.run("ghb-limit", "--clear", "claude")
    world.tick()
    assert len(world.pulls()) == 1
