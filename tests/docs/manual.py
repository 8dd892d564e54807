"""Finds the manual's pages and their fenced blocks, so that a new page needs no registration.

A marker is an HTML comment on the lines just before a fence:

    <!-- file: gates.yaml -->   Save the block under this name, for the page's later commands.
    <!-- setup: COMMAND -->     Run a hidden shell command first, to make what a reader would have.
    <!-- not run: REASON -->    The block cannot run here. Its `forestall` flags are still checked.

`test_blocks.py` says what is asked of each language.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]

MARKER = re.compile(r"<!-- (file|setup|not run): ((?:(?!-->).)+?)\s*-->", re.DOTALL)
FENCE = re.compile(
    r"^ *(?P<fence>`{3,})(?P<language>\w*)[^\n`]*\n(?P<text>.*?)^ *(?P=fence) *$",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    file: str | None
    setup: str
    not_run: str | None


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    """The page without its fenced blocks."""
    return FENCE.sub("", read(page))


def blocks(page):
    source = read(page)
    previous_end = 0
    for fence in FENCE.finditer(source):
        markers = MARKER.findall(source, previous_end, fence.start())
        previous_end = fence.end()
        line = source.count("\n", 0, fence.start()) + 1
        yield Block(
            place=f"{page}:{line}",
            language=fence["language"],
            text=textwrap.dedent(fence["text"]),
            file=dict(markers).get("file"),
            setup="\n".join(value for kind, value in markers if kind == "setup"),
            not_run=dict(markers).get("not run"),
        )
