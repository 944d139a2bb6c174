import random
import re

import pytest
from ghb_recommend import body, layout
from ghb_recommend.cycles import cycles
from ghb_recommend.model import Blocker, Flight, Text, Unit, View
from ghb_recommend.plan import plan

CLEAR = "- [ ] It downloads as CSV"
PIECES = [
    *(" | ", "|", " — ", "—", " · ", "·", "\n", "\r\n", "\u2028", "\\", "`", "```", "**", "(", ")", " ", "\x1b[31m"),
    *("@bob", "&#64;bob", "-->", body.CLOSE, "## Blocked", "](http://x)", "<table>", "🙂", "é", "x" * 70, "word"),
]
VIEW = View("claude", ["claude"], ["claude"], {}, {"claude": "0/4", "total": "0/4", "global": "0/4"}, [])
FRAME = body.State("2027-01-02T09:00:00Z", "0a1b2c3d", 15, {}, "Mine.\n\n", "\n\nMine too.")


def awkward(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(0, 12)))


def random_unit(rng, number):
    unit = Unit(f"#{number}", awkward(rng), CLEAR, number, f"https://example.org/{number}", "2027-01-01")
    return unit._replace(
        **rng.choice(
            [
                {},
                {"humans": [awkward(rng) + "x"]},
                {"question": awkward(rng) + "x"},
                {"marked_busy": unit.ref},
                {"labels": ["agent:x" + awkward(rng)]},
                {"blockers": [Blocker(rng.choice(["#1", "a/b.c#2", ""]), rng.choice([awkward(rng), None]), "why")]},
                {"is_epic": True, "labels": ["epic"], "phases": [Text("#9", awkward(rng), awkward(rng))]},
            ]
        )
    )


def written(units, view=VIEW, frame=FRAME):
    entries = plan("ann/app", units, view, None)
    return entries, layout.checked(layout.lay_out(entries, view, frame))


@pytest.mark.parametrize("seed", range(10))
def test_awkward_titles_round_trip_and_stay_text(seed):
    rng = random.Random(seed)
    for _ in range(30):
        entries, text = written([random_unit(rng, number) for number in range(1, 9)])
        state = body.parse(text)
        assert body.render(state) == text == body.render(body.parse(text.replace("|\n", "|\r\n")))
        assert {ref: place[0] for ref, place in state.places().items()} == {e.unit.ref: e.category for e in entries}
        assert text.count("<!--") == 4
        assert not re.search(r"(?<!\w)@\w|&#64;|<table|\]\(http://x|[\r\x1b\u2028]", text)
        for row in state.lines["ready"]:
            _, epic, _, _, reason = row[2:-2].split(" | ")
            assert row.count("|") == 6 and len(epic.partition(" ")[2]) <= 60 and len(reason) <= 180
        for key, dashes, dots in (("needs-human", 1, 1), ("blocked", 0, 1), ("excluded", 1, 0)):
            assert all((line.count(" — "), line.count(" · ")) == (dashes, dots) for line in state.lines[key])


def test_long_lists_are_cut_and_counted():
    rng = random.Random(0)
    entries, text = written([random_unit(rng, number) for number in range(1, 6001)])
    assert 60_000 < len(text) <= 65_000
    for key in ("needs-human", "blocked", "in-flight", "excluded"):
        lines, total = body.parse(text).lines[key], sum(entry.category == key for entry in entries)
        assert f"(and {total - len(lines)} more not shown, of {total})" in lines[-1]


def test_the_owners_text_can_leave_no_room():
    with pytest.raises(body.GhbError, match="shorten it"):
        written([], frame=FRAME._replace(before="x" * 65_000 + "\n"))


def test_an_invalid_body_is_never_written():
    with pytest.raises(body.GhbError, match="nothing was written"):
        written([], VIEW._replace(given_flights=[Flight("#1", "claude", "", "half way")]))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (body.CLOSE, "", "is missing"),
        (body.CLOSE, f"{body.CLOSE}\n{body.CLOSE}", "is repeated"),
        ("0a1b2c3d", "xyz", "line 4 should be `<!-- generated"),
        ("## Blocked", "## Stuck", "should be `## Blocked`"),
        ("## Excluded\n", "## Excluded\nNothing.\n", "not `Nothing.`"),
        ("| 1 | #1", "| 2 | #1", "count from 1"),
        ("- codex: UNKNOWN\n", "", "claude, codex and github"),
        ("- global: 0/4\n", "", "total and global"),
    ],
)
def test_a_malformed_body_is_named(old, new, problem):
    _, text = written([Unit("#1", "Export", CLEAR, 1)])
    with pytest.raises(body.MalformedError, match=re.escape(problem)):
        body.parse(text.replace(old, new))


def test_ticks_and_none_bullets_mean_nothing():
    _, text = written([])
    noisy = text.replace("## Blocked\n", "## Blocked\n\n- _none_\n<!-- dispatcher-tick: 2027 -->\n")
    assert body.render(body.parse(noisy)) == text


@pytest.mark.parametrize("seed", range(5))
def test_cycles_are_exactly_the_mutually_reachable(seed):
    rng = random.Random(seed)
    for _ in range(100):
        edges = {node: set(rng.sample("abcdefgh", rng.randint(0, 2))) - {node} for node in "abcdefg"}
        reach = {node: set(found) for node, found in edges.items()}
        for _ in edges:
            reach = {node: found.union(*(reach.get(each, ()) for each in found)) for node, found in reach.items()}
        looped = {a: sorted(b for b in reach[a] if a in reach.get(b, ())) for a in edges if a in reach[a]}
        assert cycles(edges) == looped
