"""Runs the examples in README.md and docs/*.md, and checks that the reference is current.

A page runs in an empty folder that has a link to examples/, with the built tools on PATH.

  ```python            The page's Python blocks run in order, as one script.
  ```console           Each `$ command` runs in bash; a backslash continues it. The lines under it
                       must match what it prints to stdout and stderr. It must succeed, unless
                       those lines show an error.
  any other language   Not run. Use `sh` for what installs, builds or needs a GPU.

A comment on the line before a block changes that:

  <!-- output -->      The block must match what the Python block before it prints.
  <!-- file: NAME -->  The block is written to NAME, and is not run.
  <!-- skip: WHY -->   The block is not run.

In expected output, a line of `...` stands for any number of lines, and `...` within a line for
any text in it. Blank lines and the amount of white space do not count.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(?:[ ]*<!-- (output|file|skip):? *([^\n]*?) *-->\n+)?[ ]*```(\w*)\n(.*?)^[ ]*```$",
    re.MULTILINE | re.DOTALL,
)
SEPARATOR = "=== end of block ==="


class Block(NamedTuple):
    line: int
    directive: str | None
    argument: str | None
    language: str
    text: str


def read_blocks(page):
    return [
        Block(page.count("\n", 0, match.start(4)) + 1, *match.group(1, 2, 3), text)
        for match in BLOCK.finditer(page)
        for text in [textwrap.dedent(match[4])]
    ]


def matches(expected, actual):
    def lines(text):
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    actual = lines(actual)
    reachable = {0}  # how many lines of `actual` the expected lines so far can account for
    for line in lines(expected):
        if line == "...":
            reachable = set(range(min(reachable), len(actual) + 1))
        else:
            pattern = re.compile(".*".join(re.escape(part.strip()) for part in line.split("...")))
            reachable = {i + 1 for i in reachable - {len(actual)} if pattern.fullmatch(actual[i])}
        if not reachable:
            return False
    return len(actual) in reachable


def run(command, folder):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TILEC_")}
    environment["TILEC_CACHE_DIR"] = os.environ["TILEC_CACHE_DIR"]
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def check_console(block, folder):
    before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", block.text, flags=re.MULTILINE)
    assert not before.strip(), f"line {block.line}: a console block starts with `$ `"
    for command, expected in zip(steps[::2], steps[1::2], strict=True):
        result = run(["bash", "-c", command], folder)
        report = f"line {block.line}: `{command}` gave {result.returncode} and:\n{result.stdout}"
        assert result.returncode == 0 or "error" in expected.lower(), report
        assert matches(expected, result.stdout), report


def check_python(blocks, folder):
    # Each line keeps its number, so that a traceback points into the page.
    script = ""
    for block in blocks:
        if block.directive is None:
            script += "\n" * (block.line - 1 - script.count("\n"))
            script += f"{block.text}print({SEPARATOR!r}, flush=True)\n"
    (folder / "page.py").write_text(script)
    result = run([sys.executable, "page.py"], folder)
    assert result.returncode == 0, result.stdout

    outputs = iter(result.stdout.split(SEPARATOR))
    printed = ""
    for block in blocks:
        if block.directive is None:
            printed = next(outputs)
        else:
            assert matches(block.text, printed), f"line {block.line}: it printed:\n{printed}"


def check_page(text, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    python = []
    for block in read_blocks(text):
        if block.directive == "file":
            (folder / block.argument).write_text(block.text)
        elif block.directive == "output" or (block.language, block.directive) == ("python", None):
            python.append(block)
        elif (block.language, block.directive) == ("console", None):
            check_console(block, folder)
    if python:
        check_python(python, folder)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text()
    check_page(text, tmp_path)
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        linked = page.parent / path if path else page
        assert linked.exists(), f"the link to {path} is broken"
        assert not anchor or anchor in anchors_of(linked), f"{linked.name} has no #{anchor}"


@pytest.mark.parametrize(
    "text",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ seq 3\n1\n3\n```",
        "```console\n$ seq 3\n...\n2\n```",
        "```console\n$ false\n```",
        "```python\nraise ValueError\n```",
        "```python\nprint(1)\n```\n<!-- output -->\n```text\n2\n```",
    ],
)
def test_a_wrong_example_fails(text, tmp_path):
    with pytest.raises(AssertionError):
        check_page(text, tmp_path)


@pytest.mark.parametrize("script", ["reference", "chart", "names"])
def test_what_is_generated_is_current(script):
    result = run([sys.executable, f"scripts/{script}.py", "--check"], ROOT)
    assert result.returncode == 0, result.stdout
