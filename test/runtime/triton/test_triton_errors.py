"""Bad kernels and bad launches: each error gives the cause and the user's line."""

import pytest
import torch
from tilec.triton.compiler.errors import CompilationError, CompileTimeAssertionFailure
from triton_helpers import from_text, line_of

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import ArgumentError, KernelSyntaxError, KernelTypeError, UnsupportedError

HEAD = "r = tl.arange(0, 4)\nf = tl.load(p + r)\n"

# The error points at the line that ends in `#!`, or else at the last.
BAD_BODIES = [
    (KernelTypeError, "only integers", "f // f"),
    (KernelTypeError, "signedness", "r % r.to(tl.uint32)"),
    (KernelTypeError, "300 is out of range for int8", "r.to(tl.int8) + 300"),
    (KernelTypeError, "-1 is out of range for uint32", "r.to(tl.uint32) * -1"),
    (KernelTypeError, "does not fit in 64 bits", "x = 2**64"),
    (KernelTypeError, "`exp` takes float32 or float64, not float16", "tl.exp(f.to(tl.float16))"),
    (KernelTypeError, "not bfloat16", "libdevice.tanh(f.to(tl.bfloat16))"),
    (KernelTypeError, "not int32", "tl.sqrt(r)"),
    (KernelTypeError, "takes floats", "tl.clamp(r, 0, 1)"),
    (KernelTypeError, "`&` does not take", "f & 1"),
    (KernelTypeError, "no `\\*\\*`", "f ** 2"),
    (KernelTypeError, "cannot be reinterpreted", "f.to(tl.int8, bitcast=True)"),
    (KernelTypeError, "narrower float", "f.to(tl.float64, 'rtz')"),
    (KernelTypeError, "'rtne' or 'rtz'", "f.to(tl.float16, 'up')"),
    (KernelTypeError, "expected a dtype", "f.to('float16')"),
    (KernelTypeError, "moves by an integer", "p + f"),
    (KernelTypeError, "moves by an integer", "p + p"),
    (KernelTypeError, "cannot be subtracted", "p - p"),
    (KernelTypeError, "does not take pointer", "p * 2"),
    (KernelTypeError, "cannot be converted", "p.to(tl.int32)"),
    (KernelTypeError, "cannot choose", "tl.where(r < 2, p, 0)"),
    (KernelTypeError, "takes a pointer", "tl.load(n)"),
    (KernelTypeError, "without `mask`", "tl.load(p, other=0)"),
    (KernelTypeError, "must be boolean", "tl.load(p + r, r)"),
    (KernelTypeError, "the pointers have \\(\\)", "tl.store(p, f)"),
    (KernelTypeError, "`mask` has the shape", "tl.store(p + r, f, r[:, None] < 2)"),
    (KernelTypeError, "block pointers", "tl.load(p, boundary_check=(0,))"),
    (KernelTypeError, "`cache_modifier` is one of", "tl.store(p, 0, cache_modifier='.ca')"),
    (KernelTypeError, "`tl.const`", "tl.store(q + r[None], 0)"),
    (KernelTypeError, "cannot be converted to int32", "tl.full((4,), float('inf'), tl.int32)"),
    (KernelTypeError, "-inf cannot be", "tl.load(p.to(tl.pointer_type(tl.int8)), n < 2, -1e999)"),
    (KernelTypeError, "cannot return a value", "return n"),
    (KernelTypeError, "must be a constant", "tl.arange(0, n)"),
    (KernelTypeError, "must be a constant", "size = 4\ntl.zeros((size,), tl.int8)"),
    (KernelTypeError, "is empty", "tl.arange(4, 4)"),
    (KernelTypeError, "the limit is 1048576", "tl.arange(0, 2048)[:, None] + tl.arange(0, 1024)"),
    (KernelTypeError, "cannot be broadcast", "r + tl.arange(0, 3)"),
    (KernelTypeError, "cannot be reshaped", "r.reshape(3)"),
    (KernelTypeError, "index 4 is out of range", "r[4]"),
    (KernelTypeError, "index -5 is out of range", "r[-5] = 1"),
    (KernelTypeError, "index 7 is out of range", "i = 7\nr[i]"),
    (KernelTypeError, "bound 5 is out of range", "r[2:5]"),
    (KernelTypeError, "bound -5 is out of range", "r[-5:] = 0"),
    (KernelTypeError, "bound 4 is out of range", "r[4::-1]"),
    (KernelTypeError, "slice is empty", "r[2:2]"),
    (KernelTypeError, "cannot be zero", "r[::0]"),
    (KernelTypeError, "length must be a constant", "r[n:]"),
    (KernelTypeError, "length must be a constant", "r[n : 2 * n]"),
    (KernelTypeError, "longer than its axis", "r[n : n + 5]"),
    (KernelTypeError, "step must be a constant", "r[::n]"),
    (KernelTypeError, "must be scalars", "r[r : r + 1]"),
    (KernelTypeError, "too many indices", "r[0, 0]"),
    (KernelTypeError, "a list cannot index", "r[[0]]"),
    (KernelTypeError, "only one `...`", "r[..., ...]"),
    (KernelTypeError, "an integer, not float32", "r[f]"),
    (KernelTypeError, "an integer, not bool", "r[r < 2]"),
    (KernelTypeError, "under a mask", "r[r < 2] = r"),
    (KernelTypeError, "cannot be assigned to a part", "r[:2] = r"),
    (KernelTypeError, "use `tl.store`", "p[0] = 1"),
    (KernelTypeError, "only a tile's elements", "t = (r, r)\nt[0][1] = 1"),
    (KernelSyntaxError, "needs a name", "(r + 1)[0] = 1"),
    (KernelTypeError, "axis 1 is out of range", "tl.sum(f, 1)"),
    (KernelTypeError, "takes integers", "tl.xor_sum(f)"),
    (KernelTypeError, "pointers cannot be reduced", "tl.max(p + r)"),
    (KernelTypeError, "tiles of one shape", "tl.reduce((r, r[:2]), 0, tl.add)"),
    (KernelTypeError, "one value for each", "tl.reduce((r, r), 0, first)"),
    (KernelTypeError, "must give \\[int32\\]", "tl.associative_scan(r, 0, mean)"),
    (KernelTypeError, "must be a jit function", "tl.reduce(r, 0, 1)"),
    (KernelTypeError, "takes one dtype", "tl.join(r, f)"),
    (KernelTypeError, "last axis of size 2", "r.split()"),
    (KernelTypeError, "differ on an axis", "tl.cat(r[None], r[None, :2])"),
    (KernelTypeError, "must be integers", "tl.gather(r, f, 0)"),
    (KernelTypeError, "from 1 to 4", "tl.topk(r, 5)"),
    (KernelTypeError, "`sem` is one of", "p.atomic_add(1, sem='strong')"),
    (KernelTypeError, "`scope` is one of", "p.atomic_add(1, scope='warp')"),
    (KernelTypeError, "no atomic xor of float32", "tl.atomic_xor(p, 1)"),
    (KernelTypeError, "`val` has the shape", "tl.atomic_add(p, f)"),
    (KernelTypeError, "through a `tl.const`", "tl.atomic_max(q, 0)"),
    (KernelTypeError, "0, 1 or 2", "tl.program_id(3)"),
    (KernelTypeError, "must be one value", "if r < 2: pass"),
    (KernelTypeError, "`for` takes", "for i in (1, 2): pass"),
    (KernelTypeError, "must be one integer", "for i in range(0.5): pass"),
    (KernelTypeError, "must be a constant", "for i in tl.static_range(n): pass"),
    (KernelTypeError, "keep its type", "x = 0\nfor i in range(n): #!\n  x += f"),
    (KernelTypeError, "only at run time", "tl.static_assert(n > 0)"),
    (KernelTypeError, "unexpected keyword", "tl.load(p, masks=None)"),
    (KernelSyntaxError, "is a constant", "K: tl.constexpr = 1\nfor i in range(n):\n  K += 1"),
    (KernelSyntaxError, "already defined", "K: tl.constexpr = 1\nK: tl.constexpr = 2"),
    (KernelSyntaxError, "only one path", "if n > 0:\n  x = 1\nx + 1"),
    (KernelSyntaxError, "no common", "if n > 0:\n  x = 1\nelse:\n  x = 0.5\nx + 1"),
    (KernelSyntaxError, "`i` was assigned inside", "for i in range(n):\n  pass\ni + 1"),
    (KernelSyntaxError, "SIZE = tl.constexpr", "r + SIZE"),
    (KernelSyntaxError, "`@triton.jit`", "undecorated(r)"),
    (UnsupportedError, "no `break`", "for i in range(n):\n  break"),
    (UnsupportedError, "no `continue`", "while n > 0:\n  continue"),
    (UnsupportedError, "no `return` inside", "for i in range(n):\n  if i > 2:\n    return"),
    (UnsupportedError, "chained", "0 < n < 2"),
    (UnsupportedError, "nested functions", "g = lambda: 1"),
    (KernelTypeError, "const pointer", "(p if n > 0 else q) + 1"),
    (KernelTypeError, "must be a jit function", "tl.map_elementwise(f, f)"),
    (KernelTypeError, "`pack` must divide", "tl.map_elementwise(first, r, pack=3)"),
    (KernelTypeError, "give 2 scalars", "tl.map_elementwise(first, r, r, pack=2)"),
    (UnsupportedError, "a tile is not", "tl.map_elementwise(tl.join, r, r)"),
    (KernelTypeError, "expected a block_pointer", "tl.advance(p, 1)"),
    (UnsupportedError, "`libdevice.j0` is not supported", "libdevice.j0(f)"),
    (UnsupportedError, "smid` is not supported", "tl.extra.cuda.smid()"),
    (UnsupportedError, "`tl.float8e4b8` is not supported", "f.to(tl.float8e4b8)"),
    (CompileTimeAssertionFailure, "4 is few", "tl.static_assert(False, f'{r.numel} is few')"),
    (CompilationError, "ZeroDivisionError", "inverse(0)"),
]


@pytest.mark.parametrize(("kind", "message", "body"), BAD_BODIES, ids=[c[2] for c in BAD_BODIES])
def test_bad_kernel(kind, message, body):
    names = {
        "SIZE": 4,
        "undecorated": line_of,
        "first": from_text("a, b, c, d", "return a"),
        "mean": from_text("a, b", "return (a + b) / 2"),
        "inverse": triton.constexpr_function(lambda x: 1 / x),
    }
    kernel = from_text("p, q: tl.const, n", HEAD + body, **names)
    # An integer that is 1 is compiled in, which must not change what compiles.
    for n in (1, 5):
        with pytest.raises(kind, match=message) as caught:
            kernel[(1,)](torch.zeros(4), torch.zeros(4), n)
        assert isinstance(caught.value, triton.CompilationError)
        lines = body.splitlines()
        assert line_of(caught.value.location) == next(
            (line for line in lines if line.endswith("#!")), lines[-1].strip()
        )


@triton.jit
def inner(x):
    return x // 2


@triton.jit
def outer(x):
    return inner(x) + 1


@triton.jit
def kernel(p):
    tl.store(p, outer(tl.load(p)))


def test_an_error_shows_the_chain_of_helpers():
    with pytest.raises(triton.CompilationError) as caught:
        kernel[(1,)](torch.zeros(1))
    quoted = [line.strip() for line in str(caught.value).splitlines()]
    assert quoted[1:3] == ["return x // 2", "^^^^^^"]
    assert quoted[4::3] == ["return inner(x) + 1", "tl.store(p, outer(tl.load(p)))"]
    x = torch.tensor([8])
    kernel[(1,)](x)
    assert x.item() == 5


def test_plain_globals_can_be_allowed(monkeypatch):
    monkeypatch.setenv("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS", "1")
    x = torch.zeros(1)
    from_text("p", "tl.store(p, SIZE)", SIZE=4)[(1,)](x)
    assert x.item() == 4


TUNED = triton.autotune([triton.Config({}, num_warps=n) for n in (1, 2)], key=[])(kernel)
X = torch.zeros(1, dtype=torch.int32)


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        (RuntimeError, r"outside of the scope.*kernel\[\(blocks,\)\]", lambda: kernel(X)),
        (RuntimeError, "outside of the scope", lambda: TUNED(X)),
        (ValueError, "forget to add @triton.jit", lambda: tl.arange(0, 4)),
        (ArgumentError, "power of two", lambda: kernel[(1,)](X, num_warps=3)),
        (ArgumentError, "num_wraps", lambda: kernel[(1,)](X, num_wraps=4)),
        (ArgumentError, "`p`|'p'", lambda: kernel[(1,)]()),
        (ArgumentError, "grid", lambda: kernel[(1, 1, 1, 1)](X)),
        (ArgumentError, "`p`|'p'", lambda: TUNED[(1,)]()),
        (UnsupportedError, "proton` is not", lambda: triton.testing.do_bench_proton(int)),
    ],
)
def test_bad_call(kind, message, call):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert caught.value.location[:2] == (__file__, call.__code__.co_firstlineno)


def test_a_bad_call_is_located_once_torch_compile_is_loaded():
    pytest.importorskip("torch._dynamo")

    @triton.jit
    def nothing():
        pass

    with pytest.raises(ArgumentError) as caught:
        nothing[(1,)](num_warps=3)
    assert caught.value.location.file == __file__
