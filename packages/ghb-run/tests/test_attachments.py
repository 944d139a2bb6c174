import base64
import json
import os

import pytest
from ghb_core.config.loading import load_config
from ghb_core.github import items
from ghb_core.github.client import client
from ghb_core.model.attachments import MAX_BYTES
from ghb_run.attachments import Attachments
from local_github import Simulator
from pictures import png


@pytest.fixture
def posts(world, monkeypatch):
    """Adds an issue, and gives its posts as ghb reads them in this process."""
    monkeypatch.setattr(os, "environ", world.host.env)

    def add(**spec):
        number = world.add_issue(**spec)
        item = items.read(load_config(), "ann/app", number, items.Strangers.ALL)
        world.github.reset_log()
        return item.all_posts()

    load_config.cache_clear()
    client.cache_clear()
    yield add
    load_config.cache_clear()
    client.cache_clear()


@pytest.fixture
def attachments(tmp_path):
    return Attachments(tmp_path / "files", is_read_only=False)


def attach(world, name="shot.png", data=b"", repo="ann/app", **options):
    return world.github.attach(repo, name, data or png(), **options)


def saved(tmp_path):
    return sorted(path.read_bytes() for path in tmp_path.glob("files/*"))


def paths_with_token(world):
    return [entry["path"] for entry in world.github.log() if entry["token"]]


def test_text_without_attachments_costs_nothing(world, posts, attachments):
    attachments.fetch(posts(body=f"![](https://example.invalid/a.png) {world.github.url}/ann/app/pull/1/files"))
    assert world.github.log() == []
    assert attachments.delivery(is_resumed=False) == ("", [])


def test_the_token_goes_only_to_the_address_of_a_private_file(world, posts, attachments, tmp_path):
    world.seed("ann/secret", private=True)
    public, private = attach(world, "a.txt", b"public"), attach(world, "b.txt", b"private", "ann/secret")
    attachments.fetch(posts(body=f"{public} {private}"))
    assert saved(tmp_path) == [b"private", b"public"]
    assert paths_with_token(world) == [private.removeprefix(world.github.url)]


@pytest.mark.parametrize("case", ["stranger", "quotation", "earlier run", "read-only"])
def test_what_a_stranger_can_steer_is_fetched_without_the_token(world, posts, tmp_path, case):
    world.seed("ann/secret", private=True)
    text = f"![]({attach(world)}) ![]({attach(world, data=png(shade=1), repo='ann/secret')})"
    comment = {
        "stranger": {"body": text, "author": "eve"},
        "quotation": {"body": f"> {text}\n\nFix that."},
        "earlier run": {"body": f"<!-- claude-automation -->\n{text}"},
        "read-only": {"body": text},
    }[case]
    attachments = Attachments(tmp_path / "files", is_read_only=case == "read-only")
    attachments.fetch(posts(comments=[comment]))
    assert saved(tmp_path) == [png()]
    assert paths_with_token(world) == []
    assert "trusted person's own words" in attachments.notes()[0]


def test_a_fine_grained_token_gets_the_images_of_every_kind_of_post(world, posts, attachments, tmp_path):
    world.seed(private=True)
    world.github.seed(users=[{"login": "ann", "token": "t-ann", "token_kind": "fine-grained"}])
    pictures = [png(shade=shade) for shade in range(5)]
    body, comment, review, inline, quoted = (f"![]({attach(world, data=data)})" for data in pictures)
    attachments.fetch(
        posts(
            body=f"> {quoted}\n\n{body} {attach(world, 'log.txt')}",
            pull={},
            comments=[{"body": comment}],
            reviews=[{"body": review}],
            review_comments=[{"body": inline}],
        )
    )
    assert saved(tmp_path) == sorted(pictures[:4])
    assert "needs a classic token): `log.txt`." in attachments.notes()[1]


def test_the_limits(world, posts, attachments, tmp_path):
    large = [attach(world, name, b"x", size=MAX_BYTES + more) for name, more in (("fits.zip", 0), ("big.zip", 1))]
    small = [attach(world, f"{count}.txt") for count in range(23)]
    attachments.fetch(posts(body=" ".join([*large, *small])))
    assert len(saved(tmp_path)) == 19
    assert attachments.notes() == [
        "Attachments left out, since ghb fetches at most 20 for a run: `18.txt`, `19.txt`, `20.txt` and 2 more.",
        "Attachments left out, since a file may have at most 25 MB: `big.zip`.",
    ]
    text = attachments.delivery(is_resumed=False).text
    assert "`20.txt` and 2 more" in text
    assert f"{large[1]} is among those left out" in text


def test_images_that_would_overfill_a_message_are_only_named(world, posts, attachments):
    shots = [attach(world, size=size) for size in (11_000_000, 11_000_000, 0)]
    attachments.fetch(posts(body=" ".join(shots)))
    text, images = attachments.delivery(is_resumed=False)
    assert [path.stat().st_size for path in images] == [11_000_000, len(png())]
    assert f"{shots[1]} is in /" in text


def test_later_posts_add_only_what_is_new(world, posts, attachments):
    world.seed(private=True)
    first, strangers = attach(world), attach(world, data=png(shade=1))
    attachments.fetch(posts(body=first, comments=[{"body": strangers, "author": "eve"}]))
    attachments.mark_delivered()
    assert attachments.delivery(is_resumed=True) == ("", [])

    attachments.fetch(posts(body=f"{first} and {strangers}"))

    assert paths_with_token(world) == [strangers.removeprefix(world.github.url)]
    assert [path.read_bytes() for path in attachments.delivery(is_resumed=True).images] == [png(shade=1)]
    assert len(attachments.delivery(is_resumed=False).images) == 2
    assert attachments.notes() == []


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ({"kind": "drop_before", "count": 1}, None),
        ({"kind": "error"}, "did not deliver"),
        ({"kind": "error", "status": 200, "reply": {}, "headers": {"Content-Type": "text/html"}}, "kind of token"),
    ],
)
def test_a_failed_download_is_retried_or_told(world, posts, attachments, tmp_path, fault, note):
    given = posts(body=attach(world))
    world.github.add_fault(path="/_blob/", **fault)
    attachments.fetch(given)
    assert saved(tmp_path) == ([] if note else [png()])
    assert [note in each for each in attachments.notes()] == ([True] if note else [])


def test_a_redirect_to_another_host_is_not_followed(world, posts, attachments):
    given = posts(body=attach(world))
    with Simulator() as other:
        world.github.add_fault(
            "error", path="/user-attachments/", status=302, reply={}, headers={"Location": f"{other.url}/a"}
        )
        attachments.fetch(given)
        assert other.log() == []
    assert "not one of GitHub's" in attachments.notes()[0]


def test_the_agent_gets_an_epics_images_and_files_and_the_summary_says_what_it_lacks(world):
    world.sandbox()
    world.seed(private=True)
    gone = f"{world.github.url}/user-attachments/files/1/gone.zip"
    withheld = {"body": attach(world, "evil.txt", b"EVIL"), "author": "eve"}
    world.add_issue(body=f"![It leans]({attach(world)}) {gone}", comments=[withheld])
    world.add_issue(labels=[], parent=1, body=f"[log]({attach(world, 'my log.txt', b'LOG')})")
    copy = ["sh", "-c", f"cat {world.host.state}/workspaces/*/*/*/*/context/attachments/*.txt > seen.txt"]
    world.agent(rules=[{"times": 1, "run": [copy], "message": "I state no outcome."}])

    world.tick()

    first, second = world.agent_runs()
    image, _ = json.loads(first["stdin"])["message"]["content"]
    assert image["source"] == {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png()).decode()}
    assert "-my_log.txt\n" in first["prompt"]
    assert f"{gone} is among those left out" in first["prompt"]
    assert "Attachments" not in second["stdin"]
    assert world.show("feature/1-fix-it", "seen.txt") == "LOG"
    assert "`gone.zip`" in world.comments(1)[-1]


def test_codex_gets_an_image_as_an_argument(world):
    world.install("codex")
    world.add_issue(labels=["codex"], body=attach(world))
    world.agent({"run": [["sh", "-c", "ls ../context/attachments > seen.txt"]]})
    world.tick()
    option, *rest = world.agent_runs()[0]["argv"][-3:]
    name = world.show("feature/1-fix-it", "seen.txt").strip()
    assert name.endswith(".png")
    assert option.startswith("--image=/")
    assert option.endswith(f"/context/attachments/{name}")
    assert rest == ["--", "-"]
