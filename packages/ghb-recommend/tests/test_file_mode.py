import pytest
from ghb_core.base.errors import UsageError
from ghb_recommend import body, epic_file

EPIC = """<!-- middle:epic v1 -->
# Invoice export

<!-- middle:meta
slug: {slug}
labels: [billing, phase:10]
{meta}
-->

## Acceptance criteria

- [ ] A month's invoices download as CSV

## Sub-issues

<!-- middle:sub-issue id=1 -->
- [x] **1 — Query a month** *(done in abc1234)*
  Indented lines are the sub-issue's body.
<!-- /middle:sub-issue -->

<!-- middle:sub-issue id=2 -->
- [ ] **2 — Write the CSV**
<!-- /middle:sub-issue -->

<!-- middle:conversation -->
{talk}
<!-- /middle:conversation -->
"""
QUESTION = """<!-- middle:question id=1 status=open ts=2027-01-02T08:00:00.000Z kind={} -->
Which separator?
<!-- middle:answer for=1 -->
{}
<!-- /middle:answer -->
<!-- /middle:question -->"""


def epic(slug, meta="", talk=""):
    return EPIC.format(slug=slug, meta=meta, talk=talk)


def test_epic_files_are_ranked_into_the_state_file(world):
    cases = {
        "v1.2": (
            {"meta": "adapter: codex\nblocked-by: [done]"},
            "ready: 1 open sub-issue, criteria clear, unblocks #next",
        ),
        "next": ({"meta": "blocked-by: [v1.2]"}, "blocked: waiting on #v1.2 (Invoice export)"),
        "stale": ({"meta": "blocked-by: [nope]"}, "blocked: waiting on #nope (stale blocker"),
        "loop-a": ({"meta": "blocked-by: [loop-b]"}, "needs-human: blocking critical path"),
        "loop-b": ({"meta": "blocked-by: loop-a"}, "needs-human: blocking critical path"),
        "asks": ({"talk": QUESTION.format("question", "<!-- Answer here -->")}, "needs-human: awaiting reply"),
        "answered": ({"talk": QUESTION.format("question", "A comma.")}, "ready"),
        "hard": ({"talk": QUESTION.format("complexity", "")}, "needs-human: complexity pause"),
        "approved": ({"talk": QUESTION.format("complexity", ""), "meta": "approved: true"}, "ready"),
        "review": ({"meta": "pr: #1"}, "needs-human: ready for review: PR #1"),
        "draft": ({}, "in-flight: draft PR #2"),
        "broken": ({"meta": "pr: soon"}, "excluded: out of scope: planning/epics/broken.md, line 7"),
    }
    world.configure(recommend={"mode": "file"})
    assert "set `epics_dir`" in world.run("ghb-recommend", check=2).stderr
    directory, state_file = world.host.home / "planning/epics", world.host.home / ".middle/state.md"
    directory.mkdir(parents=True)
    for slug, (parts, _) in (cases | {"done": ({"meta": "closed: true"}, "")}).items():
        (directory / f"{slug}.md").write_text(epic(slug, **parts))
    draft, strangers = {"body": "<!-- middle:epic draft -->"}, {"body": "<!-- middle:epic v1.2 -->", "author": "eve"}
    world.seed(issues=[{"pull": {}}, draft | {"pull": {"draft": True}}, strangers | {"pull": {"head": "eve:x"}}])
    world.run("ghb-recommend", "--dry-run", check=1)
    assert not state_file.exists()
    result = world.run("ghb-recommend", check=1)
    assert "broken.md, line 7" in result.stderr and not any(entry["write"] for entry in world.github.log())
    found = {each["slug"]: f"{each['category']}: {each['reason']}" for each in result.records}
    assert {slug: found[slug][: len(reason)] for slug, (_, reason) in cases.items()} == {
        slug: reason for slug, (_, reason) in cases.items()
    }
    state = body.parse(state_file.read_text())
    assert set(state.places()) == {"#v1.2", "#answered", "#approved", "#draft"} and "done" not in found
    assert state.lines["ready"][0].startswith("| 1 | #v1.2 Invoice export | codex | 1 | ")
    assert "sub-issue 2/2" in state.lines["in-flight"][0]
    state_file.write_text("My notes.")
    assert "malformed" in world.run("ghb-recommend", check=1).stderr and state_file.read_text() == "My notes."


def test_files_read_the_same_as_editors_save_them(tmp_path):
    path, text = tmp_path / "a.md", epic("a", "blocked-by: [b]", QUESTION.format("question", ""))
    path.write_text(text)
    plain = epic_file.parse(path)
    assert (plain.meta.labels, plain.done, plain.questions) == (["billing", "phase:10"], 1, ["question"])
    path.write_bytes(text.replace("[x]", "[X]").replace("\n", " \t\r\n").encode("utf-8-sig"))
    saved = epic_file.parse(path)
    assert saved._replace(meta=vars(saved.meta)) == plain._replace(meta=vars(plain.meta))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("epic v1", "epic v2", "line 1: an Epic file starts"),
        ("# Invoice export", "", "no title"),
        ("slug: a", "slug: b", "line 5: slug must be"),
        ("labels: [billing, phase:10]", "labels: [billing", "line 6: the meta block"),
        ("labels:", "blocked_by:", "line 6: unknown key 'blocked_by'; the nearest valid one is 'blocked-by'"),
        ("- [ ] **2", "**2", "line 21: a sub-issue starts"),
        ("CSV**\n<!-- /middle:sub-issue -->", "CSV**", "line 21: this sub-issue is not closed"),
        ("Query", "Qu\udce9ry", "line 17: it is not UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, old, new, problem):
    (tmp_path / "a.md").write_text(epic("a").replace(old, new), errors="surrogateescape")
    with pytest.raises(UsageError, match=problem):
        epic_file.parse(tmp_path / "a.md")
