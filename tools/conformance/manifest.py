"""The list of a body's programs and how each is run, read from a TOML file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import tomllib

MANIFESTS = Path(__file__).parent / "manifests"


@dataclass(frozen=True)
class Program:
    """A `[programs."PATH"]` table, on top of the manifest's `[defaults]`."""

    path: str
    left_out: str = ""
    """The reason not to run or count it."""
    seconds: float = 300
    python_path: list[str] = field(default_factory=list)
    """Folders of the body to import from."""
    bare_packages: list[str] = field(default_factory=list)
    """Their `__init__.py` is not run, since it imports far more than the program needs."""
    modules: dict[str, str] = field(default_factory=dict)
    """Modules that tilec lacks and its checks need, each a file of the body or of `stand_ins/`."""
    on_cpu: bool = False
    """Whether Triton's driver names the CPU as its target."""
    environment: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    """For the script, or for pytest, such as `["-k", "not large"]`."""
    call: str = ""
    """Statements to run among the script's globals, in place of its `__main__` block."""
    launches: bool = True
    """Whether a script must launch a kernel to pass."""
    configs: int = 2
    """How many of its configs an autotuner tries, from the first."""
    wrong_if_printed: str = ""
    """A regular expression, for a program that prints a mismatch and goes on."""
    largest: dict[str, int] = field(default_factory=dict)
    """Upper bounds on the parameters of its tests, or on the integers that a script assigns."""
    left_out_tests: dict[str, list[str]] = field(default_factory=dict)
    """By reason, the tests that are not run or counted."""
    cases: int | None = None
    """How many cases of each parametrized test are run, if not all."""
    pytest: bool | None = None
    """By default, whether the file is named `test_*` and there is no `call`."""

    @property
    def is_pytest(self) -> bool:
        if self.pytest is None:
            return Path(self.path).name.startswith("test_") and not self.call
        return self.pytest


@dataclass(frozen=True)
class Manifest:
    programs: list[Program]
    repository: str = ""
    commit: str = ""


def read(file: Path) -> Manifest:
    try:
        table = tomllib.loads(file.read_text())
        defaults = table.pop("defaults", {})
        entries = table.pop("programs", {}).items()
        return Manifest([Program(path, **defaults | entry) for path, entry in entries], **table)
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{file}: {error}") from None


def for_folder(folder: Path) -> Manifest:
    """The manifest most of whose programs the folder has, or else one of all its Python files."""
    for manifest in map(read, sorted(MANIFESTS.glob("*.toml"))):
        present = sum((folder / program.path).exists() for program in manifest.programs)
        if 2 * present > len(manifest.programs):
            return manifest
    files = sorted(file for file in folder.rglob("*.py") if file.stem not in _NOT_PROGRAMS)
    return Manifest([Program(str(file.relative_to(folder))) for file in files])


_NOT_PROGRAMS = ("__init__", "conftest", "setup")
