"""The format, read and written here as docs/deployment.md specifies it, and damaged files."""

import random
import struct
import tempfile
import zlib
from pathlib import Path

import pytest
import torch

import tilec
import tilec.triton as triton
import tilec.triton.language as tl
from tilec import aot, deploy

ROOT = Path(__file__).resolve().parents[3]
MAGIC = b"\x89TILEC\r\n"
NESTED = (b"FUNC", b"KERN", b"VARI")
VERSION_1 = (ROOT / "test/Deploy/Inputs/version-1.tilec").read_bytes()


def edit_records(data, edit):
    """`edit` gives the records that replace one."""
    edited = b""
    while data:
        tag, size = struct.unpack_from("<4sQ", data)
        payload, data = data[12 : 12 + size], data[12 + size :]
        for new_tag, new in edit(tag, edit_records(payload, edit) if tag in NESTED else payload):
            edited += struct.pack("<4sQ", new_tag, len(new)) + new
    return edited


def seal(records, version=1):
    return MAGIC + struct.pack("<IIQ", version, zlib.crc32(records), len(records)) + records


def edited(wanted, edit):
    def each(tag, payload):
        return edit(payload) if tag == wanted else [(tag, payload)]

    return seal(edit_records(VERSION_1[24:], each))


def load_bytes(data):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        return deploy.load(file.name)


def check_add(add, device="cpu"):
    a, b, c = (torch.randn(1500, device=device).half() for _ in range(3))
    add(a, b, c)
    assert torch.equal(c, a + b)


def test_version_1_still_runs(device):
    """Users keep such files. Never build this one anew."""
    kernels = load_bytes(VERSION_1)
    check_add(kernels["add"], device)
    a, b, c = (torch.randn(shape, device=device).half() for shape in ((70, 37), (37, 48), (70, 48)))
    kernels["gemm"](a, b, c, 70, 48, 37, 37, 48)
    torch.testing.assert_close(c, (a.double() @ b.double()).relu().half())


def test_what_a_runtime_can_do_without_is_skipped():
    assert edited(b"PLAN", lambda text: [(b"PLAN", text)]) == VERSION_1
    check_add(load_bytes(edited(b"PLAN", lambda text: [(b"hint", b"?"), (b"PLAN", text)]))["add"])
    unknown = edited(b"TRGT", lambda name: [(b"TRGT", name.replace(b"sm_", b"gfx"))])
    check_add(load_bytes(unknown)["add"])


def records(**payloads):
    return b"".join(struct.pack("<4sQ", t.encode(), len(p)) + p for t, p in payloads.items())


def test_a_variant_for_an_unknown_target_may_hold_anything():
    foreign = records(HSAC=b"?", PLAN=b"plan 2", TRGT=b"gfx942")
    check_add(load_bytes(edited(b"VARI", lambda own: [(b"VARI", foreign), (b"VARI", own)]))["add"])


def test_the_cpu_takes_no_variant_whose_facts_fail():
    def assume_all(tag, payload):
        changes = {b"FACT": b"\xff" * 8, b"SYMB": payload[:8] + b"must not be chosen"}
        return [(tag, changes.get(tag, payload))]

    data = edited(b"VARI", lambda own: [(b"VARI", edit_records(own, assume_all)), (b"VARI", own)])
    check_add(load_bytes(data)["add"])


@triton.jit
def increment(x, y, n):
    at = tl.arange(0, 256)
    tl.store(y + at, tl.load(x + at, at < n) + 1, at < n)


@pytest.mark.parametrize("broken", [None, "apart", "overlapping"])
def test_the_cpu_has_a_variant_for_arrays_that_lie_apart(tmp_path, broken):
    """The error of a variant that has lost its symbol shows which launches take it."""
    build, x = aot.Build("k", ["x86-64"]), torch.zeros(200)
    build.add("increment", increment, x, x, 200, grid="1")
    build.save(tmp_path / "k.tilec", tmp_path / "k.h")
    assert "x86-64, assuming that no written array overlaps" in (tmp_path / "k.h").read_text()
    kinds = iter(["apart", "overlapping"])

    def hide(tag, payload):
        return [] if tag == b"SYMB" and next(kinds) == broken else [(tag, payload)]

    data = seal(edit_records((tmp_path / "k.tilec").read_bytes()[24:], hide))
    function = load_bytes(data)["increment"]
    # One loop for both the load and the store would read what it has written.
    for kind, start in (("apart", 200), ("overlapping", 1), ("overlapping", 199)):
        memory = torch.arange(400.0) * 3
        x, y = memory[:200], memory[start : start + 200]
        expected = x + 1
        if kind == broken:
            with pytest.raises(tilec.ArtifactError, match="it has no code for increment"):
                function(x, y, 200)
        else:
            function(x, y, 200)
            assert torch.equal(y, expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "truncated: it has only 0 bytes"),
        (b"plain text", "this is not an artifact"),
        (VERSION_1[:-1], "truncated: its contents should have"),
        (VERSION_1 * 2, "damaged, or one of several"),
        (seal(VERSION_1[24:], 2), "needs a newer runtime: its format has version 2"),
        (edited(b"FACT", lambda _: [(b"NEWS", b"")]), 'newer runtime: it has a record "NEWS"'),
        (edited(b"PLAN", lambda _: [(b"PLAN", b"plan 2")]), "newer runtime: .* version is 2"),
        (edited(b"KERN", lambda _: []), "damaged: a function has no kernel"),
        (edited(b"TRGT", lambda _: []), "damaged: a variant has no target"),
        (edited(b"SLCT", lambda _: []), "damaged: a variant takes other arguments"),
        (edited(b"CODE", lambda _: []), "damaged: an address is outside its code"),
        (edited(b"SYMB", lambda _: [(b"SYMB", b"\xff" * 9)]), "a symbol is outside its code"),
        (seal(VERSION_1[24:-1]), "damaged: a record is cut short"),
        (Path("/bin/sh").read_bytes(), "this ELF file holds no artifact"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_artifact_is_refused(data, message):
    with pytest.raises(tilec.ArtifactError, match=f"cannot load '/.*': .*{message}"):
        load_bytes(data)


@pytest.mark.parametrize(
    ("tag", "edit", "error", "message"),
    [
        (b"TRGT", lambda name: name + b"-v9", tilec.LaunchError, "has no code for this CPU"),
        (b"ADDR", lambda old: old[:8] + b"new", tilec.ArtifactError, "newer runtime: .* 'new'"),
        (b"SYMB", lambda old: old[:8], tilec.ArtifactError, "it has no code for vector_add"),
        # Past the code of `add`, but on its page.
        (b"SYMB", lambda old: b"\xff\x0f" + old[2:], tilec.ArtifactError, "no code for vector_add"),
    ],
)
def test_code_that_cannot_run_here_fails_when_it_is_needed(tag, edit, error, message):
    kernels = load_bytes(edited(tag, lambda payload: [(tag, edit(payload))]))
    with pytest.raises(error, match=message):
        kernels.prepare()
    with pytest.raises(error, match=message):
        check_add(kernels["add"])


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(tilec.ArtifactError, match="No such file"):
        deploy.load(tmp_path / "absent")
    with pytest.raises(tilec.ArtifactError, match="it is not a file"):
        deploy.load(tmp_path)


@pytest.mark.parametrize("suffix", [".tilec", ".o", ".so"])
def test_a_cut_or_changed_file_is_refused_or_right(tmp_path, suffix):
    build = aot.Build("k", ["x86-64"])
    build.add("add", tilec.compile(ROOT / "examples/vector_add.mlir"))
    build.save(tmp_path / f"k{suffix}")
    data, generator = (tmp_path / f"k{suffix}").read_bytes(), random.Random(0)
    check_add(load_bytes(data)["add"])
    start = data.index(MAGIC)
    inside = range(start, start + 24 + struct.unpack_from("<Q", data, start + 16)[0])
    ends = [*range(64), *range(len(data) - 640, len(data))]
    for position in [*ends, *inside[:24], *generator.sample(inside, 100)]:
        with pytest.raises(tilec.ArtifactError):
            load_bytes(data[:position])
        changed = bytearray(data)
        changed[position] ^= generator.randrange(1, 256)
        try:
            kernels = load_bytes(changed)
        except tilec.ArtifactError:
            continue
        assert position not in inside
        check_add(kernels["add"])
