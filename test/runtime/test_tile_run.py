"""tile-run, against NumPy."""

import pathlib
import subprocess

import numpy as np
import pytest
from installed import find_tool

TILE_RUN = find_tool("tile-run")
VECTOR_ADD = pathlib.Path(__file__).parents[2] / "examples" / "vector_add.mlir"

COPY = """
tile.kernel @copy(%a: memref<?x?xTYPE> {tile.name = "a" DTYPE},
                  %b: memref<?x?xTYPE> {tile.name = "b" DTYPE}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %a, %c0 : memref<?x?xTYPE>
  %columns = memref.dim %a, %c1 : memref<?x?xTYPE>
  tile.grid (%i) in (%rows) {
    tile.parallel (%j) in (%columns) {
      %x = memref.load %a[%i, %j] : memref<?x?xTYPE>
      memref.store %x, %b[%i, %j] : memref<?x?xTYPE>
    }
  }
}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    done = subprocess.run([TILE_RUN, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def write_copy(element="f32", dtype=None):
    attribute = f', tile.dtype = "{dtype}"' if dtype else ""
    text = COPY.replace(" DTYPE", attribute).replace("TYPE", element)
    pathlib.Path("copy.mlir").write_text(text)
    return "copy.mlir"


def copy(shape, *options, element="f32", dtype=None):
    """Copies a.npy through a kernel."""
    output = f"b=zeros:{shape[0]}x{shape[1]}"
    run(write_copy(element, dtype), "a=a.npy", output, "--save=b=b.npy", *options)
    return np.load("b.npy")


@pytest.mark.parametrize("length", [0, 1, 127, 1024, 100003])
def test_adds_files(target, length):
    a, b = np.random.default_rng(0).standard_normal((2, length)).astype(np.float16)
    np.save("a.npy", a)
    np.save("b.npy", b)
    options = [f"--size={length}", f"--target={target.name}", "--save=c=c.npy"]
    assert run(VECTOR_ADD, "a=a.npy", "b=b.npy", *options) == ""
    np.testing.assert_array_equal(np.load("c.npy"), a + b, strict=True)


def test_generated_data_follows_the_seed(target):
    def generate(seed):
        saves = [f"--save={name}={name}.npy" for name in "abc"]
        run(VECTOR_ADD, "--size=300", f"--seed={seed}", f"--target={target.name}", *saves)
        return [np.load(f"{name}.npy") for name in "abc"]

    a, b, c = generate(1)
    np.testing.assert_array_equal(c, a + b)
    assert -1 <= a.min() < -0.9 < 0.9 < a.max() <= 1
    assert not np.array_equal(a, b)
    assert np.array_equal(generate(1)[0], a)
    assert not np.array_equal(generate(2)[0], a)


def test_timing_leaves_the_results_of_one_launch(target):
    source = COPY.replace(" DTYPE", "").replace("TYPE", "f32")
    doubling = "%y = arith.addf %x, %x : f32\n memref.store %y, %a"
    pathlib.Path("double.mlir").write_text(source.replace("memref.store %x, %b", doubling))
    options = ["--size=2", "--time", "--save=a=a.npy", f"--target={target.name}"]
    report = run("double.mlir", "a=ones", *options)
    assert report.endswith(f" us a launch on {target.name}\n")
    np.testing.assert_array_equal(np.load("a.npy"), np.full((2, 2), 2))


@pytest.mark.parametrize(
    ("name", "element"),
    [("bool", "i1"), ("int8", "i8"), ("uint16", "i16"), ("int32", "i32"), ("uint64", "i64")]
    + [(f"float{bits}", f"f{bits}") for bits in (16, 32, 64)],
)
def test_reads_and_writes_each_dtype(target, name, element):
    a = np.random.default_rng(0).integers(0, 2 if name == "bool" else 100, (3, 5)).astype(name)
    np.save("a.npy", a)
    dtype = name if name.startswith("u") else None
    copied = copy(a.shape, f"--target={target.name}", element=element, dtype=dtype)
    np.testing.assert_array_equal(copied, a, strict=True)


def test_bfloat16_is_two_raw_bytes():
    bits = np.array([[0x3F80, 0xC049]], np.uint16)
    np.save("a.npy", bits.view("V2"))
    np.testing.assert_array_equal(copy(bits.shape, element="bf16").view(np.uint16), bits)
    assert "[[1, -3.14]]" in run("copy.mlir", "a=a.npy", "--size=1", "--print=a")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(("order", "dtype"), [("F", "<f4"), ("C", ">f4"), ("F", ">f4")])
def test_reads_each_version_and_order(version, order, dtype):
    a = np.arange(6).reshape(2, 3).astype(dtype, order=order)
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, a, version=version)
    np.testing.assert_array_equal(copy(a.shape), a)


def test_printed_floats_give_their_bits_back():
    a = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(1, -1)
    np.save("a.npy", a)
    printed = run(write_copy("f16"), "a=a.npy", "--size=0", "--print=a").split("=")[1]
    values = np.array([float(text) for text in printed.strip("[]\n").split(",")], np.float16)
    np.testing.assert_array_equal(values, a[0])
    assert "-0," in printed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"", "it is not a .npy file"),
        (lambda file: file[:9], "it ends within its header"),
        (lambda file: file[:40], "it ends within its header"),
        (lambda file: file[:-1], "it is truncated: 23 bytes are too few for float32[2, 3]"),
        (lambda file: file.replace(b"\x01\x00", b"\x04\x00", 1), "its .npy version is 4"),
        (lambda file: file.replace(b"<f4", b"<c8"), "its dtype '<c8' is not supported"),
        (lambda file: file.replace(b"'<f4'", b"[1,2]"), "its header does not describe"),
        (lambda file: file.replace(b"(2, 3)", b"(2,-3)"), "its header does not describe"),
        (lambda file: file.replace(b"2, 3), }" + b" " * 18, b"%d, 4), }" % 2**62), "it is trunc"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(damage, cause):
    np.save("a.npy", np.zeros((2, 3), np.float32))
    path = pathlib.Path("a.npy")
    path.write_bytes(damage(path.read_bytes()))
    error = run(write_copy(), "a=a.npy", "--size=2", status=1)
    assert f"argument 'a': cannot read 'a.npy': {cause}" in error


@pytest.mark.parametrize("is_fortran", [False, True])
def test_an_empty_array_of_a_vast_shape_is_refused_in_either_order(is_fortran):
    with pathlib.Path("a.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": is_fortran, "shape": (0, 2**62)}
        np.lib.format.write_array_header_1_0(file, header)
    error = run(write_copy(), "a=a.npy", "--size=2", status=1)
    assert "cannot read 'a.npy': there is no memory for an array of shape" in error


def test_a_refused_launch_saves_nothing(target):
    np.save("a.npy", np.zeros(3, np.float32))
    options = ["--size=3", "--save=c=c.npy", f"--target={target.name}"]
    assert "must have dtype float16, but has float32" in run(
        VECTOR_ADD, "a=a.npy", *options, status=1
    )
    assert "a has 4 elements but b has 3" in run(VECTOR_ADD, "a=ones:4", *options, status=1)
    assert not pathlib.Path("c.npy").exists()


def test_source_may_have_a_bom_crlf_and_tabs():
    text = "\ufeff// größe\n" + VECTOR_ADD.read_text().replace("  ", "\t")
    pathlib.Path("añadir.mlir").write_bytes(text.replace("\n", "\r\n").encode())
    assert run("añadir.mlir", "a=iota", "b=ones", "--size=3") == "c: float16[3] = [1, 2, 3]\n"
    line = text[: text.index("tile.require")].count("\n") + 1
    assert run("añadir.mlir", "a=ones:1", "--size=3", status=1).startswith(f"añadir.mlir:{line}:2:")
