"""Which branch an item is worked on."""

import pytest
from ghb_checkout.branch import choose
from ghb_checkout.pushes import Pushes
from ghb_core.base.errors import NeedsPersonError
from ghb_core.model.item import Item

OWN = "feature/1-old"
NEW = "feature/1-fix-it"


def pull(state, accepted=True, head=OWN, **more):
    return {"number": 2, "url": "u", "state": state, "accepted": accepted, "head": head, **more}


def item(**fields):
    return Item.parse({"number": 1, "title": "Fix it!", "default_branch": "main", **fields})


@pytest.mark.parametrize(
    ("fields", "remote", "local", "chosen"),
    [
        ({}, [], {}, NEW),
        ({"title": "¿¡"}, [], {}, "feature/1-issue"),
        ({}, ["feature"], {}, "feature-1-fix-it"),
        ({}, ["feature/12-other"], {}, NEW),
        ({}, [OWN], {OWN: True}, OWN),
        ({}, [], {OWN: False}, OWN),
        ({}, [], {OWN: True}, NEW),
        ({"pull": pull("OPEN", head="topic")}, [OWN], {}, "topic"),
        ({"pulls": [pull("MERGED", head=NEW)]}, [NEW], {}, f"{NEW}-2"),
        ({"pulls": [pull("CLOSED")]}, [OWN], {}, NEW),
        ({"pulls": [pull("CLOSED", accepted=False)]}, [OWN], {OWN: True}, OWN),
        ({"pulls": [pull("OPEN", accepted=False)]}, [OWN], {}, NEW),
        ({"pulls": [pull("OPEN", accepted=False)]}, [OWN], {OWN: True}, OWN),
    ],
)
def test_choice(fields, remote, local, chosen):
    assert choose(item(**fields), remote, local, lambda _: Pushes()) == chosen


EARLY, BEGAN, LATE = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z"
DIED = {"unnamed_runs": [{"account": "ann", "began": BEGAN}]}
SCRIPT = {"unnamed_runs": [{"account": "ann"}]}
NAMED = {"notes": [{"id": 1, "url": "u", "kind": "comment", "branch": OWN}]}


@pytest.mark.parametrize(
    ("fields", "name", "pushes", "is_taken"),
    [
        ({}, OWN, Pushes("ann", LATE), False),
        ({}, NEW, Pushes("ann", LATE), False),
        (NAMED, OWN, Pushes(), True),
        (NAMED, OWN, Pushes("ann", LATE, ["bob"]), True),
        (NAMED, OWN, Pushes("bob", LATE, ["bob"]), False),
        (DIED, OWN, Pushes("ann", LATE), True),
        (DIED, NEW, Pushes("ann", EARLY), False),
        ({"unnamed_runs": [{"account": "ann", "began": EARLY, "ended": BEGAN}]}, OWN, Pushes("ann", LATE), False),
        (DIED, NEW, Pushes("carl", LATE), False),
        (DIED, NEW, Pushes(at=LATE), True),
        (DIED, NEW, Pushes(at=EARLY), False),
        (DIED, OWN, Pushes(at=LATE), False),
        (SCRIPT, OWN, Pushes("ann", EARLY), True),
        (SCRIPT, OWN, Pushes(at=EARLY), True),
        (SCRIPT, OWN, Pushes("bob", EARLY, ["bob"]), False),
    ],
)
def test_a_branch_is_continued_only_on_evidence(fields, name, pushes, is_taken):
    assert (choose(item(**fields), [name], {}, lambda _: pushes) == name) == is_taken


def test_a_strangers_title_names_no_branch():
    assert choose(item(text_doubt="eve wrote it"), [], {}, lambda _: Pushes()) == "feature/1-issue"


FORK = {"repo": "bob/app", "default_branch": "trunk", "trusted": True, "writable": True}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"archived": True}, "archived"),
        ({"default_branch": None}, "empty"),
        ({"pull": pull("OPEN", head="main")}, "default branch"),
        ({"pull": pull("OPEN", head="trunk", fork=FORK)}, "default branch"),
        ({"pull": pull("OPEN", fork=FORK | {"repo": None})}, "deleted"),
        ({"pull": pull("OPEN", fork=FORK | {"trusted": False})}, "not trusted"),
        ({"pull": pull("OPEN", fork=FORK | {"writable": False})}, "Allow edits"),
    ],
)
def test_no_branch_can_be_used(fields, cause):
    with pytest.raises(NeedsPersonError, match=cause):
        choose(item(**fields), [], {}, lambda _: Pushes())
