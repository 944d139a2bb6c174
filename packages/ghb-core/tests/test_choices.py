"""What labels and the config choose for one item: its model, its effort and its place in the queue."""

import pytest
from ghb_core.agents import choosing
from ghb_core.agents.interface import Job, Reading
from ghb_core.base.errors import GhbError, NeedsPersonError, Retry
from ghb_core.config import document
from ghb_core.config.schema import Config
from ghb_core.model import priority
from ghb_core.model.choices import ChoiceLabel
from ghb_core.model.item import Item
from ghb_core.model.record import Record

pytestmark = pytest.mark.usefixtures("home")


def config(text="{}"):
    return Config.parse(document.compose(text.encode(), "config.yml"))


def set_up(name, *labels, settings="{}", **record):
    given = [ChoiceLabel(name=each, applier="ann", is_trusted=True) if type(each) is str else each for each in labels]
    record = Record(repo="ann/app", number=1, **{"opt_in": name} | record)
    return choosing.provider_for(config(settings).for_repo("ann/app"), name, record, Item(choice_labels=given))


EVES = ChoiceLabel(name="model:haiku", applier="eve")
CUSTOM = "providers: {gemini: {command: gemini}}"


@pytest.mark.parametrize(
    ("name", "labels", "opt_in", "expected", "note"),
    [
        ("claude", [], "claude", ("", ""), None),
        ("claude", ["Model:Opus[1m]", "Effort:High"], "claude", ("Opus[1m]", "high"), None),
        ("codex", ["model:org/Big-1.5:free", "effort:minimal"], "codex", ("org/Big-1.5:free", "minimal"), None),
        ("claude", ["model:gpt-5"], "claude", ("gpt-5", ""), None),
        ("claude", ["model:opus", EVES], "claude", ("opus", ""), "eve applied it"),
        ("claude", ["effort: small", "effort: 3"], "claude", ("", ""), None),
        ("claude", ["effort: low"], "claude", ("", ""), "no space"),
        ("claude", ["model: opus"], "claude", ("", ""), "no space"),
        ("claude", ["model:opus", "model:gpt-5"], "auto-ai", ("opus", ""), "`model:gpt-5` was not followed"),
        ("codex", ["model:opus", "model:gpt-5"], "auto-ai", ("gpt-5", ""), "`model:opus` was not followed"),
        ("cursor", ["model:gpt-5", "effort:high"], "auto-ai", ("gpt-5", ""), "went to cursor"),
        ("gemini", ["model:opus"], "auto-ai", ("", ""), "went to gemini"),
    ],
)
def test_what_labels_choose(name, labels, opt_in, expected, note):
    provider, choices = set_up(name, *labels, opt_in=opt_in, settings=CUSTOM)
    assert (provider.config.model, provider.config.effort) == expected
    assert [note in each for each in choices.notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("name", "labels", "said"),
    [
        *(("claude", [f"model:{bad}"], "one word") for bad in ("--help", "-p", "", "a b", "a\n", "$(id)", "‑x", "a=b")),
        ("claude", ["effort:--help"], "knows the levels"),
        ("claude", ["effort:minimal"], "low, medium, high"),
        ("claude", ["model:opus", "model:haiku"], "contradict"),
        ("codex", ["effort:low", "effort:high"], "contradict"),
        ("cursor", ["effort:high"], "remove the label"),
        ("gemini", ["model:pro"], "remove the label"),
    ],
)
def test_labels_that_cannot_be_followed_need_a_person(name, labels, said):
    with pytest.raises(NeedsPersonError, match=said):
        set_up(name, *labels, settings=CUSTOM)


@pytest.mark.parametrize(
    ("name", "args", "label"),
    [("claude", "--model=x", "model:opus"), ("codex", "-c model_reasoning_effort=low", "effort:high")],
)
def test_a_label_does_not_lose_to_args_in_silence(name, args, label):
    with pytest.raises(NeedsPersonError, match="`args`"):
        set_up(name, label, settings=f"providers: {{{name}: {{args: {args}}}}}")


def test_a_label_whose_applier_is_not_shown_yet_is_tried_again():
    with pytest.raises(GhbError) as caught:
        set_up("claude", ChoiceLabel(name="model:opus"))
    assert caught.value.retry == Retry.COUNTED


def test_a_label_beats_the_repository_which_beats_the_host(home):
    settings = """
    providers: {claude: {model: haiku, effort: low, max_turns: 7}}
    repos: [{name: ann/app, providers: {Claude: {model: sonnet}}}, ann/site]"""

    def chosen(*labels, **record):
        words = set_up("claude", *labels, settings=settings, **record)[0].arguments(Job(home, home))
        return [words[words.index(flag) + 1] for flag in ("--model", "--effort", "--max-turns")]

    assert chosen("model:opus") == ["opus", "low", "7"]
    assert chosen() == chosen("model:opus", task="review") == ["sonnet", "low", "7"]
    assert config(settings).for_repo("ann/site").provider("claude").model == "haiku"


@pytest.mark.parametrize(
    ("error", "blamed"),
    [
        ("There's an issue with the selected model (big). It may not exist or you may not have access to it.", "model"),
        ("stream disconnected before completion: The model `b` does not exist or you do not have access.", "model"),
        ("Invalid Model: The model does not work with your current plan or api key.", "model"),
        ("You've hit your usage limit for Big. Try again at Jan 5th, 2027 4:00 PM.", "model"),
        ("Fable 5 requires usage credits. /model to switch models.", "model"),
        ("Unsupported value: 'reasoning.effort' does not support 'max' with this model.", "effort"),
        ("Selected model is at capacity. Please try a different model.", None),
        ("Codex ran out of room in the model's context window.", None),
        ("You've hit your session limit · resets 3pm (UTC)", None),
        ("Not logged in · Please run /login", None),
    ],
)
def test_which_failures_are_a_labels_fault(error, blamed):
    reading = Reading()
    reading.error = error
    label = choosing.label_at_fault(*set_up("codex", "model:big", "effort:max"), reading)
    assert (label and label.setting) == blamed
    assert choosing.label_at_fault(*set_up("codex"), reading) is None


@pytest.mark.parametrize(
    ("listed", "ranks"),
    [
        ("", {"P0": -2, "priority: critical": -2, "p1": -1, "Priority/High": -1, "🔥 high-priority": -1, "P3": 1}),
        ("", {"P2": 0, "prio::low": 1, "priority: P1": -1, "high": 0, "P10": 0, "not high priority": 0}),
        ("", {"P3,P1": -1, "P3,bug": 1, "bug": 0}),
        ("[urgent, [Soon, next]]", {"urgent": -2, "soon": -1, "Next": -1, "P0": 0}),
        ("now, medium, later", {"now": -1, "medium": 0, "later": 1, "bug": 0}),
        ('[P1, "priority: low", never]', {"P1": -1, "bug": 0, "priority: low": 1, "never": 2}),
        ("[]", {"P0": 0, "P3": 0}),
    ],
)
def test_priority(listed, ranks):
    configured = config(f"priority: {listed}").priority
    assert {labels: priority.rank(labels.split(","), configured) for labels in ranks} == ranks
