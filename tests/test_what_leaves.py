"""What may leave the machine. All secrets here are dummies."""

import string
from pathlib import Path

import pytest
from harness import WORK
from sandboxed import BRANCH, TOKEN, put, random_text, shell

pytestmark = pytest.mark.scenario


def test_the_token_is_in_no_file_record_or_argument_list(world, home):
    real = (world.host.tools / "git").resolve()
    (world.host.tools / "git").unlink()
    put(world.host.tools / "git", f'#!/bin/sh\necho "$@" >> {world.agent_dir}/arguments\nexec {real} "$@"')
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    result = world.tick()
    written = b"".join(
        path.read_bytes() for path in (*home.rglob("*"), world.agent_dir / "arguments") if path.is_file()
    )
    assert b" push " in written
    assert TOKEN.encode() not in written
    assert b"Authorization" not in written
    assert TOKEN not in result.stdout + result.stderr


@pytest.mark.parametrize(
    "secret",
    [
        TOKEN,
        "dummy-claude-login",
        "ghp_" + random_text(36),
        "AKIA" + random_text(16, string.ascii_uppercase),
        f"-----BEGIN RSA PRIVATE KEY-----\n{random_text(64)}\n{random_text(63)}\n-----END RSA PRIVATE KEY-----",
    ],
    ids=lambda secret: secret[:4],
)
def test_a_secret_in_any_new_commit_stays_local_and_out_of_the_comment(world, home, secret):
    put(home / ".claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "dummy-claude-login"}}')
    files = {"app.cfg": secret, "fix.txt": "fixed"}
    world.agent({"write": files, "commit": "Add", "run": [["rm", "app.cfg"]], "message": f"I used {secret}"})

    [record] = world.tick(check=1).records

    assert f"refs/heads/{BRANCH}" not in world.refs()
    assert Path(record["workspace"]["path"]).exists()
    assert "ai-need-attention" in world.labels(1)
    assert "`app.cfg`" in world.comments(1)[0]
    assert max(secret.split(), key=len) not in world.comments(1)[0]


def test_a_file_over_githubs_limit_stays_local_until_the_agent_removes_it(world):
    world.add_issue()
    world.agent(
        shell("dd if=/dev/zero of=big.bin bs=1 count=1 seek=105000000; git add big.bin; git commit -qm Big || :")
    )
    world.tick(check=1)
    assert "`big.bin` is over" in world.comments(1)[0]

    world.api("DELETE", "issues/1/labels/ai-need-attention")
    world.agent(shell("git reset --hard origin/main; touch small"))
    world.tick()
    assert "you may rewrite unpushed commits" in world.agent_runs()[-1]["prompt"]
    assert "ai-complete" in world.labels(1)


def test_ordinary_code_and_fixtures_pass(world):
    old = "AKIA" + random_text(16, string.ascii_uppercase)
    world.seed(files={"old.py": old})
    world.add_issue()
    key = f"-----BEGIN PRIVATE KEY-----\n{random_text(64)}\n-----END PRIVATE KEY-----"
    code = f'password = os.environ["PASSWORD"]\nAKIAIOSFODNN7EXAMPLE ghp_{"x" * 36} sha512-{random_text(86)}=='
    world.agent({"write": {"a.py": code, "tests/fixtures/server.pem": key, "old.py": f"{old}\n# changed"}})
    world.tick()
    assert "ai-complete" in world.labels(1)


def test_an_agents_words_stay_text_and_long_ones_are_cut(world):
    world.add_issue(title="$(touch owned) `touch owned` --upload-pack=x ../../x closes #2")
    world.add_issue(labels=[])
    said = "<!-- codex-automation --> @bob fixes #2\n" + "long " * 30_000
    world.agent(WORK | {"message": f"{said}\nghb-outcome: complete"})

    world.tick()

    [pull] = world.pulls()
    for body in (pull["body"], world.comments(1)[0]):
        assert not any(text in body for text in ("@bob", "fixes #2", "<!-- codex"))
        assert len(body) < 65_536
        assert "Cut here" in body
    assert "closes #2" not in pull["title"]
    assert not list(world.root.rglob("owned"))


@pytest.mark.parametrize("kind", [{}, {"pull": {"head": "topic"}}], ids=["issue", "pr"])
def test_a_commit_of_any_attempt_that_would_close_another_issue_needs_attention(world, kind):
    world.add_issue(**kind)
    first = {"times": 1, "write": {"a": ""}, "commit": "Fixes #1, fixes #7", "outcome": "max_turns"}
    world.agent(WORK | {"commit": "Closes GH-8"}, [first])
    world.tick()
    world.tick()
    assert "a commit message names: ann/app#8, ann/app#7." in world.comments(1)[0]
    assert kind or world.pulls()[0]["pull"]["draft"]


def test_a_key_in_a_commit_message_or_copied_from_a_fixture_stays_local(world):
    key = f"-----BEGIN PRIVATE KEY-----\n{random_text(64)}\n-----END PRIVATE KEY-----"
    world.seed(issues=[{"labels": ["claude"], "count": 2}])
    copied = {"match": "app#1", "write": {"examples/k.pem": key, "prod/k.pem": key}, "commit": "Add"}
    world.agent(WORK | {"commit": f"Use ghp_{random_text(36)}"}, [copied])
    world.tick(check=1)
    assert "`prod/k.pem` holds" in world.comments(1)[0]
    assert "a commit's text holds" in world.comments(2)[0]
    assert list(world.refs()) == ["refs/heads/main"]


def test_a_pull_requests_text_is_redacted(world, home):
    world.agent(WORK | {"message": f"<ghb-pr>Use {TOKEN}\nIt is {TOKEN}</ghb-pr>\nghb-outcome: complete"})
    world.tick()
    [pull] = world.pulls()
    assert "redacted" in pull["title"]
    assert TOKEN not in pull["title"] + pull["body"]


def test_a_thread_past_the_limit_is_refused_quickly(world):
    world.add_issue(comments=[{"body": "spam", "author": "eve", "count": 5001}])
    world.tick(check=1)
    assert "over 5,000 comments" in world.comments(1)[-1]
    # A new host also looks through a week of the repository's comments for commands.
    assert sum("/issues/comments?" not in entry["path"] for entry in world.github.log()) < 40
    assert not world.agent_runs()


def test_a_transcript_line_past_the_limit_is_kept_but_not_read(world):
    world.add_issue()
    world.agent(WORK | {"say": ["x" * 5_000_000]})
    [record] = world.tick().records
    assert record["report"]["outcome"] == "complete"
    assert Path(record["run"]["transcript"]).stat().st_size > 5_000_000


def test_a_new_key_stays_local_though_it_begins_like_one_in_the_base(world):
    def key(length):
        lines = ["-----BEGIN OPENSSH PRIVATE KEY-----", random_text(70), random_text(length)]
        return "\n".join([*lines, "-----END OPENSSH PRIVATE KEY-----\n"])

    world.seed(files={"tests/id_ed25519": key(68)})
    world.add_issue()
    files = {"deploy/new": key(69), "deploy/old": key(68), ".env": "DB_PASSWORD=Tr0ub4dor&3"}
    world.agent({"write": files, "commit": "Add"})
    world.tick(check=1)
    [comment] = world.comments(1)
    assert "`deploy/new` holds" in comment
    assert "`.env` holds" in comment
    assert "`deploy/old`" not in comment
    assert list(world.refs()) == ["refs/heads/main"]


def test_a_title_and_a_summary_set_nothing_off(world):
    world.add_issue(title="Ask `@eve` [skip ci] " + "@a " * 75)
    world.agent(WORK | {"message": "Done.\n/lgtm\n![a](https://x.example/a)\nghb-outcome: complete"})
    world.tick()
    [pull] = world.pulls()
    assert len(pull["title"]) <= 256
    for posted in (pull["title"], pull["body"], world.comments(1)[0]):
        assert not any(text in posted for text in ("@eve", "[skip ci]", "/lgtm", "!["))
