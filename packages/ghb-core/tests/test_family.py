"""The rules of an issue's family. Each letter is an issue."""

import pytest
from ghb_core.model import family


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        ({}, ""),
        ({"a": "b", "b": "c", "x": "b"}, "bc"),
        ({"a": "a"}, ""),
        ({"a": "b", "b": "a"}, "b"),
        ({"a": "b", "b": "c", "c": "b"}, "bc"),
    ],
)
def test_ancestors_come_nearest_first_and_once(parents, expected):
    assert "".join(family.ancestors("a", parents.get)) == expected


def test_an_ancestor_is_asked_for_only_when_needed():
    asked = []

    def parent_of(issue):
        asked.append(issue)
        return issue + 1

    assert next(family.ancestors(1, parent_of)) == 2
    assert asked == [1]


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ({}, ""),
        ({"a": "cb"}, "cb"),
        ({"a": "bc", "b": "de", "d": "f", "x": "y"}, "bdfec"),
    ],
)
def test_each_descendant_is_followed_by_its_own(children, expected):
    assert "".join(family.descendants("a", lambda issue: children.get(issue, ""))) == expected


def test_descendants_end_at_githubs_depth():
    assert family.descendants(0, lambda issue: [issue + 1]) == [1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("blockers", "members", "expected"),
    [("", "ab", ""), ("ba", "ab", ""), ("ybx", "ab", "yx"), ("a", "", "a")],
)
def test_only_a_blocker_outside_holds_up_the_family(blockers, members, expected):
    assert "".join(family.outside_blockers(blockers, set(members))) == expected


@pytest.mark.parametrize(
    ("blockers", "expected"),
    [
        ({}, ""),
        ({"c": "", "a": "", "b": ""}, "cab"),
        ({"a": "c", "b": "", "c": ""}, "bca"),
        ({"a": "b", "b": "c", "c": ""}, "cba"),
        ({"a": "b", "b": "", "c": ""}, "bac"),
        ({"a": "x", "b": ""}, "ab"),
        ({"a": "b", "b": "a", "c": ""}, "cab"),
        ({"a": "a", "b": ""}, "ba"),
    ],
)
def test_phases_keep_their_order_but_follow_their_blockers(blockers, expected):
    assert "".join(family.phase_order(blockers.keys(), blockers)) == expected
