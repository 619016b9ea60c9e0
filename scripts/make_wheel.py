"""Packs what is in build/ into a wheel, and prints its path.

The wheel holds what `pip wheel .` would put there, from the objects that the tests ran. Its tag
names this machine's C library, since the binaries need no other library and no newer one.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import MISSING
from scikit_build_core.build import build_wheel

ROOT = Path(__file__).resolve().parent.parent


def platform_tag() -> str:
    _, version = platform.libc_ver()
    return f"manylinux_{version.replace('.', '_')}_{platform.machine()}"


def cmake(*arguments: str | Path) -> None:
    subprocess.run(["cmake", *arguments], check=True, stdout=sys.stderr)


def make_wheel(folder: Path, quick: bool) -> Path:
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary, "stage")
        install = ["--install", "build", "--strip", "--prefix", str(stage), "--component"]
        cmake(*install, "wheel")
        if (missing := stage / "tilec/licenses" / MISSING).exists():
            sys.exit(f"error: a wheel to pass on needs every notice, but\n{missing.read_text()}")
        if not quick:
            cmake("--build", "build", "--target", "TileCompact")
            (stage / "tilec/libTile.so").unlink()  # or CMake may take it to be up to date
            cmake(*install, "compact")
        scripts = (stage / "bin").rename(Path(temporary, "bin"))
        os.environ["SKBUILD_WHEEL_FORCE_INCLUDE"] = f"{stage}=.;{scripts}=${{SKBUILD_SCRIPTS_DIR}}"
        settings: dict[str, list[str] | str] = {
            "wheel.cmake": "false",
            "wheel.platlib": "true",
            "env._PYTHON_HOST_PLATFORM": platform_tag(),
        }
        with contextlib.redirect_stdout(sys.stderr):
            return folder / build_wheel(str(folder), settings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist", help="default: dist")
    parser.add_argument(
        "--quick", action="store_true", help="skip the slow link that makes the wheel 7%% smaller"
    )
    options = parser.parse_args()
    print(make_wheel(options.folder.resolve(), options.quick))


if __name__ == "__main__":
    main()
