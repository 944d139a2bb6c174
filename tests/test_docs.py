"""The manual names what the product has, and its examples work."""

import re

import pytest
import reference
from ghb_core.config import schema
from ghb_core.config.parser import Section

ROOT = reference.ROOT
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    # Python versions break argparse's usage lines in different places.
    assert reference.PAGE.read_text().split() == reference.current_page().split(), "run bin/check -s docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_config_key_is_explained():
    pages = {"RecommendConfig": "recommender", "NotificationsConfig": "drain", "TaskPrompts": "drain"}
    sections = [each for each in vars(schema).values() if isinstance(each, type) and issubclass(each, Section)]
    for section in sections:
        text = (ROOT / f"docs/{pages.get(section.__name__, 'configuration')}.md").read_text()
        assert [key for key in section.names() if not re.search(rf"`{key}`|\b{key}: ", text)] == []


@pytest.mark.parametrize(
    "example", [block for page in PAGES for block in blocks(page, "yaml")], ids=lambda text: text.split()[0]
)
def test_config_examples_load(world, example):
    world.host.config_file.write_text(example)
    for template in re.findall(r"\w+\.md", example):
        world.host.config_file.with_name(template).write_text("$thread")
    assert world.run("ghb-limit", "--list").stderr == ""


def test_the_stages_by_hand_work_as_printed_and_every_field_is_in_the_reference(world):
    n = world.add_issue(labels=[])
    [steps] = blocks(ROOT / "docs/debugging.md", "sh")

    [record] = world.run("bash", "-ec", steps.replace('"number":12', f'"number":{n}')).records

    assert world.labels(n) == {"claude", "ai-complete"}
    fields = [*record, *(key for value in record.values() if isinstance(value, dict) for key in value)]
    assert [field for field in fields if f"`{field}`" not in reference.PAGE.read_text()] == []
