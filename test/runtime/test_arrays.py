"""Arrays of every framework reach a kernel in place, and bad ones are refused by name."""

import array

import mlir_kernels
import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

import tilec
from tilec import arrays, dtypes


class DLPackOnly:
    def __init__(self, data):
        self.__dlpack__ = data.__dlpack__
        self.__dlpack_device__ = data.__dlpack_device__


class OldDLPack(DLPackOnly):
    def __init__(self, data):
        super().__init__(data)
        self.__dlpack__ = lambda stream=None: data.__dlpack__(stream=stream)


class InterfaceOnly:
    def __init__(self, data):
        self.data = data
        if data.is_cuda:
            self.__cuda_array_interface__ = data.__cuda_array_interface__
        else:
            self.__array_interface__ = data.numpy().__array_interface__


class OldTensor(torch.Tensor):
    __dlpack_c_exchange_api__ = None


def old_tensor(data):
    return data.as_subclass(OldTensor)


def matrix(device, rows=5, columns=131):
    return torch.randn(rows, columns, device=device)


def random_bytes(device, dtype):
    high = 2 if dtype is dtypes.bool_ else 120  # no NaN
    data = torch.randint(high, (3, 131 * dtype.itemsize), dtype=torch.uint8, device=device)
    return data, torch.zeros_like(data)


@pytest.mark.parametrize("dtype", dtypes.BY_NAME.values(), ids=str)
def test_dtypes(target, dtype):
    wrappers = [lambda tensor: tensor, old_tensor, DLPackOnly]
    if not dtype.name.startswith(("bfloat16", "float8")):  # PyTorch has no such interface
        wrappers += [InterfaceOnly] + [torch.Tensor.numpy] * (target.device == "cpu")
    for wrap in wrappers:
        source, out = random_bytes(target.device, dtype)
        mlir_kernels.copy(dtype.name)(*(wrap(x.view(dtype.as_torch())) for x in (source, out)))
        assert torch.equal(out, source), wrap


@pytest.mark.parametrize(
    "wrap", [torch.as_tensor, old_tensor, DLPackOnly, OldDLPack, InterfaceOnly]
)
def test_views(target, wrap):
    data = matrix(target.device, 40, 300)
    for source in (
        data.T,
        data[3:, 5::2],
        data[7].expand(9, -1),
        data[:, 4:5],
        data[:0],
        data[:, :0],
    ):
        padded = torch.zeros(source.shape[0], source.shape[1] + 3, device=target.device)
        mlir_kernels.copy()(wrap(source), wrap(padded[:, 1:-2]))
        assert torch.equal(padded, torch.nn.functional.pad(source, (1, 2)))


def test_numpy_views(target):
    if target.device != "cpu":
        pytest.skip("NumPy's arrays are on the host")
    data = matrix("cpu", 40, 300).numpy()
    for source in (data.T, data[3:, 5::2], np.broadcast_to(data[7], (9, 300)), data[:0]):
        out = np.zeros(source.shape, np.float32, order="F")
        mlir_kernels.copy()(source, out)
        np.testing.assert_array_equal(out, source)


def test_plain_buffer():
    out = array.array("q", [0, 0, 0])
    mlir_kernels.store("int64")(out, 1, -5)
    assert list(out) == [0, -5, 0]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_in_numpy(name):
    source = np.arange(12).reshape(3, 4).astype(getattr(pytest.importorskip("ml_dtypes"), name)).T
    out = arrays.empty((4, 3), dtypes.of(name), like=source)
    mlir_kernels.copy(name)(source, out)
    assert (out == source).all()


@pytest.mark.parametrize("wrap", [torch.nn.Parameter, lambda x: old_tensor(x).requires_grad_()])
def test_requires_grad(target, wrap):
    source, out = matrix(target.device), matrix(target.device)
    mlir_kernels.copy()(wrap(source), out)
    assert torch.equal(out, source)


@pytest.mark.parametrize("wrap", [np.asarray, DLPackOnly])
def test_read_only(wrap):
    frozen, out = np.ones((2, 3), np.float32), np.zeros((2, 3), np.float32)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match=r"'out'.*read-only"):
        mlir_kernels.copy()(wrap(out), wrap(frozen))
    mlir_kernels.copy()(wrap(frozen), wrap(out))
    assert (out == 1).all()


def test_addresses_past_2_to_the_31(target):
    stride = 2**30 + 64
    # Pages that are never touched cost nothing.
    data = torch.empty(2 * stride + 200, dtype=torch.int8, device=target.device)
    rows = data.as_strided((3, 200), (stride, 1))
    source = torch.randint(100, (3, 200), dtype=torch.int8, device=target.device)
    mlir_kernels.copy("int8")(source, rows)
    assert torch.equal(rows, source)
    mlir_kernels.store("int8")(data, data.numel() - 1, -3)
    assert data[-1] == -3


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16)


class Malformed:
    @property
    def __array_interface__(self):
        return {"data": (16, False), "shape": (8,), "strides": (2, 2), "typestr": "<f2"}


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (torch.ones(8), r"'b'.*(float32.*float16|float16.*float32)"),
        (torch.ones(8, dtype=torch.complex64), r"'b'.*float16"),
        (np.ones(8, ">f2"), r"'b'.*float16"),
        (np.array([None] * 8), r"'b'.*float16"),
        (np.zeros(8, "datetime64[s]"), r"'b'.*float16"),
        (halves(7), "a has 8 elements but b has 7"),
        (halves(2, 4), r"'b'.*2"),
        (halves(16)[::2], r"'b'.*stride"),
        (halves(8).numpy()[::-1], r"'b'.*stride"),
        (np.zeros(8, "f2,i1")["f0"], r"'b' has a stride of 3 bytes"),
        (np.zeros(17, np.int8)[1:].view(np.float16), r"'b'.*align"),
        (Malformed(), "'b' has a malformed"),
        ([1.0] * 8, "'b' is of type list"),
        (None, "'b' is of type NoneType"),
        (1.5, r"'b'.*array"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_bad_argument_launches_nothing(b, message):
    c = halves(8)
    with pytest.raises(tilec.ArgumentError, match=message):
        mlir_kernels.vector_add()(halves(8), b, c)
    assert (c == 1).all()


def view_of_freed_storage(tensor):
    view = tensor[2:]
    tensor.untyped_storage().resize_(0)
    return view


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("wrap", [torch.as_tensor, old_tensor])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: torch.complex(x, x).conj().imag, "resolve_neg"),
        (torch._neg_view, "resolve_neg"),
        (lambda x: torch.complex(x, x).conj(), "must have dtype float32"),
        (lambda x: x.to("meta"), "device 'meta'"),
        (lambda x: torch.ones(4, 3, device=x.device).to_sparse(), "to_dense"),
        (lambda x: torch.nested.nested_tensor([x.data, x.data[:1]]), "nested"),
        (lambda x: FakeTensorMode().from_tensor(torch.ones(4, 3, device=x.device)[2:]), "fake"),
        (view_of_freed_storage, "no memory"),
    ],
)
def test_tensors_that_are_not_plain_memory(target, wrap, spoil, message):
    source = spoil(wrap(matrix(target.device, 4, 3)))
    reason = "nothing was raised"
    try:  # On a failure, pytest would print the tensor, which crashes PyTorch for some.
        mlir_kernels.copy("float32")(source, matrix(target.device, 4, 3))
    except tilec.ArgumentError as error:
        reason = error.message
    assert message in reason


def test_bad_argument_on_each_target(target):
    a = halves(8).to(target.device)
    with pytest.raises(TypeError, match="'c'"):
        mlir_kernels.vector_add()(a, a, a.float())
    with pytest.raises(ValueError, match="c has 7") as caught:
        mlir_kernels.vector_add()(a, a, a[:7])
    assert "tile.require %c_fits" in str(caught.value)
    assert (a == 1).all()


def test_a_call_keeps_no_reference():
    out = bytearray(4)
    mlir_kernels.store("uint8")(out, 0, 200)
    with pytest.raises(TypeError):
        mlir_kernels.store("uint8")(out, 0, "text")
    out.append(1)  # raises while a buffer is exported
    assert list(out) == [200, 0, 0, 0, 1]


def test_describe(target):
    view = matrix(target.device, 4, 6).T[::2]
    expected = ((3, 4), (2, 6), dtypes.float32, view.device.index)
    for wrap in (torch.as_tensor, old_tensor, DLPackOnly, InterfaceOnly):
        assert arrays.describe(wrap(view)) == expected


def test_describe_other_values():
    assert arrays.describe(np.zeros((2, 3), np.complex64)) == ((2, 3), (3, 1), None, None)
    assert arrays.describe(np.zeros(())) == ((), (), dtypes.float64, None)
    for value in (1, 2.0, None, "text", [1], np.float32(1), np.float32, np.ndarray, torch.Tensor):
        assert arrays.describe(value) is None, value


def test_empty_follows_its_model(target):
    like = matrix(target.device)
    for model in (like, DLPackOnly(like), None):
        made = arrays.empty((2, 0, 3), dtypes.bfloat16, like=model)
        assert (made.shape, made.dtype, made.device) == ((2, 0, 3), torch.bfloat16, like.device)
    made = arrays.empty((2,), dtypes.bool_, like=np.zeros(1))
    assert (type(made), made.shape, made.dtype) == (np.ndarray, (2,), np.bool_)
