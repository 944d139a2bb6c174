"""ghb's own block in a pull request's description."""

import pytest
from ghb_core.model.markdown import defused
from ghb_core.model.markers import notes_in, text_digest, with_notes

BLOCK = with_notes("", "Verified").strip()


@pytest.mark.parametrize("text", ["", "Mine", "Mine\r\n\r\n", "<!-- ghb notes -->\nThe end marker was deleted."])
def test_notes_come_change_and_go_and_the_rest_stays(text):
    noted = with_notes(with_notes(text, "First"), r"Second \1")
    assert notes_in(noted) == r"Second \1"
    assert "First" not in noted
    assert with_notes(noted, "") == text
    assert text_digest(noted) == text_digest(text)


def test_notes_are_replaced_in_place():
    body = f"Above\r\n\r\n{BLOCK}\r\nBelow"
    assert with_notes(body, "Not verified") == body.replace("Verified", "Not verified")


@pytest.mark.parametrize("said", [BLOCK, f"```\n{BLOCK}\n```", BLOCK.replace("ghb", "g\u200bhb")])
def test_an_agent_cannot_forge_notes(said):
    assert notes_in(defused(said)) == ""


def test_the_digest_is_that_of_release_0_1_0():
    assert text_digest("<!-- claude-automation -->\n<!-- ghb {} -->\nCloses #1\n\nDone.") == "ab12d22747a7"
