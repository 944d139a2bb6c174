import pytest
from ghb_core.model.attachments import image_format, is_storage, linked_in
from ghb_core.model.item import Post, PostKind, Role

SITE = "https://github.com"
UUID = "0a1b2c3d-0000-4000-8000-0123456789ab"
SHOT = f"{SITE}/user-attachments/assets/{UUID}"
FILES = f"{SITE}/user-attachments/files/12"


def post(text, role=Role.INSTRUCTION, kind=PostKind.COMMENT, at="1"):
    return Post(kind=kind, role=role, id=1, url="", author="ann", at=at, text=text)


@pytest.mark.parametrize("form", ["![a]({})", '<img width="9" src="{}" />', "See {}.", "<{}>", "[a]({} 'b')", "{}?x=1"])
@pytest.mark.parametrize(
    "address",
    [
        SHOT,
        f"{FILES}/my%20log.tar.gz",
        f"{SITE}/ann/app.js/assets/7/{UUID}",
        f"{SITE}/ann/app/files/7/log.txt",
        "https://user-images.githubusercontent.com/7/12-ab.png",
    ],
)
def test_an_address_is_found_however_it_is_written(form, address):
    assert [each.address for each in linked_in([post(form.format(address))], SITE)] == [address]


@pytest.mark.parametrize(
    "text",
    [
        f"https://example.invalid/user-attachments/assets/{UUID}",
        f"https://github.com.example.invalid/user-attachments/assets/{UUID}",
        f"https://github.com@example.invalid/user-attachments/assets/{UUID}",
        f"http://github.com/user-attachments/assets/{UUID}",
        f"{SITE}/ann/secret/raw/main/key.png",
        f"{SITE}/ann/app/pull/3/files",
        f"{SITE}/ann/../files/1/x",
        f"{FILES}/../../../ann/secret",
    ],
)
def test_no_other_address_is_an_attachment(text):
    assert linked_in([post(text)], SITE) == []


@pytest.mark.parametrize(
    ("posts", "is_vouched_for"),
    [
        ([post(SHOT)], True),
        ([post(f"> Look: {SHOT}\n\nFix that.")], False),
        ([post(f"> Look:\n{SHOT}")], False),
        ([post(SHOT, Role.UNTRUSTED)], False),
        ([post(SHOT, Role.CONTEXT)], False),
        ([post(SHOT, Role.UNTRUSTED, PostKind.DESCRIPTION), post(f"Use {SHOT}")], True),
    ],
)
def test_only_a_trusted_persons_own_words_vouch(posts, is_vouched_for):
    assert [each.is_vouched_for for each in linked_in(posts, SITE)] == [is_vouched_for]


def test_the_limit_spares_trusted_words_the_description_and_new_posts():
    posts = [
        post(f"{FILES}/description", kind=PostKind.DESCRIPTION),
        post(f"{FILES}/old", at="2"),
        post(f"{FILES}/new {FILES}/next", at="3"),
        post(f"{FILES}/stranger", Role.UNTRUSTED, at="4"),
    ]
    assert [each.name for each in linked_in(posts, SITE)] == ["description", "new", "next", "old", "stranger"]


def test_a_file_name_is_harmless_and_its_own():
    found = linked_in([post(f"{FILES}/..%2F..%2F%60a%0A.md {FILES}/AGENTS.md {FILES}3/AGENTS.md")], SITE)
    assert found[0].name == ".._..__a_.md"
    assert len({"AGENTS.md", found[1].file_name, found[2].file_name}) == 3


@pytest.mark.parametrize(
    ("url", "site", "allowed"),
    [
        ("https://private-user-images.githubusercontent.com/1/a.png?jwt=x", SITE, True),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/1/a.png", SITE, True),
        ("https://media.git.example.invalid/user/1/a", "https://git.example.invalid", True),
        ("http://objects.githubusercontent.com/a", SITE, False),
        ("https://other.s3.amazonaws.com/a", SITE, False),
        ("https://objects.githubusercontent.com@example.invalid/a", SITE, False),
        ("https://github.com.example.invalid/a", SITE, False),
        ("https://github.com:8443/a", SITE, False),
    ],
)
def test_where_a_redirect_may_lead(url, site, allowed):
    assert is_storage(url, site) == allowed


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"\xff\xd8\xff\xe0", "jpeg"), (b"GIF89a", "gif"), (b"RIFF\n\0\0\0WEBP", "webp"), (b"<svg", None), (b"", None)],
)
def test_an_image_is_known_by_its_bytes(start, name):
    assert image_format(start) == name
