"""`tilec.compile` and `tilec.Kernel`: options, scalars, errors and threads."""

import concurrent.futures
import pickle

import mlir_kernels
import numpy as np
import pytest
import torch

import tilec
from tilec import dtypes

ADD = mlir_kernels.VECTOR_ADD.read_text()


def adds_correctly(kernel, device="cpu", length=3000):
    a, b, c = (torch.randn(length, dtype=torch.float16, device=device) for _ in range(3))
    kernel(a, b, c)
    return torch.equal(c, a + b)


def test_signature():
    kernel = mlir_kernels.store("uint16")
    assert repr(kernel) == "<tilec.Kernel store(out, at, value)>"
    assert kernel.arguments == (
        ("out", dtypes.uint16, (None,), None, True),
        ("at", dtypes.int64, None, None, False),
        ("value", dtypes.uint16, None, None, False),
    )
    assert mlir_kernels.copy().arguments[0][2:] == ((None, None), (None, None), False)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("bool", True),
        ("bool", np.True_),
        ("int8", -128),
        ("int32", np.int16(-7)),
        ("int64", -(2**63)),
        ("uint64", 2**64 - 1),
        ("float16", 0.1),
        ("float16", 1 + 2**-11 + 2**-30),  # rounding through float32 would give 1
        ("float32", np.float32(0.1)),
        ("float32", 3),
        ("float64", 0.1),
    ],
)
def test_scalars(target, dtype, value):
    out = torch.from_numpy(np.zeros(3, dtype)).to(target.device)
    mlir_kernels.store(dtype)(out, 1, value)
    np.testing.assert_array_equal(out.cpu().numpy(), np.array([0, value, 0], dtype))


@pytest.mark.parametrize("value", [128, -129, 2**64, -(2**63) - 1, 1.0, "1", 1j, np.zeros(1)])
def test_bad_scalars(value):
    with pytest.raises(tilec.ArgumentError, match="'value'"):
        mlir_kernels.store("int8")(np.zeros(1, np.int8), 0, value)


def test_bad_calls():
    kernel, a = mlir_kernels.vector_add(), np.ones(4, np.float16)
    for arguments in ((), (a, a), (a,) * 4, (a,) * 500):
        with pytest.raises(TypeError, match="3 arguments"):
            kernel(*arguments)
    with pytest.raises(TypeError, match="keyword 'c'"):
        kernel(a, a, c=a)
    with pytest.raises(TypeError, match="not a CUDA stream"):
        kernel(a, a, a, stream="default")
    with pytest.raises(TypeError, match=r"tilec\.compile"):
        tilec.Kernel.__new__(tilec.Kernel)(a, a, a)
    kernel(a, a, a, stream=None)
    assert (a == 2).all()


def test_invalid_ir_quotes_its_line():
    with pytest.raises(tilec.CompileError, match="undeclared SSA value") as caught:
        tilec.compile(ADD.replace("arith.addf %x, %y", "arith.addf %x, %z"))
    assert "%sum = arith.addf %x, %z" in str(caught.value)
    assert ADD.splitlines()[caught.value.location.line - 1].strip().startswith("%sum")
    assert pickle.loads(pickle.dumps(caught.value)).location == caught.value.location


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("", {}, "kernel"),
        ("\0\udcff", {}, "error"),
        (ADD.replace(" = 1024 :", " :"), {}, "BLOCK_N"),
        (ADD, {"params": {"BLOCK_M": 1}}, "BLOCK_M"),
        (ADD, {"params": {"BLOCK_N": 2.5}}, "BLOCK_N"),
        (ADD, {"params": {"BLOCK_N": "1} x={"}}, "BLOCK_N"),
        (ADD, {"entry": "vector_sub"}, "vector_sub"),
        (ADD, {"target": "tpu"}, "tpu"),
        (ADD, {"target": "cuda:sm_13"}, "sm_13"),
        (ADD, {"schedule": "fast"}, "fast"),
    ],
    ids=range(10),
)
def test_bad_options(source, options, message):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(source, **options)


def test_source_must_be_text_or_a_path(tmp_path):
    with pytest.raises(TypeError, match="NoneType"):
        tilec.compile(None)
    with pytest.raises(FileNotFoundError):
        tilec.compile(tmp_path / "missing.mlir")
    with pytest.raises(tilec.CompileError, match=r"pass Path\('add\.mlir'\)"):
        tilec.compile("add.mlir")


def test_file_with_bom_crlf_and_non_ascii_name(tmp_path):
    path = tmp_path / "сумма.mlir"
    path.write_bytes(f"// é\n{ADD}".replace("\n", "\r\n").replace("  ", "\t").encode("utf-8-sig"))
    assert adds_correctly(tilec.compile(path))


def test_entry_chooses_a_kernel():
    both = ADD + ADD.replace("vector_add", "vector_sub").replace("addf", "subf")
    out = np.zeros(1, np.float16)
    tilec.compile(both, entry="vector_sub")(np.float16([5]), np.float16([3]), out)
    assert out == 2


def test_oracle():
    assert adds_correctly(tilec.compile(ADD, optimize_cpu=False))


def test_target_variable_is_read_at_each_call(monkeypatch):
    kernel = tilec.compile(ADD)
    for count, name in enumerate(("cpu", "sim:sm_80", "sim:sm_90a"), start=1):
        monkeypatch.setenv("TILEC_TARGET", name)
        assert adds_correctly(kernel)
        assert kernel.variant_count == count
    monkeypatch.setenv("TILEC_TARGET", "sim:sm_13")
    with pytest.raises(tilec.TileError, match="sm_13"):
        adds_correctly(kernel)


def test_cuda_target_refuses_host_arrays():
    with pytest.raises(ValueError, match="'a'"):
        adds_correctly(tilec.compile(ADD, target="cuda:sm_90a"))


def test_schedule_variable(monkeypatch):
    automatic = tilec.compile(ADD).ptx()
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    assert tilec.compile(ADD).ptx() == tilec.compile(ADD, schedule="exact").ptx() != automatic
    assert tilec.compile(ADD, schedule="auto").ptx() == automatic


def test_code():
    kernel, a = mlir_kernels.vector_add(), torch.zeros(9, dtype=torch.float16)
    assert kernel.source == ADD
    assert ".target sm_90a" in kernel.ptx()
    assert ".target sm_75" in kernel.ptx(arch="sm_75")
    assert "ptx_kernel" in kernel.llvm_ir(arch="sm_80")
    assert "vector_add" in kernel.launch_plan()
    assert "ld.global.v" in kernel.ptx(a, a, a, arch="sm_80").replace(".nc", "")
    assert "ld.global.v" not in kernel.ptx(*[a[1:]] * 3, arch="sm_80").replace(".nc", "")
    with pytest.raises(tilec.CompileError, match="sm_13"):
        kernel.ptx(arch="sm_13")


def test_first_calls_from_several_threads(target):
    shared = tilec.compile(ADD)

    def work(index):
        own = tilec.compile(ADD, params={"BLOCK_N": 64 << index})
        return all(adds_correctly(kernel, target.device) for kernel in (shared, own) * 5)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
    assert shared.variant_count == 1
