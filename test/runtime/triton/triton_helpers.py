"""Short ways to run a Triton helper on tensors, and to make a kernel from text."""

import itertools
import linecache
import textwrap

import numpy as np
import torch
from tilec.triton.language.extra import libdevice

import tilec.triton as triton
import tilec.triton.language as tl

_numbers = itertools.count()


@triton.jit
def _elementwise(inputs, out, FUNCTION: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    results = FUNCTION(*[tl.load(pointer + at) for pointer in inputs])
    for row in tl.static_range(len(results)):
        tl.store(out + row * N + at, results[row])


def evaluate(target, function, *inputs, rows, dtype):
    """The tuple of tiles that a jit function makes of 1-D tensors, as the rows of a tensor."""
    out = torch.zeros(rows, len(inputs[0]), dtype=dtype, device=target.device)
    on_device = tuple(x.contiguous().to(target.device) for x in inputs)
    _elementwise[(1,)](on_device, out, function, len(inputs[0]))
    return out.cpu()


@triton.jit
def _places(SHAPE: tl.constexpr, COUNT: tl.constexpr):
    return tl.arange(0, COUNT).reshape(SHAPE)


@triton.jit
def _whole(inputs, outputs, FUNCTION: tl.constexpr, IN: tl.constexpr, OUT: tl.constexpr):
    results = FUNCTION(*[tl.load(p + _places(*form)) for p, form in zip(inputs, IN)])  # noqa: B905
    tl.static_assert(len(results) == len(outputs))
    for n in tl.static_range(len(results)):
        tl.static_assert(results[n].shape == OUT[n][0], f"result {n} is {results[n].shape}")
        tl.static_assert(results[n].dtype == outputs[n].dtype.element_ty, f"result {n}'s dtype")
        tl.store(outputs[n] + _places(*OUT[n]), results[n])


def on(target, array):
    """A copy of a NumPy array, as a tensor where the target runs."""
    return torch.from_numpy(np.array(array, order="C")).to(target.device)


def check(target, function, inputs, expected, **options):
    """The tiles that a jit function makes of NumPy arrays have these shapes, dtypes and values."""

    def forms(arrays):
        return tuple((np.shape(array), int(np.size(array))) for array in arrays)

    def to_device(arrays):
        return tuple(on(target, array) for array in arrays)

    outputs = to_device(np.full_like(array, 113) for array in expected)
    _whole[(1,)](to_device(inputs), outputs, function, forms(inputs), forms(expected), **options)
    for number, (actual, wanted) in enumerate(zip(outputs, expected, strict=True)):
        np.testing.assert_array_equal(actual.cpu().numpy(), wanted, f"result {number}")


def from_text(parameters, body, **names):
    """A jit function whose source only linecache has."""
    text = f"def kernel({parameters}):\n{textwrap.indent(body, '    ')}\n"
    file = f"<triton kernel {next(_numbers)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    namespace = {"tl": tl, "libdevice": libdevice, **names}
    exec(compile(text, file, "exec"), namespace)
    return triton.jit(namespace["kernel"])


def line_of(location):
    return linecache.getline(location.file, location.line).strip()


def assert_same(actual, expected):
    """Equal, with NaNs in the same places and zeros of the same sign."""
    actual, expected = actual.cpu(), expected.cpu().to(actual.dtype)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    if actual.is_floating_point():
        assert torch.equal(actual.nan_to_num(1).signbit(), expected.nan_to_num(1).signbit())
