"""Each way to install gives the package and the tools, in an environment that has nothing else.

No test uses the network. Builds from source take their objects from ccache.
"""

import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
INSTALL = ["install", "--no-index", "--no-cache-dir"]
LANGUAGES = ["TileLang", "cuTile", "Triton"]
TOOLS = ["tile-lsp-server", "tile-opt", "tile-run", "tile-translate"]
LIBRARIES = ["libTile.so", "libTileDeploy.so"]
SYSTEM_LIBRARIES = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2"}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Environment:
    """An empty virtual environment, whose bin/ is all that is on PATH."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "an [odd] {name}"
        venv.create(self.prefix, symlinks=True)
        shutil.copy(ROOT / "examples/vector_add.mlir", folder)
        shutil.copy(ROOT / "test/project/Inputs/every_language.py", folder)

    def run(self, *command, **variables):
        variables |= {"PATH": str(self.prefix / "bin"), "HOME": str(self.folder)}
        return run(*command, cwd=self.folder, env=variables)

    def build_and_install(self, *source):
        # The build's own requirements come from the Python that runs the tests.
        options = ["--no-build-isolation", "--ignore-installed", "--prefix", self.prefix]
        run(*PIP, *INSTALL, *options, *source)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    script = ROOT / "scripts/make_wheel.py"
    return Path(run(sys.executable, script, "--quick", tmp_path_factory.mktemp("dist")).strip())


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    run(*PIP, "--python", environment.prefix / "bin/python", *INSTALL, wheel)
    return environment


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that what is tested is what was built."""
    folder = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    # A hook that runs the tests sets variables that name the checkout's own repository.
    variables = {"PATH": os.environ["PATH"]}
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Working tree"]):
        run(*git, *step, cwd=folder, env=variables)
    return folder


@pytest.fixture(scope="module")
def source_builds(repository, tmp_path_factory):
    """Both at once, since most of each is one job: the precompiled header."""
    sources = {"git": [f"git+{repository.as_uri()}"], "editable": ["-e", repository]}
    environments = {name: Environment(tmp_path_factory.mktemp(name)) for name in sources}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: environments[name].build_and_install(*sources[name]), sources))
    return environments


@pytest.fixture(params=["wheel", "git", "editable"])
def installed(request):
    if request.param == "wheel":
        return request.getfixturevalue("from_wheel")
    return request.getfixturevalue("source_builds")[request.param]


@pytest.mark.parametrize("target", ["cpu", "sim:sm_90a"])
def test_each_language_runs(installed, target):
    command = ["python", "-m", "tilec", "run", "every_language.py"]
    assert installed.run(*command, TILEC_TARGET=target).split() == LANGUAGES


def test_the_variable_alone_turns_the_alias_on(installed):
    assert installed.run("python", "every_language.py", TILEC_ALIAS="1").split() == LANGUAGES
    code = "import importlib.util as u; print(u.find_spec('triton'), u.find_spec('numpy'))"
    assert installed.run("python", "-c", code) == "None None\n"


def test_the_library_is_the_installed_one(installed):
    maps = installed.run(
        "python", "-c", "import tilec.kernel; print(open('/proc/self/maps').read())"
    )
    (library,) = set(re.findall(r" (/.*/libTile\.so)", maps))
    assert Path(library).is_relative_to(installed.prefix)


def test_the_tools_run(installed):
    assert "gpu.func" in installed.run("tile-opt", "--tile-to-gpu", "vector_add.mlir")
    ptx = installed.run("tile-translate", "--tile-to-ptx", "--arch=sm_90a", "vector_add.mlir")
    assert ".entry vector_add" in ptx
    printed = installed.run("tile-run", "vector_add.mlir", "a=iota", "b=ones", "--size=3")
    assert "[1, 2, 3]" in printed


def test_an_ahead_of_time_build_loads(installed):
    installed.run("tile-translate", "--tile-to-artifact", "vector_add.mlir", "-o", "add.tilec")
    code = "import tilec.deploy as d; print(*d.load('add.tilec'), open('/proc/self/maps').read())"
    printed = installed.run("python", "-c", code)
    assert printed.startswith("vector_add ") and "libTile.so" not in printed


def test_an_editable_install_follows_the_sources(source_builds, repository):
    with (repository / "python/tilec/__init__.py").open("a") as file:
        file.write("edited = True\n")
    code = "import tilec; print(hasattr(tilec, 'edited'))"
    assert source_builds["editable"].run("python", "-c", code) == "True\n"
    assert source_builds["git"].run("python", "-c", code) == "False\n"


def test_a_tool_can_be_linked_to_but_not_copied(from_wheel, tmp_path):
    tool = from_wheel.prefix / "bin/tile-opt"
    (tmp_path / "link").symlink_to(tool)
    assert "tile-specialize" in run(tmp_path / "link", "--help")
    result = subprocess.run(shutil.copy(tool, tmp_path), capture_output=True, text=True)
    assert result.returncode == 1
    assert "error: found no tilec" in result.stderr


def test_a_tool_runs_from_a_target_folder(wheel, tmp_path):
    run(*PIP, *INSTALL, "--no-compile", "--target", tmp_path, wheel)
    assert "tile-specialize" in run(tmp_path / "bin/tile-opt", "--help", env={})


def test_the_wheel_has_the_notices_of_what_it_links(wheel):
    apache = ["LLVM Exceptions", "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"]
    expected = {
        "ConvertUTF": ["Unicode, Inc.", "Permission is hereby granted"],
        "LLVM": apache,
        "MLIR": apache,
        "libstdc++": ["GCC RUNTIME LIBRARY EXCEPTION", "Version 3, 29 June 2007"],
        "nanobind": ["Wenzel Jakob", "Redistributions in binary form"],
        "robin-map": ["Thibaut Goetghebuer-Planchon", "Permission is hereby granted"],
        "xxHash": ["Yann Collet", "Redistributions in binary form"],
        "zlib": ["Mark Adler", "This notice may not be removed"],
        "zstd": ["Zstd", "Redistributions in binary form"],
    }
    files = zipfile.Path(wheel, "tilec/licenses/").iterdir()
    notices = {file.stem: file.read_text(encoding="utf-8") for file in files}
    assert notices.keys() == expected.keys()
    for name, phrases in expected.items():
        assert [phrase for phrase in phrases if phrase not in notices[name]] == [], name

    # A further library on the line that links libTile.so needs a notice too.
    link = run("ninja", "-C", ROOT / "build", "-t", "commands", "-s", "lib/libTile.so")
    archives = set(re.findall(r"lib(LLVM|MLIR|Tile|[\w+-]+)\w*\.a\b", link))
    assert archives == {"LLVM", "MLIR", "Tile", "z", "zstd"}


def test_a_notice_that_is_not_found_is_listed(tmp_path):
    script, folder = ROOT / "scripts/notices.py", tmp_path / "licenses"
    run(sys.executable, script, folder, "--llvm-headers", tmp_path, "--library", "own", script)
    missing = re.findall(r"no licence notice for (\w+)", (folder / "MISSING.txt").read_text())
    assert missing == ["own", "ConvertUTF", "xxHash"]


def test_the_wheel_is_small_and_its_tag_is_true(wheel, tmp_path):
    assert wheel.stat().st_size < 32e6
    python, glibc = re.search(r"-(cp\d+-\w+)-manylinux_2_(\d+)_x86_64", wheel.name).groups()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    binaries = [p for p in tmp_path.rglob("*") if p.is_file() and p.read_bytes()[:4] == b"\x7fELF"]
    names = {path.name for path in binaries}
    assert len(binaries) == len(TOOLS) + 4 and names > {*LIBRARIES, *TOOLS}
    if sys.version_info >= (3, 12):
        assert python == "cp312-abi3" and "_native.abi3.so" in names

    needs = run("llvm-readelf-22", "--dynamic", "--version-info", *binaries)
    assert set(re.findall(r"Shared library: \[(.*)\]", needs)) <= {*LIBRARIES, *SYSTEM_LIBRARIES}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= int(glibc)
