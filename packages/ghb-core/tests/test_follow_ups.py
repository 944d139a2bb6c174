import pytest
from ghb_core.model import follow_ups
from ghb_core.model.item import Item, Post, PostKind, Role


@pytest.mark.parametrize(
    ("kind", "state", "text", "is_cause"),
    [
        ("review", "APPROVED", "LGTM", False),
        ("review", "APPROVED", "Great fix, this reads much better now.", False),
        ("review", "APPROVED", "Fine, but rename the flag.", True),
        ("review", "APPROVED", "LGTM. Add a test for it.", True),
        ("review", "COMMENTED", "Looks good to me, thanks! 👍", False),
        ("review", "COMMENTED", "This crashes on an empty list.", True),
        ("review", "COMMENTED", "空のリストで落ちます", True),
        ("review", "CHANGES_REQUESTED", "Nice work", True),
        ("review", "DISMISSED", "Please rename it.", False),
        ("inline", "DISMISSED", "Please rename it.", False),
        ("inline", "APPROVED", "A typo", True),
    ],
)
def test_which_feedback_is_a_cause(kind, state, text, is_cause):
    post = Post(kind=PostKind(kind), role=Role.INSTRUCTION, id=1, url="", author="ann", at="", text=text, state=state)
    assert bool(follow_ups.feedback(Item(posts=[post]))) == is_cause
