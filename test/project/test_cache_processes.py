"""The disk cache across processes, builds, users and GPUs. The GPUs are the mock driver's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tilec import _native

ROOT = Path(__file__).resolve().parents[2]
NOBODY = 65534

PRELUDE = """
import linecache, os, pathlib, resource, signal, sys
import numpy as np
import tilec
from adds import ADDS
from fake_cuda_arrays import Interface

ADD = pathlib.Path("examples/vector_add.mlir").read_text()

def add(block_n=128, target="cpu"):
    a = np.arange(300, dtype=np.float16)
    c = np.zeros_like(a)
    tilec.compile(ADD, params={"BLOCK_N": block_n}, target=target)(a, a, c)
    assert (c == 2 * a).all()

def add_on_gpu():
    x = Interface(None)
    tilec.compile(ADD)(x, x, x)

def add_in(language):
    a, c = np.arange(300, dtype=np.float16), np.zeros(300, np.float16)
    ADDS[language]()(a, a, c)
    assert (c == 2 * a).all()

def add_in_each_language():
    for language in ADDS:
        add_in(language)

def add_in_each_language_on_gpu():
    for make in ADDS.values():
        x = Interface(None)
        x.shape = (8,)
        make()(x, x, x)

def drop_privileges():
    # Root may write anywhere. Others may not reach the sources or the folder, so those come first.
    os.environ["TILEC_CACHE_SIZE"] = "0"
    add_in_each_language()
    del os.environ["TILEC_CACHE_SIZE"]
    linecache.checkcache = lambda file: None
    os.chdir(os.environ["HOME"])
    if os.getuid() == 0:
        os.setuid(65534)
"""

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs another user's files")


class Outcome:
    def __init__(self, result):
        self.stdout, self.warnings = result.stdout, result.stderr.splitlines()
        found = re.search(r"hits=(\d+), misses=(\d+)", result.stdout)
        self.hits, self.misses = map(int, found.groups()) if found else (None, None)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def python(tmp_path, folder):
    def run(*arguments, status=0, **variables):
        environment = {
            "HOME": tmp_path,
            "TILEC_CACHE_DIR": folder,
            "TILEC_PTXAS": "",
            "LD_LIBRARY_PATH": ROOT / "build/test/mock",
            "MOCK_CUDA_TRACE": "1",
            "PYTHONPATH": f"{ROOT}/test/project/Inputs:{ROOT}/test/runtime",
            "OPENBLAS_NUM_THREADS": "1",
            **variables,
        }
        environment = {name: str(value) for name, value in environment.items() if value is not None}
        result = subprocess.run(
            [sys.executable, *arguments],
            cwd=ROOT,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stderr
        return Outcome(result)

    return run


@pytest.fixture
def run(python):
    def run(code, **settings):
        return python("-c", f"{PRELUDE}\n{code}\nprint(tilec.cache.lookups())", **settings)

    return run


def entries(folder):
    return sorted(path.name for path in folder.glob("*.entry"))


def write_assembler(path, version):
    """A stand-in for ptxas that counts its runs."""
    path.write_text(f"""#!/bin/sh
echo ran >> '{path.parent}/runs'
for argument; do
  case $argument in
    --version) echo 'release, V{version}' ;;
    --output-file=*) printf '\\177ELF' > "${{argument#*=}}" ;;
  esac
done
""")
    path.chmod(0o755)
    return path


def test_another_order_in_a_new_process_only_hits(run, folder):
    calls = ["add(64)", "add(256)", "add(64, 'sim:sm_80')", "add_on_gpu()"]
    run("\n".join(calls), PYTHONHASHSEED=1)
    before = entries(folder)
    warm = run("\n".join(reversed(calls)), PYTHONHASHSEED=2)
    assert (warm.misses, warm.warnings, entries(folder)) == (0, [], before)
    assert warm.hits > 0 and "launch vector_add" in warm.stdout


def test_a_reinstalled_build_hits_and_another_build_misses(run, tmp_path):
    loaded = re.search(r"/\S*/libTile\.so", Path("/proc/self/maps").read_text())[0]
    copy = Path(shutil.copy(loaded, tmp_path))
    work = "add()\nadd_in_each_language()"
    code = f"{work}\nassert {str(copy)!r} in open('/proc/self/maps').read()"
    run(work)
    assert run(code, LD_LIBRARY_PATH=tmp_path).misses == 0

    build_id = bytes.fromhex(_native.build_id())
    with copy.open("r+b") as library:
        library.seek(library.read(4096).index(build_id))
        library.write(build_id[::-1])
    assert run(code, LD_LIBRARY_PATH=tmp_path).hits == 0
    copy.unlink()


def test_another_gpu_gets_its_own_code(run):
    code = "add_on_gpu()\nadd_in_each_language_on_gpu()"
    assert run(code, MOCK_CUDA_DEVICES="90").stdout.count("sm_90a on 0") == 4
    other = run(code, MOCK_CUDA_DEVICES="80")
    assert other.stdout.count("sm_80 on 0") == 4 and other.misses == 8, "each PTX and cubin"


def test_a_cubin_is_kept_for_each_assembler(run, tmp_path):
    def count_runs(name, version):
        outcome = run("add_on_gpu()", TILEC_PTXAS=write_assembler(tmp_path / name, version))
        assert "load cubin" in outcome.stdout
        return len((tmp_path / "runs").read_text().split())

    assert count_runs("ptxas", "12.8") == 1
    assert count_runs("moved", "12.8") == 1
    assert count_runs("ptxas", "12.9") == 2


def test_a_cubin_is_kept_for_each_driver_and_only_a_miss_warms_it_up(run):
    def links(code, version=13000):
        settings = {"MOCK_CUDA_VERSION": version, "MOCK_CUDA_CAPTURING": 1}
        log = run(code, MOCK_CUDA_LOG_LINKS=1, **settings).stdout
        return re.findall(r"^link (\w+)", log, re.MULTILINE)

    assert links("tilec.compile(ADD, params={'BLOCK_N': 32}, target='cuda:sm_90a')") == []
    assert links("add_on_gpu()") == ["warm_up", "vector_add"]
    assert links("add_on_gpu()") == []
    assert links("add_on_gpu()", version=12080) == ["vector_add"]


def test_a_writer_that_is_killed_midway_leaves_no_entry(run, folder):
    run("tilec.compile(ADD, params={'BLOCK_N': 128})")
    before = entries(folder)
    die = """
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
add()"""
    run(die, status=-25)
    assert entries(folder) == before
    assert [path.stat().st_size for path in folder.glob("*.partial")] == [500]
    assert run("add()").misses == 1
    assert run("add()\ntilec.cache.clear()").misses == 0
    assert not any(folder.iterdir())


def test_each_language_recovers_from_a_killed_writer(run, folder):
    outcome = run("""
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for language in ADDS:
    if os.fork() == 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        add_in(language)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGXFSZ
add_in_each_language()""")
    assert (outcome.hits, outcome.misses, outcome.warnings) == (0, len(entries(folder)), [])


@pytest.mark.parametrize("call", ["add()", "add_on_gpu()"])
def test_processes_that_start_together_make_each_entry_once(run, folder, call):
    outcome = run(f"""
gate, opener = os.pipe()
for _ in range(4):
    if os.fork() == 0:
        os.close(opener)
        os.read(gate, 1)
        {call}
        os.write(1, b"made %d\\n" % tilec.cache.lookups().misses)
        os._exit(0)
os.close(opener)
assert [os.wait()[1] for _ in range(4)] == [0] * 4""")
    assert sum(map(int, re.findall(r"made (\d+)", outcome.stdout))) == len(entries(folder)) > 0


def test_a_claim_ends_with_its_holder_but_not_with_a_child_of_it(run):
    run("""
from tilec._native import CacheClaim
ready, signaller = os.pipe()
def start(claims):
    if (child := os.fork()) == 0:
        claim = CacheClaim()
        os.write(signaller, b"y" if claims and claim.try_acquire("key") else b"n")
        signal.alarm(60)
        signal.pause()
    assert os.read(ready, 1) == (b"y" if claims else b"n")
    return child
def end(child):
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)

holder, claim = start(claims=True), CacheClaim()
assert not claim.try_acquire("key")
end(holder)
assert claim.try_acquire("key")
child = start(claims=False)
claim.release()
assert CacheClaim().try_acquire("key")
end(child)""")


def test_racing_processes_all_get_right_results(run):
    outcome = run("""
import shutil, time
children = set()
for index in range(12):
    if (child := os.fork()) == 0:
        for _ in range(2):
            add(target="sim:sm_90a" if index % 3 == 0 else "cpu")
        add_in_each_language()
        os._exit(0)
    children.add(child)
sweeps = 0
while children:
    sweeps += 1
    tilec.cache.clear()
    if sweeps % 4 == 0:
        shutil.rmtree(tilec.cache.folder(), ignore_errors=True)
    time.sleep(0.02)
    child, status = os.waitpid(-1, os.WNOHANG)
    assert status == 0
    children.discard(child)
add()""")
    assert outcome.warnings == []


def test_the_default_folder(run, tmp_path):
    run("add()", TILEC_CACHE_DIR=None, XDG_CACHE_HOME="relative")
    run("add()", TILEC_CACHE_DIR="", XDG_CACHE_HOME=tmp_path / "xdg")
    assert entries(tmp_path / ".cache/tilec") == entries(tmp_path / "xdg/tilec") != []
    assert (tmp_path / ".cache/tilec").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("setup", "settings", "cause"),
    [
        ("", {"TILEC_CACHE_DIR": None, "HOME": None}, "HOME is not set"),
        ("", {"TILEC_CACHE_DIR": Path(__file__) / "cache"}, "Not a directory"),
        ("drop_privileges()", {"TILEC_CACHE_DIR": "read-only/cache"}, "Permission denied"),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))", {}, "File too large"),
    ],
    ids=["no home", "under a file", "read-only", "full"],
)
def test_an_unwritable_cache_warns_once(run, tmp_path, setup, settings, cause):
    tmp_path.chmod(0o755)
    (tmp_path / "read-only").mkdir(mode=0o555)
    [warning] = run(f"{setup}\nadd(64)\nadd_in_each_language()", **settings).warnings
    assert cause in warning and "TILEC_CACHE_DIR" in warning
    assert not any(tmp_path.rglob("tilec-*"))


@needs_root
def test_root_leaves_another_users_home_alone(run, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    os.chown(home, NOBODY, NOBODY)
    [warning] = run("add()\nadd_in_each_language()", TILEC_CACHE_DIR=None, HOME=home).warnings
    assert "another user" in warning and "TILEC_CACHE_DIR" in warning
    assert not any(home.iterdir())


@needs_root
def test_another_users_entries_are_not_run(run, folder):
    run("add()")
    for path in folder.iterdir():
        os.chown(path, NOBODY, NOBODY)
    assert run("add()").hits == 0


def test_a_read_only_warm_cache_hits_in_silence(run, folder):
    work = "add()\nadd_in_each_language()"
    run(work)
    for path in [folder, *folder.iterdir()]:
        path.chmod(0o555)
    code = f"drop_privileges()\nassert not os.access('.', os.W_OK)\n{work}"
    warm = run(code, HOME=folder, TILEC_CACHE_DIR=".")
    assert (warm.hits, len(entries(folder)), warm.warnings) == (8, 8, [])


def test_a_bad_size_warns_once_and_the_default_holds(run):
    outcome = run("add()\nassert tilec.cache.limit() == 2**30", TILEC_CACHE_SIZE="99999999999T")
    [warning] = outcome.warnings
    assert "TILEC_CACHE_SIZE='99999999999T'" in warning


def test_the_cache_command_shows_and_clears(python, run, folder):
    def command(*words, **settings):
        return python("-m", "tilec", "cache", *words, **settings)

    assert command().stdout == f"{folder}: 0 entries in 0 bytes, at most 1 GiB\n"
    assert not folder.exists()
    run("add()")
    assert re.search(
        r": 2 entries in \d+ KiB, at most 5 MiB", command(TILEC_CACHE_SIZE="5M").stdout
    )
    assert command("clear").stdout.startswith("removed 2 entries")
    assert not any(folder.iterdir())
    [error] = command("clear", TILEC_CACHE_DIR=__file__, status=1).warnings
    assert "Not a directory" in error
    assert "usage" in command("purge", status=2).warnings[0]


def test_info_tells_what_is_there_and_what_is_not(python, tmp_path, folder):
    def info(**settings):
        return " ".join(
            python("-m", "tilec", "info", MOCK_CUDA_TRACE="", **settings).stdout.split()
        )

    assembler = write_assembler(tmp_path / "ptxas", "12.8.93")
    found = info(MOCK_CUDA_DEVICES="90 86", MOCK_CUDA_VERSION=12080, TILEC_PTXAS=assembler)
    assert f"tilec {_native.__version__}, build {_native.build_id()[:12]}" in found
    assert "driver CUDA 12.8 cuda:0 Mock GPU, compute capability 9.0 cuda:1" in found
    assert f"ptxas {assembler}, version 12.8.93 cache {folder}: 0 entries" in found

    lacking = info(MOCK_CUDA_VERSION=11080, TILEC_PTXAS="/absent", TILEC_CACHE_DIR=__file__)
    assert "supports CUDA 11.8, but tilec needs" in lacking
    assert "/absent, which does not run" in lacking and "cannot read the cache" in lacking


def test_explain_asks_the_driver_where_there_is_no_assembler(run):
    outcome = run("x = Interface(None)\nprint(tilec.compile(ADD).explain(x, x, x))")
    assert "24 registers a thread, at most 16 bytes spilled (from the driver)" in outcome.stdout
    assert "launch vector_add" not in outcome.stdout


@pytest.mark.parametrize("language", ["tilelang", "cutile", "triton"])
def test_an_unchanged_script_hits_and_still_dumps(python, tmp_path, folder, language):
    script = f"""
import numpy as np, tilec, small_kernels
x = np.ones(100, np.float32)
for scale in SCALES:
    small_kernels.{language}_scale(scale).run(x)
print(tilec.cache.lookups())"""
    settings = {"PYTHONPATH": ROOT / "test/runtime", "TILEC_TARGET": "sim:sm_90a"}
    python("-c", script.replace("SCALES", "2, 3"), PYTHONHASHSEED=1, **settings)
    before, dumps = entries(folder), tmp_path / "dumps"
    warm = python(
        "-c", script.replace("SCALES", "3, 2"), PYTHONHASHSEED=2, TILEC_DUMP_DIR=dumps, **settings
    )
    assert (warm.misses, entries(folder)) == (0, before)
    assert ["small_kernels.py" in ptx.read_text() for ptx in dumps.glob("*/*.ptx")] == [True] * 2


def test_a_dump_that_cannot_be_written_warns_once(run):
    [warning] = run("add(64)\nadd(256)", TILEC_DUMP_DIR=__file__).warnings
    assert "TILEC_DUMP_DIR" in warning
