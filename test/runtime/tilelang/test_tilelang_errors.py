"""Bad kernels and bad arguments: each error gives the cause and the user's line."""

import linecache
import textwrap

import pytest
import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import (
    ArgumentError,
    CompileError,
    KernelSyntaxError,
    KernelTypeError,
    UnsupportedError,
)

HEAD = """\
@T.prim_func
def main(A: T.Tensor((8,), "float32"), I: T.Tensor((8,), "int32"), n: T.int32):
    with T.Kernel(1) as b:
"""

# The line that the error must point at ends in `#!`.
BAD_BODIES = [
    (UnsupportedError, "`try` is not", "try: #!\n  pass\nfinally:\n  pass"),
    (UnsupportedError, "`class` is not", "class C: pass #!"),
    (UnsupportedError, "`yield` is not", "yield A[0] #!"),
    (UnsupportedError, "`del` is not", "del b #!"),
    (UnsupportedError, "`global` is not", "global g #!"),
    (UnsupportedError, "`match` is not", "match 1: #!\n  case 1: pass"),
    (UnsupportedError, "attribute", "A.name = 1 #!"),
    (UnsupportedError, "`else` on a loop", "for i in range(2): #!\n  pass\nelse:\n  pass"),
    (UnsupportedError, "no `return` under", "if n > 0:\n  return #!"),
    (KernelTypeError, "a scalar or a tensor", "T.print([A[0]]) #!"),
    (KernelTypeError, "`msg` must be a string", "T.print(A, A[0]) #!"),
    (KernelTypeError, "expected a scalar", "T.device_assert(A) #!"),
    (UnsupportedError, "slice", "A[0:4] = 1 #!"),
    (UnsupportedError, "`T.tma_load` is not supported", "x = T.tma_load(n) #!"),
    (UnsupportedError, "`T.sync_grid` is not supported", "T.sync_grid #!"),
    (UnsupportedError, "`T.ClusterKernel` is not supported", "with T.ClusterKernel(1): #!\n  pass"),
    (UnsupportedError, "float8_e3m4 is not", "A[0] = T.cast(A[1], T.float8_e3m4) #!"),
    (KernelSyntaxError, "`nothing` is not defined", "A[0] = nothing #!"),
    (KernelSyntaxError, "outside a `for`", "T.Parallel(8) #!"),
    (KernelSyntaxError, "inside another", "with T.Kernel(1): #!\n  pass"),
    (KernelSyntaxError, "`x` was assigned inside", "if n > 0:\n  x = 1\nA[0] = x #!"),
    (KernelSyntaxError, "`i` was assigned inside", "for i in range(n):\n  pass\nA[0] = i #!"),
    (
        KernelSyntaxError,
        "outside the branch",
        "s = []\nif n > 0:\n  s.append(A[1])\nA[0] = s[0] #!",
    ),
    (KernelSyntaxError, "never ends", "while True: #!\n  pass"),
    (KernelSyntaxError, "no order", "for i in T.Parallel(8):\n  if i > n:\n    break #!"),
    (KernelSyntaxError, "T.vectorized", "for i in T.vectorized(8):\n  break #!"),
    (
        KernelSyntaxError,
        "independent",
        "v = T.alloc_var('int')\nfor i in T.Parallel(8):\n  v += i #!",
    ),
    (
        KernelSyntaxError,
        "independent",
        "v = T.alloc_var('int')\nfor i in T.Parallel(8):\n  if i > n:\n    v = i\n  I[i] = v #!",
    ),
    (
        KernelSyntaxError,
        "its own copy",
        "v = T.alloc_var('int')\nfor i in T.Parallel(8):\n  v = i\nI[0] = v #!",
    ),
    (
        KernelSyntaxError,
        "its own copy",
        "v = T.alloc_var('int')\nfor k in range(2):\n  I[k] = v #!\n"
        "  for i in T.Parallel(8):\n    v = i",
    ),
    (KernelSyntaxError, "first load", "x = A[9]\nT.annotate_safe_value({A: 1}) #!"),
    (KernelSyntaxError, "`m` is not the size", "A[0] = T.dynamic('m') #!"),
    (KernelSyntaxError, "nest more than", "def f(x):\n  return f(x) #!\nf(1)"),
    (KernelTypeError, "no attribute `nothing`", "T.nothing() #!"),
    (KernelTypeError, "1 axes but got 2", "A[0, 0] = 1 #!"),
    (KernelTypeError, "must be an integer, not float32", "A[A[0]] = 1 #!"),
    (KernelTypeError, "ambiguous", "A[0] = I[0] / 2 #!"),
    (KernelTypeError, "takes integers", "A[0] = A[1] // 2 #!"),
    (KernelTypeError, "takes integers", "A[0] = A[1] % 2 #!"),
    (KernelTypeError, "does not take float32", "A[0] = A[1] & 2 #!"),
    (KernelTypeError, "division by zero", "I[0] = I[1] % 0 #!"),
    (KernelTypeError, "ZeroDivisionError", "I[0] = 1 // 0 #!"),
    (KernelTypeError, "does not fit", "I[0] = I[0] + 2**64 #!"),
    (KernelTypeError, "no infinity", "I[0] = T.infinity('int32') #!"),
    (KernelTypeError, "cannot be converted", "I[0] = float('inf') #!"),
    (KernelTypeError, "reinterpreted", "I[0] = T.reinterpret(A[0], 'int16') #!"),
    (KernelTypeError, "expected a scalar", "A[0] = 'one' #!"),
    (KernelTypeError, "only at run time", "A[0] = [1, 2][I[0]] #!"),
    (KernelTypeError, "`for` takes", "for x in [1, 2]: #!\n  pass"),
    (KernelTypeError, "cannot be zero", "for x in range(0, 4, 0): #!\n  pass"),
    (KernelTypeError, "cannot unpack", "for i, j in T.Parallel(8): #!\n  pass"),
    (KernelTypeError, "takes 1 arguments", "A[0] = T.exp(1.0, 2.0) #!"),
    (KernelTypeError, "`T.Ref`", "@T.macro\ndef f(x: T.Ref): pass\nf(1) #!"),
]

BUFFERS = "S = T.alloc_shared(8, 'float')\nF = T.alloc_fragment((4, 8), 'float')\n"
EACH = "for i in T.Parallel(8):\n  "
BOTH = "for i, j in T.Parallel(4, 8):\n  "

BAD_BODIES += [
    (kind, cause, BUFFERS + body)
    for kind, cause, body in [
        (KernelTypeError, "past `S`: it takes 4:9", "T.copy(A[0:5], S[4:9]) #!"),
        (KernelTypeError, "past `F`: it takes 4:5", "T.clear(F[4, :]) #!"),
        (KernelTypeError, "past `S`: it takes 1:9", "T.copy(A, S[1]) #!"),
        (KernelTypeError, "past `S`: it takes 9 elements", "T.clear(S[n : n + 9]) #!"),
        (KernelTypeError, "ends before it starts", "T.clear(S[5:2]) #!"),
        (KernelTypeError, "shapes are (8) and (4, 8)", "T.copy(S, F) #!"),
        (KernelTypeError, "cannot copy (2, 4) elements", "T.copy(F[0:2, 0:4], S) #!"),
        (KernelTypeError, "cannot copy (8) elements", "T.copy(A, S[0:4]) #!"),
        (KernelTypeError, "too few for (4, 8)", "T.copy(A[0], F) #!"),
        (KernelTypeError, "or a subscript of one", "T.copy(1.0, S) #!"),
        (KernelTypeError, "expected a scalar", "T.fill(S, A) #!"),
        (KernelTypeError, "must be constant", "T.alloc_shared(n, 'int') #!"),
        (KernelTypeError, "holds 1 to", "T.alloc_shared((2048, 2048), 'int') #!"),
        (KernelTypeError, "holds 1 to", "T.alloc_fragment(0, 'int') #!"),
        (UnsupportedError, "scope 'shared.tmem'", "T.alloc_shared(4, 'int', 'shared.tmem') #!"),
        (UnsupportedError, "with a step", "T.clear(S[::2]) #!"),
        (UnsupportedError, "may overlap", "T.copy(S[0:n], S[1 : n + 1]) #!"),
        (UnsupportedError, "inside `T.Parallel`", EACH + "T.sync_threads() #!"),
        (KernelSyntaxError, "whole block", EACH + "T.alloc_shared(4, 'int') #!"),
        (KernelSyntaxError, "whole block", f"@T.macro\ndef f():\n  T.copy(A, S) #!\n{EACH}f()"),
        (KernelSyntaxError, "(0, 0) writes an element", BOTH + "S[i] += F[i, j] #!"),
        (KernelSyntaxError, "iteration (0, 0) writes;", BOTH + "S[i] = F[i, j] #!"),
        (KernelSyntaxError, "race", BOTH + "F[i, j] = F[j, i] #!"),
        (KernelSyntaxError, "race", BOTH + "S[I[i]] += F[i, j] #!"),
        (KernelSyntaxError, "race", EACH + "S[i] = S[7 - i] #!"),
        (KernelSyntaxError, "race", BOTH + "if i < n and j < n:\n    S[i] = F[i, j] #!"),
        (KernelSyntaxError, "race", EACH + "S[i // 2] = A[i] #!"),
        (KernelSyntaxError, "race", EACH + "S[n + i] = S[n + i + 3] #!"),
        (KernelSyntaxError, "race", EACH + "if A[i] > 0:\n    S[0] += 1 #!"),
        (KernelSyntaxError, "race", EACH + "for j in T.Parallel(4):\n    S[i] += F[j, i] #!"),
        (KernelSyntaxError, "race", f"for k in range(n):\n  {EACH}  S[i] += S[i - (1 << k)] #!"),
    ]
]

SUM = "R = T.alloc_reducer(8, 'float')\n"
OPEN = SUM + "T.reducer_init(R)\n"
IN_PLACE = "R = T.alloc_reducer(8, 'float', replication='all')\nT.clear(R)\n"
LOCAL = "L = T.alloc_local(8, 'float')\n"

BAD_BODIES += [
    (kind, cause, BUFFERS + body)
    for kind, cause, body in [
        (KernelTypeError, "shape (4) or (4, 1), but `S`", "T.reduce_sum(F, S) #!"),
        (KernelTypeError, "axis 2 is out of range", "T.reduce_max(F, S, dim=2) #!"),
        (KernelTypeError, "`dim` must be a constant", "T.cumsum(F, dim=n) #!"),
        (KernelTypeError, "takes integers, not float32", "T.reduce_bitor(F, S, 0) #!"),
        (KernelTypeError, "not 'mean'", "T.reduce(F, S, 'mean', 0, True) #!"),
        (KernelTypeError, "must be a function", "T.associative_scan(F, 'sum') #!"),
        (KernelTypeError, "one value for each", "T.reduce(F, S, lambda a, b: (a, b), 0) #!"),
        (KernelTypeError, "must list a value", "T.reduce(F, S, T.comm_reducer(max, 0), 0) #!"),
        (KernelTypeError, "1 outputs for 2", "T.reduce((F, F), S, max, 0) #!"),
        (KernelTypeError, "of one shape", "T.associative_scan((F, S), max) #!"),
        (KernelTypeError, "overlap in `F`", "T.associative_scan((F, F), max) #!"),
        (KernelTypeError, "constant, positive extents", "T.cumsum(S[0:n]) #!"),
        (KernelTypeError, "past `F`: it takes 2:9", "T.reduce_sum(F[:, 2:9], S[0:4]) #!"),
        (KernelTypeError, "past `S`: it takes 5:9", "T.atomic_add(S[5:9], 1) #!"),
        (KernelTypeError, "float32 cannot index", "T.reduce_argmax(F, S, 0) #!"),
        (KernelTypeError, "2 values cannot be assigned", "S[0:3] = (1, 2) #!"),
        (KernelTypeError, "cannot transpose (4, 8)", "T.transpose(F, F) #!"),
        (KernelTypeError, "not the size of (3, 8)", "T.reshape(F, (3, 8)) #!"),
        (KernelTypeError, "whole tensor or buffer", "T.reshape(F[0, :], (2, 4)) #!"),
        (KernelTypeError, "not 'strong'", "T.atomic_add(A[0], 1, 'strong') #!"),
        (KernelTypeError, "not 'release'", "T.atomic_load(A[0], 'release') #!"),
        (KernelTypeError, "not 'acquire'", "T.atomic_store(A[0], 1, 'acquire') #!"),
        (KernelTypeError, "no atomic or of float32", "T.atomic_or(A[0], 1) #!"),
        (UnsupportedError, "atomics on it are not", LOCAL + "T.atomic_add(L[0], 1) #!"),
        (KernelTypeError, "element of a reducer", "T.reducer_update(S[0], 1) #!"),
        (KernelTypeError, "into a buffer of shape (8)", OPEN + "T.finalize_reducer(R) #!"),
        (KernelTypeError, "has `op='sum'`", IN_PLACE + EACH + "R[i] = T.max(R[i], S[i]) #!"),
        (KernelTypeError, "another operation", IN_PLACE + EACH + "R[i] = (R[i] + 1) * 2 #!"),
        (KernelTypeError, "but this combines", IN_PLACE + EACH + "R[i] = S[i] - R[i] #!"),
        (UnsupportedError, "no `return_prev`", "T.atomic_add(A, S, return_prev=True) #!"),
        (UnsupportedError, "are narrower", "V = T.view(S, 16, 'int16')\nV[0] = 1 #!"),
        (KernelSyntaxError, "`T.reduce_sum` acts for", EACH + "T.reduce_sum(F, S, 0) #!"),
        (KernelSyntaxError, "of a region acts for", EACH + "T.atomic_add(A, S) #!"),
        (KernelSyntaxError, "allocate it inside", LOCAL + EACH + "L[i] = 1 #!"),
        (KernelSyntaxError, "race", "V = T.reshape(S, (2, 4))\n" + EACH + "S[i] = V[0, 1] #!"),
        (KernelSyntaxError, "cannot be used", SUM + EACH + "T.reducer_update(R[i], 1) #!"),
        (KernelSyntaxError, "cannot be written", OPEN + EACH + "R[i] += 1 #!"),
        (KernelSyntaxError, "cannot be written", IN_PLACE + EACH + "R[i] = 1 #!"),
        (KernelSyntaxError, "cannot be read", OPEN + "A[0] = R[0] #!\nT.finalize_reducer(R, S)"),
        (KernelSyntaxError, "cannot be read", IN_PLACE + "T.copy(R, A) #!"),
        (KernelSyntaxError, "initialized again", OPEN + "T.reducer_init(R) #!"),
        (KernelSyntaxError, "finalized once", OPEN + "while n:\n  T.finalize_reducer(R, S) #!"),
        (KernelSyntaxError, "finalized once", SUM + "T.finalize_reducer(R, S) #!"),
        (KernelSyntaxError, "be used", IN_PLACE + "if n:\n  T.finalize_reducer(R)\nn = R[0] #!"),
    ]
]


@pytest.mark.parametrize(("kind", "cause", "body"), BAD_BODIES, ids=[row[1] for row in BAD_BODIES])
def test_bad_kernel(monkeypatch, kind, cause, body):
    text = HEAD + textwrap.indent(body, " " * 8) + "\n"
    lines = text.splitlines(keepends=True)
    monkeypatch.setitem(linecache.cache, "<cell>", (len(text), None, lines, "<cell>"))
    with pytest.raises(kind) as caught:
        exec(compile(text, "<cell>", "exec"), {"T": T})
    assert cause in caught.value.message
    assert caught.value.location.file == "<cell>"
    assert lines[caught.value.location.line - 1].endswith("#!\n")


def test_an_error_shows_the_chain_of_helpers():
    @T.macro
    def inner(x):
        return 1 + x / 2

    @T.macro
    def outer(x):
        return inner(x) * 2

    with pytest.raises(KernelTypeError) as caught:

        @T.prim_func
        def main(A: T.Tensor((1,), T.int32)):
            with T.Kernel(1):
                A[0] = outer(A[0])

    lines = str(caught.value).splitlines()
    assert [line.split(": ")[1] for line in lines[::3]] == ["error", "note", "note"]
    assert all(line.startswith(__file__) for line in lines[::3])
    assert [line[4:] for number, line in enumerate(lines) if number % 3] == [
        "return 1 + x / 2",
        "           ^^^^^",
        "return inner(x) * 2",
        "       ^^^^^^^^",
        "A[0] = outer(A[0])",
        "       ^^^^^^^^^^^",
    ]


@tilelang.jit
def scale(A, B, factor: T.float32, block=32):
    m, n = T.dynamic("m, n")
    A: T.Tensor((m, n), T.float32)
    B: T.Tensor((n, m + 1), T.float32)
    assert n % 2 == 0, "n must be even"
    assert block > 0, "block must be positive"
    if block > 4096:
        raise OverflowError("block is too large")
    with T.Kernel(m) as i:
        for j in T.Parallel(n):
            B[j, i] = A[i, j] * factor


def test_the_users_own_exceptions_keep_their_types():
    with pytest.raises(AssertionError, match="must be positive"):
        scale.compile(block=0)
    with pytest.raises(OverflowError, match="too large") as caught:
        scale.compile(block=8192)
    assert "raise OverflowError" in caught.value.__notes__[0]


def test_bad_arguments_launch_nothing(target):
    a, b = torch.ones(3, 4, device=target.device), torch.zeros(4, 4, device=target.device)
    for arguments, cause in [
        ((a.double(), b, 2.0), "A.*float32.*float64|A.*float64.*float32"),
        ((a[0], b, 2.0), "A"),
        ((a, b.t(), 2.0), "B.*stride"),
        ((a, b[:2], 2.0), r"A.shape\[1\] is 4 and B.shape\[0\] is 2, but both must be `n`"),
        ((a[:2], b, 2.0), r"B.shape\[1\] is 4 but must be `m \+ 1`, which is 3 \(m = 2 from A"),
        ((a[:, :3].contiguous(), b[:3], 2.0), "n must be even"),
        (([1.0], b, 2.0), "A"),
        ((a, b, "two"), "factor"),
        ((a, b), "needs a value for `factor`"),
        ((a, b, 2.0, 32, 1), "takes 4 positional"),
    ]:
        with pytest.raises(ArgumentError, match=cause) as caught:
            scale(*arguments)
        assert str(caught.value).startswith(__file__)
    with pytest.raises(ArgumentError, match=r"no parameter or `T\.const` named `blocks`"):
        scale(a, b, 2.0, blocks=4)
    assert not b.any()
    scale(a, b, 2.0)
    assert b.sum() == 24


def test_bad_arguments_for_constant_sizes():
    @tilelang.jit
    def copy(A, B, extra=None):
        N = T.const("N")
        A: T.Tensor((N,), T.float32)
        B: T.Tensor((N,), T.float32)
        with T.Kernel(N) as i:
            B[i] = A[i]

    a = torch.ones(5)
    for call, cause in [
        (lambda: copy(a, torch.ones(7)), "B.*7"),
        (lambda: copy(a[None], a), r"A must be a 1-D array, not one of shape \(1, 5\)"),
        (lambda: copy(None, a), "A must be a 1-D array, not NoneType"),
        (lambda: copy(a, a, a), "`extra` got an array"),
        (lambda: copy.compile(), "`N` has no value"),
        (lambda: copy.compile(N=4)(a, a), "A.*5"),
    ]:
        with pytest.raises(ArgumentError, match=cause):
            call()


def test_bad_functions():
    n = T.dynamic("n")

    def unannotated(A):
        pass

    def no_kernel(A: T.Tensor((4,))):
        pass

    def host_store(A: T.Tensor((4,))):
        A[0] = 1

    def host_branch(A: T.Tensor((n,))):
        if n > 4:
            with T.Kernel(1):
                A[0] = 1

    def lost_output():
        B = T.empty((4,))
        with T.Kernel(1):
            B[0] = 1

    def no_threads():
        with T.Kernel(1, threads=0):
            pass

    def four_axes():
        with T.Kernel(1, 1, 1, 1):
            pass

    for function, kind, cause in [
        (unannotated, KernelTypeError, "`A` needs an annotation"),
        (no_kernel, KernelSyntaxError, "has no `with T.Kernel"),
        (host_store, KernelSyntaxError, "an access to `A` must be inside"),
        (host_branch, KernelSyntaxError, "a branch on a run-time value must be inside"),
        (lost_output, KernelSyntaxError, "must be returned"),
        (no_threads, KernelTypeError, "positive constants"),
        (four_axes, KernelTypeError, "at most 3 axes"),
    ]:
        with pytest.raises(kind, match=cause) as caught:
            T.prim_func(function)
        assert caught.value.location.file == __file__


def test_a_refused_annotation_is_placed_in_the_callers_file():
    @tilelang.jit
    def takes_a_pointer(address: T.ptr):
        with T.Kernel(1):
            pass

    with pytest.raises(UnsupportedError, match=r"T\.ptr") as caught:
        takes_a_pointer(0)
    assert caught.value.location.file == __file__


def test_bad_options():
    @T.prim_func
    def main(A: T.Tensor((T.dynamic("n"),))):
        with T.Kernel(1):
            A[0] = 1

    for options, kind, cause in [
        ({"out_idx": [1]}, CompileError, "not a tensor among the 1"),
        ({"out_idx": 0}, CompileError, "no input gives `n`"),
        ({"target": "hip"}, UnsupportedError, "`hip` is not supported"),
        ({"target": "cuda -arch=sm_1"}, CompileError, "sm_1"),
    ]:
        with pytest.raises(kind, match=cause):
            tilelang.compile(main, **options)
    with pytest.raises(ArgumentError, match="A"):
        tilelang.compile(main, target="cuda")(torch.ones(4))
