"""Which check runs, when, and what may be said of a branch's head."""

import pytest
from ghb_core.model import check_choice, markers, proof
from ghb_core.model.item import HiddenLine, Item, Mark, Pull
from ghb_core.model.proof import Proof
from ghb_core.model.state import Inspected
from ghb_core.model.summary import Summary
from ghb_core.model.trivial import checks_nothing

TRIVIAL = [
    *("true", ":", "/bin/true", "exit 0", "echo ok", 'echo "all tests pass"', "echo a && echo b", "CI=1 true"),
    *("cd web && true", "ls", "ls -la", "git status", "sleep 5", "test 1", "pytest --version", "# none", "echo a > b"),
    *("pytest || true", "pytest || :", "pytest || exit 0", "pytest 2>&1 || echo failed", "(pytest || true)"),
    *("npm ci && npm test || true", "npm ci; npm test || true", "true || pytest", "exit 0; pytest", "pytest &"),
    *("set +e; pytest; true", "lint && pytest && echo ok; echo done", "sh -c 'pytest || true'", "bash -c true"),
    *("python -c pass", "python3 -c 'print(\"ok\")'", "pytest | tail || true", "pytest || { echo no; }"),
]
REAL = [
    *("pytest", "npm test", "cd web && npm test", "pytest -q 2>&1 | tail -5", "pytest; true", "pytest && echo ok"),
    *("test -f a", "[ -e a ]", "grep -q 'a || true' b", "! grep TODO a", "false", "exit 1", "cat a", "ls dist/app"),
    *("rm -rf out || true; make", "make; rm -rf out || true", "pytest || python -m pytest", "git diff --exit-code"),
    *("pytest || { echo failed; exit 1; }", "pytest || exit 1", "(cd web && npm test)", "sh -c 'make test'"),
    *("echo 1 | python calc.py", "./true.sh", "python -c 'import app'", "CI=1 make", "echo 'unclosed", "truecheck"),
    *("serve & sleep 1; curl -f localhost", "for t in t/*; do sh $t; done", 'test "$(./app)" = 1', "make # all"),
]


@pytest.mark.parametrize("command", [*TRIVIAL, *REAL])
def test_a_command_that_cannot_fail_checks_nothing(command):
    assert checks_nothing(command) == (command in TRIVIAL)


@pytest.mark.parametrize(
    ("line", "check"),
    [
        ("ghb-verify: pytest -q", "pytest -q"),
        ("`ghb-verify: ls t/*`", "ls t/*"),
        ("- **ghb-verify:** `make test_`", "make test_"),
        ("**ghb-verify**: make", "make"),
        ("**ghb-verify: make**", "make"),
        ("ghb-verify: `make` (all 12 pass)", "make"),
        ("ghb-verify: test `cat a` = `cat b`", "test `cat a` = `cat b`"),
        ("ghb-verify: a\nghb-verify: b", "b"),
        ("<ghb-pr>T\nText\nghb-verify: make\n</ghb-pr>", "make"),
        ("ghb-verify: none", ""),
        ("ghb-verify: N/A (only docs changed)", ""),
        ("ghb-verify:", ""),
        ("ghb-verify: " + "x" * 3000, ""),
    ],
)
def test_the_agent_names_its_check(line, check):
    summary = Summary.parse(f"Fixed it.\n{line}\nghb-outcome: complete")
    assert (summary.check, summary.message, summary.outcome) == (check, "Fixed it.", "complete")
    assert "ghb-verify" not in summary.description
    assert Summary.parse(summary.to_text()) == summary
    assert summary.updated_by(Summary.parse("Done.")).check == check


@pytest.mark.parametrize("text", ["> ghb-verify: make", "Write `ghb-verify: make` to name it."])
def test_a_quoted_check_is_not_the_agents(text):
    assert Summary.parse(text) == Summary(message=text)


def made(**fields):
    usual = {"passed": False, "command": "make", "chosen_by": "agent", "commit": "c1", "tree": "t1"}
    return Proof.parse(usual | fields)


PASSED, FAILED, UNNAMED = made(passed=True), made(), made(unchecked="none-named", command="", chosen_by=None)


@pytest.mark.parametrize(
    ("configured", "named", "previous", "choice"),
    [
        ("tox", "make", None, ("tox", "owner", None)),
        (False, "make", FAILED, ("", None, "off")),
        ("", "", None, ("", None, "none-named")),
        ("", "true", None, ("true", "agent", "trivial")),
        ("", "", PASSED, ("make", "agent", None)),
        ("", "", FAILED, ("make", "agent", None)),
        ("", "make || true", FAILED, ("make", "agent", None)),
        ("", "tox", FAILED, ("tox", "agent", None)),
        ("", "", made(chosen_by="owner"), ("", None, "none-named")),
    ],
)
def test_the_choice_of_a_check(configured, named, previous, choice):
    assert check_choice.choose(configured, named, previous) == choice


READY, DRAFT, THEIRS = {"by_ghb": True}, {"by_ghb": True, "draft": True}, {"draft": True}


@pytest.mark.parametrize(
    ("pull", "earlier", "outcome", "tree", "needed"),
    [
        (READY, PASSED, "complete", "t1", False),
        (READY, PASSED, "complete", "t2", False),
        (READY, UNNAMED, "complete", "t1", False),
        (DRAFT, PASSED, "need-attention", "t1", False),
        (DRAFT, PASSED, "need-attention", "t2", True),
        (DRAFT, None, "need-attention", "t1", True),
        (READY, FAILED, "need-attention", "t1", True),
        (READY, made(unchecked="not-run"), "need-attention", "t1", True),
        (THEIRS, None, "need-attention", "t1", False),
        (THEIRS, FAILED, "need-attention", "t1", True),
    ],
)
def test_a_round_without_a_change_is_checked_only_to_complete_unproven_work(pull, earlier, outcome, tree, needed):
    notes = [Mark(id=1, outcome=outcome, proof=earlier, branch="b")]
    item = Item(pull=Pull(number=2, url="", head="b", **pull), notes=notes, marks=notes)
    assert check_choice.needs_check(item, Inspected(tip="c", files=1), tree) == needed
    assert check_choice.needs_check(item, Inspected(tip="c", files=1, changed_in_round=True), tree)
    assert not check_choice.needs_check(item, Inspected(tip="c"), tree)


@pytest.mark.parametrize(
    ("this_run", "earlier", "tree", "verified", "unchecked"),
    [
        (PASSED, FAILED, "t1", True, None),
        (PASSED, None, "t2", False, "changed-since"),
        (None, PASSED, "t1", True, None),
        (None, PASSED, "t2", False, "changed-since"),
        (None, FAILED, "t2", False, None),
        (FAILED, PASSED, "t1", False, None),
        (UNNAMED, None, "t2", False, "none-named"),
        (None, UNNAMED, "t2", False, "not-run"),
        (None, None, "t1", False, "not-run"),
        (Proof(passed=True), None, "t1", False, "changed-since"),  # Release 0.1.0 checked no clean checkout.
    ],
)
def test_the_word_is_true_of_the_head(this_run, earlier, tree, verified, unchecked):
    found = proof.at_head(this_run, earlier, "head", tree)
    assert (found.verifies("head"), found.unchecked) == (verified, unchecked)
    assert proof.describe(found).startswith("**Verified**" if verified else "**Not verified**")


def test_a_command_stays_text_and_survives_the_hidden_line():
    odd = made(passed=True, command="grep '} --> @eve ``{x}' a")
    assert "``` grep '} --> @eve ``{x}' a ```" in proof.describe(odd)
    assert markers.hidden_line(markers.header("claude", HiddenLine(proof=odd))).proof == odd
