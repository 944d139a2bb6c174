"""What the records say, through the real command."""

import json

from local_github.gql.registry import RESOLVERS, failure
from local_github.rest import show

CLEAR = "## Acceptance criteria\n- [ ] A month's invoices download as CSV"
PAUSE = "<!-- claude-automation -->\nComplexity pause: there are four designs."


def seed(world, *issues, repo="ann/app", **more):
    return world.seed(repo, issues=[{"body": CLEAR, **issue} for issue in issues], **more)


def ranked(world, *args):
    return {record["number"]: record for record in world.run("ghb-recommend", "--dry-run", *args).records}


def check(world, expected):
    """Exactly these units, each with a "category: reason" that holds the text."""
    found = {number: f"{each['category']}: {each['reason']}" for number, each in ranked(world).items()}
    assert found.keys() == expected.keys()
    assert {number: found[number] for number in found if expected[number] not in found[number]} == {}


def pause(world, *names):
    world.host.state.mkdir(parents=True, exist_ok=True)
    entry = {"kind": "limit", "until": "2999-01-01T00:00:00Z", "reason": "limit"}
    (world.host.state / "pauses.json").write_text(json.dumps(dict.fromkeys(names, entry)))


def test_the_first_match_wins(world):
    cases = [
        ({"labels": ["ai-in-progress", "wontfix"]}, "in-flight: #1 has ai-in-progress"),
        ({"labels": ["ai-need-attention", "wontfix"]}, "needs-human: awaiting reply"),
        ({"labels": ["WontFix", "blocked"]}, "excluded: out of scope"),
        ({"labels": ["ai-complete"]}, "excluded: out of scope"),
        ({"labels": ["needs-design"]}, "excluded: needs-design label"),
        ({"assignees": ["bob"]}, "excluded: assigned to human: bob has it"),
        ({"assignees": ["helper[bot]", "drain"]}, "ready"),
        ({"labels": ["blocked"], "body": ""}, "blocked: waiting on `blocked label`"),
        ({"body": None}, "excluded: acceptance criteria missing"),
        ({"body": "Make the console prettier."}, "needs-human: ambiguous criteria"),
        ({"labels": ["agent:gemini"]}, "blocked: waiting on `unknown adapter`"),
        ({"labels": ["epic"]}, "excluded: no open sub-issues"),
    ]
    world.configure(notifications={"bot": "drain"})
    seed(world, *(issue for issue, _ in cases), {"labels": ["agent-queue:state"], "body": ""}, {"state": "closed"})
    check(world, {number: reason for number, (_, reason) in enumerate(cases, 1)})
    world.seed(archived=True)
    assert ranked(world)[7]["reason"].startswith("archived")


def test_pull_requests_settle_their_units(world):
    seed(world, {"count": 4}, {"labels": ["ai-need-attention"]}, {"labels": ["epic"]}, {"parent": 6, "count": 2})
    seed(
        world,
        {"body": "Closes #1", "pull": {}},
        {"body": "Fixes #2", "pull": {}},
        {"pull": {"head": "feature/2-other"}},
        {"body": "Closes #3, closes #5", "pull": {"draft": True}},
        {"body": "Closes #4", "author": "eve", "pull": {"head": "eve:feature/4-mine"}},
        {"body": "Closes #7", "pull": {}},
        {"body": "Closes #8", "pull": {}},
        {"body": "Closes #4", "pull": {}, "state": "closed"},
    )
    check(
        world,
        {
            1: "needs-human: ready for review: PR #9 is open",
            2: "needs-human: fork tied: PRs #10, #11",
            3: "in-flight: draft PR #12",
            4: "ready: standalone",
            5: "needs-human: awaiting reply",
            6: "needs-human: ready for review: PRs #14, #15",
        },
    )


def test_a_complexity_pause_lasts_until_a_trusted_word(world):
    paused, noise = {"body": PAUSE}, {"body": "Go on.", "author": "eve"}
    seed(
        world,
        {"comments": [paused, noise]},
        {"comments": [paused, {"body": "The second."}]},
        {"comments": [paused], "labels": ["approved"]},
        {"comments": [paused | {"author": "eve"}]},
        {"comments": [paused, {"body": "<!-- claude-automation -->\nDone."}]},
        {"comments": [paused, noise | {"count": 101}]},
        {"comments": [noise]},
    )
    expected = dict.fromkeys(range(1, 8), "ready: ") | dict.fromkeys((1, 6), "needs-human: complexity pause")
    check(world, expected)
    world.api("POST", "issues/7/comments", paused)
    check(world, expected | {7: "complexity pause"})


def test_epics_nest_and_cross_repositories(world):
    epic = {"labels": ["epic"], "body": ""}
    seed(world, epic, {"parent": 1, "body": ""}, {"parent": 2}, {"parent": 1, "state": "closed"}, {"parent": 4})
    seed(world, epic, {"parent": 6, "state": "closed"}, {}, {"parent": 8}, epic, {"parent": 10, "body": ""})
    seed(
        world,
        {"labels": ["epic"]},
        {"parent": 12, "body": ""},
        epic,
        epic,
        {"parent": 15, "labels": ["ai-in-progress"]},
    )
    seed(world, {"parent": "ann/app#1"}, {"parent": 1, "blocked_by": ["ann/app#3"]}, {}, repo="ann/lib")
    seed(world, {"parent": "ann/app#14"}, repo="eve/secret", private=True)
    seed(world, {"parent": "ann/lib#3"})
    check(
        world,
        {
            1: "ready: 5 open sub-issues",
            6: "excluded: no open sub-issues",
            8: "missing 'epic' label: `gh issue edit 8 --repo ann/app --add-label epic`",
            10: "acceptance criteria missing: sub-issue #11",
            12: "ready: 1 open sub-issue,",
            14: "needs-human: ambiguous criteria: 1 sub-issue cannot be read",
            15: "in-flight: #16 has",
        },
    )


def test_blockers(world):
    seed(world, {"title": "Tax"}, {"state": "closed"}, {"body": "Depends on ann/app#14"}, repo="ann/lib")
    seed(world, {}, repo="eve/secret", private=True)
    seed(
        world,
        {"labels": ["epic"], "title": "Export"},
        {"parent": 1},
        {"parent": 1, "blocked_by": [2], "body": f"{CLEAR}\nDepends on #1"},
        {"blocked_by": [2]},
        {"labels": ["epic"]},
        {"parent": 5, "blocked_by": ["ann/lib#1"]},
        {"state": "closed"},
        {"blocked_by": [7], "body": f"{CLEAR}\n\nBlocked by #7 and ann/lib#2"},
        {"body": "Blocked by #999"},
        {"blocked_by": ["eve/secret#1"]},
        {"body": "Depends on #12"},
        {"blocked_by": [11]},
        {"blocked_by": [11]},
        {"blocked_by": ["ann/lib#3"]},
    )
    check(
        world,
        {
            1: "ready: 2 open sub-issues, criteria clear, unblocks #4",
            4: "blocked: waiting on #1 (Export): declared as a dependency, through its sub-issue #2",
            5: "blocked: waiting on ann/lib#1 (Tax): declared as a dependency of sub-issue #6",
            8: "ready: ",
            9: "blocked: waiting on #999 (stale blocker: #999)",
            10: "blocked: waiting on `stale blocker`",
            11: "needs-human: blocking critical path: dependency cycle among #11, #12",
            12: "blocking critical path",
            13: "blocked: waiting on #11",
            14: "blocking critical path: dependency cycle among #14, ann/lib#3",
        },
    )
    world.api("DELETE", f"issues/4/dependencies/blocked_by/{world.issue(2)['id']}")  # This moves no updated_at.
    assert ranked(world)[4]["category"] == "ready"


def test_a_blocker_behind_single_sign_on_is_stale(world, monkeypatch):
    find = RESOLVERS["Query", "repository"]

    def guarded(source, call):
        if call["owner"] == "corp":
            raise failure("FORBIDDEN", "Resource protected by organization SAML enforcement.")
        return find(source, call)

    monkeypatch.setitem(RESOLVERS, ("Query", "repository"), guarded)
    seed(world, {"body": "Blocked by corp/app#1"}, {})
    check(world, {1: "(stale blocker: corp/app#1)", 2: "ready: "})


def test_rank_is_by_unblocking_then_size_then_age(world):
    seed(world, {"updated_at": -10}, {"updated_at": -500}, {"labels": ["epic"], "updated_at": -900})
    seed(world, {"parent": 3, "count": 2}, {}, {}, {"blocked_by": [7], "count": 2}, {"blocked_by": [6]})
    found = ranked(world)
    assert [(number, each["rank"]) for number, each in found.items()][:5] == [(7, 1), (6, 2), (2, 3), (1, 4), (3, 5)]
    assert found[7] == {
        **{"repo": "ann/app", "number": 7, "category": "ready", "rank": 1, "provider": "claude", "sub_issues": 1},
        "reason": "standalone issue, criteria clear, unblocks #8, #9",
    }
    assert (found[3]["sub_issues"], found[8]["rank"]) == (2, None)


def test_a_limited_default_switches_and_a_pinned_adapter_stays(world):
    world.install("codex")
    seed(world, {}, {"labels": ["agent:claude"]}, {"labels": ["cursor"]}, {"labels": ["auto-ai", "claude"]})
    pause(world, "claude")
    assert {n: each["provider"] for n, each in ranked(world).items()} == {
        1: "codex",
        2: "claude",
        3: "cursor",
        4: "codex",
    }
    text = world.run("ghb-recommend", "--body").stdout
    assert "- claude: RATE LIMITED until 2999-01-01T00:00:00Z (in " in text
    assert "- claude: 0/4\n- codex: 0/1\n- cursor: 0/4\n- total: 0/4\n" in text
    pause(world, "claude", "codex", "cursor")
    check(world, dict.fromkeys(range(1, 5), "blocked: waiting on `rate limit`"))


def test_a_live_lease_is_in_flight_and_takes_a_slot(world):
    seed(world, {})
    world.run("ghb-claim", stdin=[{"repo": "ann/app", "number": 1}])
    world.api("DELETE", "issues/1/labels/ai-in-progress")
    text = world.run("ghb-recommend", "--body").stdout
    assert "- **#1** · claude · running · last heartbeat " in text and "s ago · [tmux: none]" in text
    assert "- claude: 1/4\n- total: 1/4\n- global: 1/4\n" in text
    text = world.add_host().run("ghb-recommend", "--body").stdout
    assert "- **#1** · claude" in text and "- total: 0/4\n" in text


def test_a_run_in_another_repository_counts_only_globally(world):
    seed(world, {}, repo="ann/lib")
    command = "ghb-recommend --body | grep -e total -e global >seen"
    world.run("ghb-claim", "--", "sh", "-c", command, stdin=[{"repo": "ann/lib", "number": 1}], check=False)
    assert (world.host.home / "seen").read_text() == "- total: 0/4\n- global: 1/4\n"


def test_a_server_without_sub_issues_is_never_asked_for_them(world, monkeypatch):
    whole = show.issue
    monkeypatch.setattr(show, "issue", lambda *given: {k: v for k, v in whole(*given).items() if "summary" not in k})
    seed(world, {"state": "closed"}, {"body": f"{CLEAR}\nBlocked by #1"})
    exchanges = world.github.record()
    check(world, {2: "ready: "})
    asked = " ".join(request.json["query"] for request, _ in exchanges if request.path == "/graphql")
    assert "issueOrPullRequest" in asked and "Summary" not in asked and "parent" not in asked


def test_the_top_units_by_trusted_authors_are_dispatched_in_order(world):
    world.configure(jobs=1)
    seed(world, {"updated_at": -10}, {"updated_at": -20}, {"updated_at": -30, "author": "eve"}, {"updated_at": -40})
    seed(world, {"labels": ["agent-queue:state"], "body": ""})
    pipe = """ghb-recommend --jq 'select(.category=="ready" and .rank<=3)' | handle-issues --stdin"""
    world.run("bash", "-o", "pipefail", "-c", pipe)
    assert [pull["pull"]["head"].split("-")[0] for pull in world.pulls()] == ["ann:feature/4", "ann:feature/2"]


def test_a_strangers_line_in_a_trusted_comment_lifts_no_pause(world):
    seed(world, {"comments": [{"body": PAUSE}, {"body": "Thinking."}]})
    path = f"issues/comments/{world.api('GET', 'issues/1/comments')[-1]['id']}"
    world.api("PATCH", path, {"body": "Thinking.\nGo on."}, user="bob")
    world.api("PATCH", path, {"body": "Still thinking.\nGo on."})
    check(world, {1: "complexity pause"})
