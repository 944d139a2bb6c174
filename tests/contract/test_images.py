"""The real CLIs pass an issue's screenshot to the model as an image."""

import base64

import pytest
from model_steps import DONE, sent
from pictures import png


@pytest.mark.parametrize(("provider", "fixture"), [("claude", "model"), ("codex", "codex_model")])
def test_the_model_sees_a_screenshot(world, request, provider, fixture):
    model = request.getfixturevalue(fixture)
    world.seed(private=True)
    first, second = png(shade=10), png(shade=20)
    shot = world.github.attach("ann/app", "shot.png", first)
    # A model refuses the whole request over one image that is too tall or is damaged, so the CLI must not send these.
    unfit = [png(height=9000), png()[:40]]
    others = [world.github.attach("ann/app", "other.png", data) for data in unfit]
    number = world.add_issue(labels=[provider], body=" ".join(f"![It leans]({url})" for url in (shot, *others)))
    model.load([{"text": "Which way?\n\nghb-outcome: need-attention"}])
    world.tick()
    assert base64.b64encode(first).decode() in sent(model, last=True), world.comments(number)
    assert not any(f'{base64.b64encode(data).decode()}"' in sent(model) for data in unfit)

    # A resumed conversation takes an image too.
    later = world.github.attach("ann/app", "shot.png", second)
    world.api("POST", f"issues/{number}/comments", {"body": f"This way: ![]({later})"})
    world.api("DELETE", f"issues/{number}/labels/ai-need-attention")
    model.load([DONE])
    world.tick()
    assert "Which way?" in sent(model, last=True)
    assert base64.b64encode(second).decode() in sent(model, last=True)
