"""Which branch an item is worked on."""

import pytest
from ghb_checkout.branch import choose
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
    assert choose(item(**fields), remote, local) == chosen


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
        choose(item(**fields), [], {})
