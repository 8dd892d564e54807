"""Every page can be reached, and every relative link leads somewhere."""

import re

import pytest

from manual import PAGES, ROOT, prose


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", text))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    without_targets = re.sub(r"\]\([^)]*\)", "]", prose(page))
    headings = re.findall(r"^#+ (.+)", without_targets, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in links(prose(page)):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), f"`{link}` names no file"
        assert not anchor or anchor in anchors(target), f"`{link}` names no heading"


def test_the_readme_lists_every_page():
    rows = re.findall(r"^\|.*", prose("README.md"), re.MULTILINE)
    assert set(PAGES) - set(links("\n".join(rows))) == {"README.md"}
