"""Every relative link in the README, the changelog and the docs leads somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *DOCS], ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in DOCS} - set(links(ROOT / "README.md")) == set()
