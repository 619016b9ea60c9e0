"""Lists the names that each language has in docs/reference/. With --check, fails if it is stale."""

from __future__ import annotations

import importlib
import sys
import textwrap
from pathlib import Path

from tilec.capture.missing import Missing

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/names.md"

INTRODUCTION = """\
<!-- Generated from python/tilec by `./dev docs`. Edit that, not this. -->

# Supported names

What tilec has in each language's main modules, dtypes aside. Any other name of the language still
imports, and using it raises `UnsupportedError`. The pages on [TileLang](../tilelang.md),
[cuTile](../cutile.md) and [Triton](../triton.md) have the dtypes, the methods and the other
modules, and say which names are only accepted and ignored."""

MODULES = {
    "tilelang": "tilec.tilelang",
    "tilelang.language": "tilec.tilelang.language",
    "cuda.tile": "tilec.cutile",
    "triton": "tilec.triton",
    "triton.language": "tilec.triton.language",
    "triton.language.extra.libdevice": "tilec.triton.language.libdevice",
}


def is_listed(value: object) -> bool:
    # A dtype has its name whether or not a kernel can use it.
    is_dtype = "dtype" in type(value).__name__.lower()
    return not (value is None or is_dtype or isinstance(value, Missing))


def section(title: str, path: str) -> str:
    # What a module lacks comes from its `__getattr__`, and so is not among its variables.
    variables = vars(importlib.import_module(path))
    names = sorted({name for name in variables["__all__"] if is_listed(variables.get(name))})
    listed = ", ".join(f"`{name}`" for name in sorted(names, key=str.lower))
    return f"## `{title}`\n\n{textwrap.fill(listed, 100)}"


def main() -> None:
    sections = (section(title, path) for title, path in MODULES.items())
    text = "\n\n".join((INTRODUCTION, *sections)) + "\n"
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(text)
    elif not PAGE.exists() or PAGE.read_text() != text:
        sys.exit(f"docs/reference/{PAGE.name} is out of date; run ./dev docs")


if __name__ == "__main__":
    main()
