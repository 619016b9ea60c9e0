"""Copies the licence notices of all that the wheel's binaries hold of other projects.

The texts come from the installed packages that the build links, so they are of the same versions.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

#: Lists the notices that were not found. `./dev wheel` refuses a build that has it.
MISSING = "MISSING.txt"
_COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")


def read_debian_notice(library: Path) -> str:
    """That of the package which owns the file, with the licences that it only names."""
    command = ["dpkg-query", "--search", str(library.resolve())]
    package = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split(":")[0]
    notice = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
    named = sorted({Path(path).resolve() for path in _COMMON_LICENCE.findall(notice)})
    return notice + "".join(f"\n==== {path} ====\n\n{path.read_text('utf-8')}" for path in named)


def read_header_notice(header: Path) -> str:
    """For code that a project bundles, and that its own notice leaves out."""
    for comment in re.findall(r"/\*.*?\*/", header.read_text("utf-8"), re.DOTALL):
        if "Copyright" in comment:
            return f"{comment}\n"
    raise LookupError(f"{header} names no copyright")


def read_python_notice(package: str) -> str:
    for file in metadata.files(package) or []:
        if file.name == "LICENSE" and file.parts[0].endswith(".dist-info"):
            return file.read_text("utf-8")
    raise LookupError(f"{package} has no LICENSE")


def list_notices(libraries: list[list[str]], llvm_headers: Path) -> dict[str, Callable[[], str]]:
    nanobind = Path(str(metadata.distribution("nanobind").locate_file("nanobind")))
    headers = {
        "ConvertUTF": llvm_headers / "llvm/Support/ConvertUTF.h",
        "xxHash": llvm_headers / "llvm/Support/xxhash.h",
        "robin-map": nanobind / "ext/robin_map/include/tsl/robin_map.h",
    }
    return {
        **{name: partial(read_debian_notice, Path(path)) for name, path in libraries},
        **{name: partial(read_header_notice, header) for name, header in headers.items()},
        "nanobind": partial(read_python_notice, "nanobind"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="is made anew")
    parser.add_argument("--llvm-headers", type=Path, required=True)
    parser.add_argument("--library", nargs=2, action="append", metavar=("NAME", "ARCHIVE"))
    options = parser.parse_args()
    shutil.rmtree(options.folder, ignore_errors=True)
    options.folder.mkdir(parents=True)
    missing = ""
    for name, read in list_notices(options.library or [], options.llvm_headers).items():
        try:
            (options.folder / f"{name}.txt").write_text(read(), "utf-8")
        except (OSError, LookupError, subprocess.CalledProcessError) as error:
            missing += f"found no licence notice for {name}: {error}\n"
    # Whoever builds for their own use needs no notices, so this is no error here.
    if missing:
        (options.folder / MISSING).write_text(missing, "utf-8")
        print(f"warning: {missing}", end="", file=sys.stderr)


if __name__ == "__main__":
    main()
