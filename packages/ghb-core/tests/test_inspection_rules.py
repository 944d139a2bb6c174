"""The inspection as a pure function."""

import pytest
from ghb_core.model import leftover_rules
from ghb_core.model.findings import Finding, Flaw
from ghb_core.model.inspection import Change, Difference, LastWord, Surroundings, inspect
from ghb_core.model.item import Item
from ghb_core.model.leftover_rules import Leftover

FIX = Difference(changes=[Change("a.py", "M")], changed_in_round=True)
COMPLETE = LastWord(says_complete=True)


def post(text, at="2027-01-01", role="instruction"):
    return {"kind": "comment", "role": role, "id": 1, "url": "u", "author": "ann", "at": at, "text": text}


def summary(outcome, **hidden):
    return {"id": 2, "url": "u", "kind": "comment", "outcome": outcome, "seen": "2027-01-01", **hidden}


def found(difference=FIX, word=COMPLETE, beside=None, **item):
    return {(each.code, each.subject) for each in inspect(difference, beside or Surroundings(), Item.parse(item), word)}


EARLIER = FIX._replace(changed_in_round=False)
MORE = [post("Do more", at="2027-01-02")]


@pytest.mark.parametrize(
    ("difference", "word", "item", "code"),
    [
        (FIX, COMPLETE, {}, None),
        (Difference(), COMPLETE, {}, "no-change"),
        (Difference(), COMPLETE._replace(is_answer=True), {}, None),
        (Difference(), LastWord(), {}, None),
        (Difference(is_on_github=True), COMPLETE._replace(is_answer=True), {}, "no-difference"),
        (EARLIER, COMPLETE, {"notes": [summary("complete")]}, "no-change"),
        (EARLIER, COMPLETE, {"notes": [summary("need-attention")], "posts": MORE}, "no-change"),
        (EARLIER, COMPLETE, {"notes": [summary("need-attention")]}, None),
        (EARLIER, COMPLETE, {"notes": [summary("need-attention")], "posts": [MORE[0] | {"text": "/ghb"}]}, None),
        (EARLIER, COMPLETE, {"round": 1, "pull": {"number": 2, "url": "u", "by_ghb": True}}, None),
        (EARLIER, COMPLETE, {"notes": [summary("need-attention", findings=["k"])], "posts": MORE}, None),
    ],
)
def test_emptiness(difference, word, item, code):
    assert found(difference, word, **item) == ({(code, "")} if code else set())


WORKFLOW = Change(".github/workflows/ci.yml", "M", blob="1")


@pytest.mark.parametrize(
    ("said", "is_held"),
    [
        (post("Fix the circle"), True),
        (post("CI is red"), False),
        (post("Add a release workflow"), False),
        (post("Change the workflow", role="untrusted"), True),
        (post("I changed the workflow", role="context"), True),
    ],
)
def test_a_workflow_changes_only_on_a_trusted_word(said, is_held):
    assert bool(found(FIX._replace(unpushed=[WORKFLOW]), posts=[said])) == is_held


def test_resuming_accepts_only_the_version_that_was_shown_and_never_a_secret():
    difference = FIX._replace(unpushed=[WORKFLOW], unpublishable=[Finding(code=Flaw.SECRET, subject="a.py")])
    keys = [each.key for each in inspect(difference, Surroundings(), Item(), COMPLETE)]
    notes = [summary("need-attention", findings=keys)]
    assert found(difference, notes=notes) == {("secret", "a.py")}
    assert ("workflow", WORKFLOW.path) in found(
        difference._replace(unpushed=[WORKFLOW._replace(blob="2")]), notes=notes
    )


@pytest.mark.parametrize(
    ("path", "where"),
    [
        *((path, "to_commit") for path in ("notes.txt", ".env.example", "secrets.py", "src/build/a.py", "env/a.py")),
        *((path, "never") for path in (".env", "app/.env.local", "id_rsa", "a.py.orig", "a_BASE_123.py", "b.pyc")),
        *((path, "never") for path in ("web/node_modules/a/b.js", ".venv/x", "a.egg-info/PKG-INFO", ".ruff_cache/x")),
        *((path, "never") for path in ("auth.json", ".codex/auth.json", "home/.config/tool/auth.json")),
        ("locales/en/auth.json", "to_commit"),
        ("inner/", "nested"),
    ],
)
def test_which_leftovers_are_committed(path, where):
    left = leftover_rules.sort([Leftover(path, is_new=True)], is_finished=True)
    assert [name for name, paths in left._asdict().items() if paths] == [where]


def test_many_new_files_do_not_hold_up_a_few_changed_ones():
    given = [Leftover("a.py", is_new=False), *(Leftover(f"out/{n}", is_new=True) for n in range(26))]
    assert leftover_rules.sort(given, is_finished=True).to_commit == given[:1]
    assert leftover_rules.sort(given, is_finished=False).to_commit == given


@pytest.mark.parametrize(
    ("path", "is_hidden_source"),
    [("src/lib/turn.sh", True), ("lib/app.js", False), ("lib/new.js", True), ("debug.log", False), ("a_pb2.py", False)],
)
def test_which_ignored_files_are_work(path, is_hidden_source):
    beside = Surroundings(ignored=[path], ignored_files=[path], tracked=["src/app.ts"])
    assert found(beside=beside) == {("ignored-source" if is_hidden_source else "left-out", path)}


@pytest.mark.parametrize(
    ("check", "change", "is_named"),
    [
        ("./verify.sh --all", Change("verify.sh", "M"), True),
        ("make test", Change("Makefile", "M"), True),
        ("npm test", Change("package.json", "M"), True),
        ("pytest", Change("tests/conftest.py", "A"), True),
        ("pytest tests/test_new.py", Change("tests/test_new.py", "A"), False),
        ("make test", Change("a.py", "M"), False),
    ],
)
def test_a_change_to_the_check_itself_is_named(check, change, is_named):
    result = found(FIX._replace(changes=[change]), COMPLETE._replace(check=check))
    assert result == ({("check-changed", change.path)} if is_named else set())


def test_a_test_or_a_check_that_is_moved_away_is_named():
    moves = {"tests/test_a.py": "a.off", "tests/test_b.py": "tests/test_c.py", "conftest.py": "unused.py"}
    changes = [Change(new, "R", moved_from=old) for old, new in moves.items()]
    result = found(FIX._replace(changes=changes), COMPLETE._replace(check="pytest"))
    assert result == {("tests-deleted", "tests/test_a.py"), ("check-changed", "conftest.py")}


def with_markers(blob):
    return FIX._replace(changes=[Change("a.py", "M", blob=blob)], with_markers=["a.py"]), Surroundings()


def with_leftovers(*paths, size=0):
    return FIX, Surroundings(leftovers=[Leftover(path, is_new=True, size=size) for path in paths])


MANY = [f"src/{n}" for n in range(30)]


@pytest.mark.parametrize(
    ("shown", "later"),
    [
        (with_markers("1"), with_markers("2")),
        (with_leftovers(*MANY), with_leftovers(*MANY, "src/fix.py")),
        (with_leftovers("a.py", size=1), with_leftovers("a.py", size=2)),
    ],
)
def test_accepting_a_path_does_not_accept_what_it_holds_later(shown, later):
    keys = [each.key for each in inspect(*shown, Item(), COMPLETE)]
    item = Item.parse({"notes": [summary("need-attention", findings=keys)]})
    assert not inspect(*shown, item, COMPLETE)
    assert inspect(*later, item, COMPLETE)


def test_a_cmake_build_under_any_name_hides_no_source():
    files = ["cmake-build-debug/CMakeCache.txt", "cmake-build-debug/CMakeFiles/CMakeCCompilerId.c"]
    beside = Surroundings(ignored=["cmake-build-debug/"], ignored_files=files)
    assert found(beside=beside) == {("left-out", "cmake-build-debug/")}
