"""What an agent's messages report."""

import pytest
from ghb_core.model.summary import Summary

PULL = "<ghb-pr>\nFix B\n\nBecause.\n</ghb-pr>"


@pytest.mark.parametrize("outcome", ["complete", "need-attention"])
@pytest.mark.parametrize(
    "form",
    [
        "I fixed it.\nghb-outcome: %s",
        "I fixed it.\r\n\r\nghb-outcome: %s\r\n",
        "I fixed it.\n\n**ghb-outcome**: %s",
        "I fixed it.\n\n**ghb-outcome:** `%s`.",
        "I fixed it.\n\n__GHB-Outcome__: _%s_",
        "I fixed it.\n\n## ghb-outcome: %s ✅",
        "I fixed it.\n\n- `ghb-outcome: %s`",
        "I fixed it.\n\n3. ghb-outcome: %s",
        "I fixed it.\n\n> ghb-outcome: %s",
        "I fixed it.\n\n    ghb-outcome: %s",
        "I fixed it.\n\n```text\nghb-outcome: %s\n```",
        "I fixed it.\n\n<b>ghb-outcome: %s</b>",
        "I fixed it.\n\n<!-- ghb-outcome: %s -->",
        "I fixed it.\n\n| ghb-outcome | %s |",
        "I fixed it.\n\n**ghb-outcome:**\n%s",
        "I fixed it.\n\n**Status:** ghb-outcome: %s",
        "I fixed it. ghb-outcome: %s",
        "ghb-outcome: %s\n\nI fixed it.",
        "ghb-outcome: %s — I fixed it.",
        "ghb-outcome: %s. I fixed it.",
        f"I fixed it.\nghb-outcome: %s\n{PULL}",
    ],
)
def test_an_outcome_counts_in_any_dress_and_is_not_posted(form, outcome):
    summary = Summary.parse(form % outcome)
    assert (summary.outcome, summary.message) == (outcome, "I fixed it.")


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Fixed.\n\nghb-outcome: complete\n\nLet me know what you think.", "complete"),
        ("Which?\nghb-outcome: needs attention", "need-attention"),
        ("ghb-outcome: complete\n\nNo, a test fails.\n\nghb-outcome: need-attention", "need-attention"),
        ("It prints\n```\n$ run\nghb-outcome: complete\n```\nghb-outcome: need-attention", "need-attention"),
    ],
)
def test_the_statement_that_is_meant_counts(text, outcome):
    assert Summary.parse(text).outcome == outcome


@pytest.mark.parametrize(
    "text",
    [
        "I will end with\nghb-outcome: complete\nonce I am done.",
        "I cannot say `ghb-outcome: complete`.",
        "`ghb-outcome: complete` would be wrong.",
        "Should it be this? ghb-outcome: complete",
        "ghb-outcome: completely stuck",
        "ghb-outcome: incomplete",
        "ghb-outcome: complete | need-attention",
        "The rules say:\n\n- `ghb-outcome: complete`: the work is done or the question is answered.",
        "One of:\n\n- `ghb-outcome: complete`\n- `ghb-outcome: need-attention`",
        "You wrote:\n\n> ghb-outcome: complete",
        "See this.\n\n> ghb-outcome: complete\n\nWhich colour?",
        "The script now prints:\n\n```\nghb-outcome: complete\n```",
        "Try this.\n\n~~~sh\ncat <<E\nghb-outcome: complete\nE\n~~~",
    ],
)
def test_a_mention_is_no_outcome_and_stays_in_the_text(text):
    assert Summary.parse(text) == Summary(text)


@pytest.mark.parametrize(
    ("messages", "message", "outcome"),
    [
        ([f"I fixed it.\n{PULL}\nghb-outcome: complete", "Lint is clean."], "I fixed it.", "complete"),
        ([f"I fixed it.\n{PULL}\nghb-outcome: complete", "ghb-outcome: complete"], "I fixed it.", "complete"),
        (
            [f"{PULL}\nghb-outcome: complete", "Lint fails.\nghb-outcome: need-attention"],
            "Lint fails.",
            "need-attention",
        ),
        ([f"I fixed it.\n{PULL}", "Lint is clean."], "I fixed it.\n\nLint is clean.", None),
    ],
)
def test_a_later_message_does_not_lose_the_report(messages, message, outcome):
    assert Summary.of_turn(messages) == Summary(message, "Fix B", "Because.", outcome=outcome)


def test_a_later_turn_keeps_the_parts_that_it_does_not_give_again():
    first = Summary.parse(f'First.\n{PULL}\n<ghb-reply thread="1">Yes.</ghb-reply>\nghb-outcome: complete')
    later = Summary.parse('Second.\n<ghb-reply thread="2">No.</ghb-reply>')
    assert first.updated_by(later) == Summary("Second.", "Fix B", "Because.", {1: "Yes.", 2: "No."})


def test_a_summary_survives_its_file():
    summary = Summary.parse(
        'So.\n<ghb-pr replace>T\nD</ghb-pr><ghb-reply thread="1">R</ghb-reply>'
        '<ghb-finding path="a" line="2">F</ghb-finding>\nghb-verify: make\nghb-outcome: need-attention'
    )
    assert all(summary)
    assert Summary.parse(summary.to_text()) == summary
