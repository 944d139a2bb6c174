import re

import pytest
from ghb_core.model.markdown import ZERO_WIDTH, closed, defused, visible
from markdown_it import MarkdownIt


@pytest.mark.parametrize(
    "text",
    [
        '<img src="x">\n\n```html\n<!-- build:js -->\n```',
        "1. Add:\n   ```html\n   <!-- prettier-ignore -->\n   ```\n2. Done",
        "~~~\n<!-- unclosed\n~~~\n\nKeep the API.",
        "Use `<!-- x -->` or ``a ` <!-- y -->``.",
        "A family: 👨‍👩‍👧, and می‌خواهم",
    ],
)
def test_what_a_reader_sees_reaches_the_agent(text):
    assert visible(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "a<!-- EVIL -->b",
        "a\n<!--\n```\nEVIL\n```\n-->\nb",
        "ab\n\n<!-- EVIL to the end",
        "a<!-- `EVIL` -->b",
        "a<!\u200b-- EVIL -->b",
        "a\u202e\u200b\u200d\U000e0045\x1b[31mb",
    ],
)
def test_what_a_reader_cannot_see_does_not(text):
    assert "".join(visible(text).split()) == "ab"


@pytest.mark.parametrize(
    "text",
    [
        "cc @bob",
        "_@bob_",
        "\\`@bob`",
        "<div>\n```\n@bob\n```",
        "| a |b|\n|-|-|\n|`x|@bob`|",
        "&#64;bob",
        "`a` @bob `b`",
    ],
)
def test_nobody_is_pinged(text):
    assert "@bob" not in defused(text)
    assert "&#64;" not in defused(text)


def test_code_stays_fit_to_copy_but_cannot_be_a_marker():
    text = "Run `npm i @types/node`, mail a@b.c.\n\n```py\n@property\n<!-- x -->\n```"
    assert defused(text) == text
    assert defused("```\n<!-- codex-automation -->\n```") == f"```\n<{ZERO_WIDTH}!-- codex-automation -->\n```"


@pytest.mark.parametrize("reference", ["#9", "a/b#9", "https://github.com/a/b/issues/9", "GH-9"])
def test_no_other_issue_is_closed(reference):
    assert defused(f"FIXES: {reference}") == f"FIXES: issue {reference}"


def test_an_open_fence_is_closed():
    assert closed("````\n```\ncode") == "````\n```\ncode\n````"
    assert closed("```\ncode\n```") == "```\ncode\n```"


@pytest.mark.parametrize(
    "text",
    [
        *("![a](https://x.example/a)", "![a][b]\n\n[b]: https://x.example/a", "![b]\n\n[b]: https://x.example/a"),
        *('<IMG\nsrc="https://x.example/a">', "<picture><source srcset=x></picture>", "<video src=x>", "<image/src=x>"),
        "<img>\n```\n\n```\n<img src=x>\n```",
        "<pre>\n```\n\n```\n</pre>\n```\n![a](x)\n```",
    ],
)
def test_no_image_is_loaded(text):
    html = MarkdownIt().render(defused(text))
    assert not re.search(r"(?i)<(img|image|picture|source|video)", html)


def test_what_is_indented_under_a_footnote_is_not_code():
    assert "@bob" not in defused("a[^1]\n\n[^1]: b\n\n    @bob")


@pytest.mark.parametrize("frame", ["{}", "Done.\n  {}\nBye", "Done.\r\n{}\r\n", "```\n{}\n```"])
@pytest.mark.parametrize(
    "command",
    [
        *("/lgtm", "/ok-to-test sha=1", "@dependabot merge", "@claude fix it", "bors r+", "r? ann", "atlantis apply"),
        *("retest this please", "recheck", "[skip ci]", "[CI SKIP]", "skip-checks: true"),
    ],
)
def test_no_bot_is_commanded_even_from_code(frame, command):
    safe = defused(frame.format(command))
    assert command not in safe
    assert command in safe.replace(ZERO_WIDTH, "")


@pytest.mark.parametrize(
    "text",
    [
        "/usr/bin/env is used, and/or GET /health. Is it for? Yes!",
        "```\n/etc/hosts\n/index.html\n// note\n/* note */\n@media print\nvec![1]\n<img src=x>\n```",
        "Use `![a](b)` or `<img>`, and [this](https://x.example). <details><summary>More</summary></details>",
    ],
)
def test_ordinary_text_and_code_are_left_alone(text):
    assert defused(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("```\r\n\ufeffid,name\r\n```", "```\n⟨U+FEFF⟩id,name\n```"),
        ("a\u200bb and `a\u200bb`", "ab and `a⟨U+200B⟩b`"),
        ("Output:\n\n    \x1b[31mred", "Output:\n\n    ⟨U+001B⟩[31mred"),
        ("`" + "\U000e0045" * 9 + "`", "`⟨U+E0045 and 8 more invisible characters⟩`"),
    ],
)
def test_an_invisible_character_in_code_is_named(text, shown):
    assert visible(text) == shown
