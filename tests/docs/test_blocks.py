"""Follows each page from top to bottom, as a reader would. `manual.py` describes the markers."""

import json
import re
import shlex
import subprocess
import tomllib
from contextlib import closing

import pytest

import fragments
from manual import PAGES, ROOT, Block, blocks, read
from terminal import Terminal

TYPE_CHECK = "tsc --noEmit --strict --skipLibCheck --module nodenext --types node"


@pytest.fixture
def terminal(tmp_path, binary):
    with closing(Terminal(tmp_path, binary)) as terminal:
        yield terminal


@pytest.mark.parametrize("page", PAGES)
def test_every_block_works(page, terminal, request):
    if "../shared/data" in read(page):
        request.getfixturevalue("shared_data")
    remaining = list(blocks(page))
    while remaining:
        block = remaining.pop(0)
        try:
            follow(block, remaining, terminal)
        except (AssertionError, ValueError, subprocess.TimeoutExpired) as failure:
            raise pytest.fail.Exception(f"{block.place}: {failure}", pytrace=False) from None


def follow(block, later_blocks, terminal):
    if block.file:
        terminal.save(block.file, block.text)
    if block.setup:
        terminal.run(block.setup)
    # A saved file is judged by the commands that use it, so a page can show a faulty one.
    commands = [block.setup, *(script(later) for later in later_blocks if not later.not_run)]
    if block.not_run or (block.file and any(block.file in command for command in commands)):
        return
    match block.language:
        case "sh" | "bash":
            terminal.run(block.text)
        case "console":
            check_transcript(block.text, terminal)
        case "python":
            terminal.run(f"python -c {shlex.quote(block.text)}")
        case "ts":
            terminal.save("block.mts", block.text)
            terminal.run(f"{TYPE_CHECK} block.mts && tsx block.mts")
        case "yaml":
            load(block.text, terminal)
        case "cel":
            load(fragments.defining(block.text), terminal)
        case "json":
            json.loads(block.text)
        case "jsonl":
            for line in block.text.splitlines():
                json.loads(line)
        case "toml":
            tomllib.loads(block.text)
        case "rust":
            page = block.place.partition(":")[0]
            library = (ROOT / "crates/forestall/src/lib.rs").read_text(encoding="utf-8")
            assert f'{page}")]' in library, "include the page in `lib.rs`, as a doctest"
        case language:
            assert language in ("text", "diff"), f"`{language}` blocks need a `not run` marker"


def script(block):
    """The shell commands of a block, hidden ones included."""
    shown = block.text if block.language in ("sh", "bash", "console") else ""
    return f"{block.setup}\n{shown}"


def load(fragment, terminal):
    whole, command = fragments.completed(fragment)
    terminal.save("fragment.yaml", whole)
    terminal.run(command)


def check_transcript(transcript, terminal):
    """Each `$` command must print what follows it, spacing aside. `...` stands for any text."""
    _, *steps = re.split(r"^\$ ((?:.*[\\|]\n)*.*)\n", transcript, flags=re.MULTILINE)
    assert steps, "a `console` block needs a `$ ` command"
    for command, shown in zip(steps[::2], steps[1::2], strict=True):
        printed = terminal.run(command)
        parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
        is_shown = re.search(".*".join(parts), " ".join(printed.split()))
        assert is_shown, f"`{command}` printed something else:\n{printed}"


@pytest.mark.parametrize("page", PAGES)
def test_blocks_that_are_not_run_use_real_flags(page, binary):
    for block in filter(lambda block: block.not_run, blocks(page)):
        text = block.text.replace("\\\n", " ")
        for command, arguments in re.findall(r"(?<![\w/-])forestall ([a-z]+)([^|;#\n]*)", text):
            usage = subprocess.run([binary, command, "--help"], capture_output=True, text=True)
            assert usage.returncode == 0, f"{block.place}: no command `{command}`"
            unknown = flags(arguments.partition(" -- ")[0]) - flags(usage.stdout)
            assert not unknown, f"{block.place}: `{command}` has no {unknown}"


def flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "forestall check missing.yaml | cat", "exited with 1"),
        ("sh", "forestall proxy missing.yaml --listen 127.0.0.1:0", "stopped with 1"),
        ("console", "$ forestall --version\nanother tool\n", "printed something else"),
        ("yaml", "order: {params: [id], tol: get_order}\n", "tol"),
        ("yaml", "allowances: [{agent: analyst}]\n", "exited with 1"),
        ("cel", "booking.cabin ==\n", "exited with 1"),
        ("ts", "import { lode } from 'forestall';\n", "no exported member"),
        ("python", "import no_such_module\n", "No module named"),
    ],
)
def test_a_broken_block_is_caught(language, text, complaint, terminal):
    block = Block("page.md:1", language, text, file=None, setup="", not_run=None)
    with pytest.raises(AssertionError, match=complaint):
        follow(block, [], terminal)
