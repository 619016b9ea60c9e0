"""Runs one function of numbers in each form that a compiler treats differently.

The function is plain Python. It takes a language's `Spelling` and its operands, and gives a tuple.
"""

import dataclasses
from collections.abc import Callable

import pytest
import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

FORMS = "in a tile", "loaded one by one", "as constants"


@dataclasses.dataclass(frozen=True)
class Spelling:
    cast: Callable
    minimum: Callable
    maximum: Callable
    ceildiv: Callable


SPELLINGS = {
    "tilelang": Spelling(T.cast, T.min, T.max, T.ceildiv),
    "cutile": Spelling(ct.astype, ct.minimum, ct.maximum, ct.cdiv),
    "triton": Spelling(tl.cast, tl.minimum, tl.maximum, tl.cdiv),
}


def dtype_in(language, dtype):
    name = str(dtype).removeprefix("torch.")
    if language == "triton":
        name = {"float8_e4m3fn": "float8e4nv", "float8_e5m2": "float8e5"}.get(name, name)
    return getattr({"tilelang": T, "cutile": ct, "triton": tl}[language], name)


def _in_tilelang(function, x, out, constants):
    X, Out = T.Tensor(x.shape, x.dtype), T.Tensor(out.shape, out.dtype)
    count, n = x.shape

    def store(out, form, i, operands):
        for row, value in enumerate(function(SPELLINGS["tilelang"], *operands)):
            out[form, row, i] = value

    @T.prim_func
    def kernel(x: X, out: Out):
        with T.Kernel(1, threads=32):
            for i in T.Parallel(n):
                store(out, 0, i, [x[k, i] for k in range(count)])
            for i in T.serial(n):
                store(out, 1, i, [x[k, i] for k in range(count)])
            [store(out, 2, i, operands) for i, operands in enumerate(constants)]

    tilelang.compile(kernel)(x, out)


def _in_cutile(function, x, out, constants):
    spelling, (count, n) = SPELLINGS["cutile"], x.shape

    def store(out, form, i, operands):
        results = function(spelling, *operands)
        for row, value in ct.static_iter(enumerate(results)):
            ct.scatter(out, (form, row, i), ct.astype(value, out.dtype))

    def load(x, i):
        return tuple(ct.gather(x, (k, i)) for k in ct.static_iter(range(count)))

    @ct.kernel
    def kernel(x, out):
        at = ct.arange(n, dtype=ct.int32)
        store(out, 0, at, load(x, at))
        for i in range(n):
            store(out, 1, i, load(x, i))
        for i, operands in ct.static_iter(enumerate(constants)):
            store(out, 2, i, operands)

    ct.launch(None, (1,), kernel, (x, out))


def _in_triton(function, x, out, constants):
    (count, n), rows = x.shape, out.shape[1]

    def store(out, form, i, operands):
        for row, value in enumerate(function(SPELLINGS["triton"], *operands)):
            tl.store(out + (form * rows + row) * n + i, value)

    def store_loaded(x, out, form, i):
        store(out, form, i, [tl.load(x + k * n + i) for k in range(count)])

    def store_constants(out):
        for i, operands in enumerate(constants):
            store(out, 2, i, operands)

    @triton.jit
    def kernel(x, out, N: tl.constexpr, LOADED: tl.constexpr, CONSTANTS: tl.constexpr):
        LOADED(x, out, 0, tl.arange(0, N))
        for i in range(N):
            LOADED(x, out, 1, i)
        CONSTANTS(out)

    kernel[(1,)](x, out, n, store_loaded, store_constants, num_warps=1)


def check_each_form(target, language, function, x, expected, folded=None):
    """`x` has a row for each operand, and `expected` one for each result.

    The constants reach the function as literals. They are unrolled, so `folded` can limit them to
    the first columns.
    """
    out = torch.full((len(FORMS), *expected.shape), 77, dtype=expected.dtype, device=target.device)
    run = {"tilelang": _in_tilelang, "cutile": _in_cutile, "triton": _in_triton}[language]
    constants = tuple(map(tuple, x.T[:folded].tolist()))
    run(function, x.contiguous().to(target.device), out, constants)
    got, expected = out.cpu().double(), expected.double()
    got[2, :, len(constants) :] = expected[:, len(constants) :]
    is_same = (got == expected) & (got.signbit() == expected.signbit())
    for form, row, i in (~is_same & ~(got.isnan() & expected.isnan())).nonzero().tolist():
        pytest.fail(
            f"result {row} of {x[:, i].tolist()} {FORMS[form]} is {got[form, row, i].item()}, "
            f"not {expected[row, i].item()}"
        )
