"""Invalid kernels raise cuTile's exception types, at the user's line."""

import numpy as np
import pytest
from cutile_checks import launch, refused

import tilec.cutile as ct

TYPE, VALUE, SYNTAX = ct.TileTypeError, ct.TileValueError, ct.TileSyntaxError
MISSING, STATIC = ct.TileUnsupportedFeatureError, ct.TileStaticEvalError
ASSERTION = ct.TileStaticAssertionError
INF, RZ, ORDER = ct.PaddingMode.POS_INF, ct.RoundingMode.RZ, ct.MemoryOrder
F4, E8, AXES = ct.float4_e2m1fn, ct.float8_e8m0fnu, (None, None)

# Each gets a float16 array `a`, a tile `h` of it, and an int32 tile `i`, all of 8 elements.
EXPRESSIONS = [
    (TYPE, "uint8 have no common dtype", lambda a, h, i: i + i.astype(ct.uint8)),
    (TYPE, "float16 and bfloat16", lambda a, h, i: h + h.astype(ct.bfloat16)),
    (VALUE, "128 is out of the range of int8", lambda a, h, i: i.astype(ct.int8) + 128),
    (TYPE, "inf cannot be converted to int8", lambda a, h, i: ct.full(4, 1e999, ct.int8)),
    (TYPE, "does not take a constant bool", lambda a, h, i: (i > 0) & ~(h.ndim == 1)),
    (VALUE, "does not fit in 64 bits", lambda a, h, i: h + 2**64),
    (VALUE, "`log` failed on constants", lambda a, h, i: ct.log(0)),
    (TYPE, "`add` does not take bool", lambda a, h, i: (i > 0) + (i > 0)),
    (TYPE, "`&` does not take float16", lambda a, h, i: h & h),
    (TYPE, "operands of one dtype", lambda a, h, i: i | i.astype(ct.int8)),
    (TYPE, "`floor` does not take int32", lambda a, h, i: ct.floor(i)),
    (TYPE, "is for float32", lambda a, h, i: ct.add(h, h, flush_to_zero=True)),
    (TYPE, "no option `fast`", lambda a, h, i: ct.add(h, h, fast=True)),
    (TYPE, "float32, which does not convert", lambda a, h, i: ct.store(a, 0, i * 0.5)),
    (TYPE, "float32, which does not convert", lambda a, h, i: ct.scatter(a, i, i * 0.5)),
    (TYPE, "`padding_value`", lambda a, h, i: ct.gather(a, i, padding_value=ct.float32(0))),
    (TYPE, r"\(8,\) and \(4,\) cannot be", lambda a, h, i: h + ct.load(a, 0, 4)),
    (TYPE, r"cannot be broadcast to \(8,\)", lambda a, h, i: ct.scatter(a, i, h[:, None])),
    (TYPE, "cannot be reshaped", lambda a, h, i: h.reshape((3, -1))),
    (TYPE, "does not name each", lambda a, h, i: h[None].permute((0, 0))),
    (TYPE, "limit is 1048576", lambda a, h, i: ct.zeros((2048, 1024), ct.int8)),
    (TYPE, "must be positive", lambda a, h, i: ct.load(a, 0, 0)),
    (TYPE, "must be a constant", lambda a, h, i: ct.load(a, 0, a.shape)),
    (TYPE, "does not fit a 1-D array", lambda a, h, i: ct.load(a, 0, (2, 4))),
    (TYPE, "an index for each axis", lambda a, h, i: ct.load(a, (0, 0), 4)),
    (TYPE, "`index` takes scalars", lambda a, h, i: ct.load(a, i, 4)),
    (TYPE, "must be an integer", lambda a, h, i: ct.gather(a, h)),
    (TYPE, "`mask` must be bool", lambda a, h, i: ct.gather(a, i, mask=i)),
    (TYPE, "expected an array", lambda a, h, i: ct.load(h, 0, 4)),
    (TYPE, "expected a tile", lambda a, h, i: h + a),
    (TYPE, "missing 1 required", lambda a, h, i: ct.load(a, 0)),
    (VALUE, "`latency`", lambda a, h, i: ct.load(a, 0, 4, latency=11)),
    (TYPE, "index 8 is out of range", lambda a, h, i: h[8]),
    (TYPE, "use `ct.load`", lambda a, h, i: a[0]),
    (TYPE, "0, 1 or 2", lambda a, h, i: ct.bid(3)),
    (TYPE, "has 16 bits", lambda a, h, i: ct.bitcast(h, ct.int32)),
    (TYPE, "must be a scalar", lambda a, h, i: 1 if i > 0 else 2),
    (TYPE, "must be positive", lambda a, h, i: range(8, 0, -1)),
    (TYPE, "no attribute `lod`", lambda a, h, i: ct.lod(a)),
    (TYPE, "needs a constant bool", lambda a, h, i: ct.static_assert(ct.less(i, 0))),
    (SYNTAX, "no lists", lambda a, h, i: [h]),
    (ASSERTION, r"failed: \(8,\)", lambda a, h, i: ct.static_assert(False, h.shape)),
    (ASSERTION, r"<tile\[float16, \(8,\)]>", lambda a, h, i: ct.static_assert(False, h)),
    (ASSERTION, r"<array\[float16, \(\?\)]>", lambda a, h, i: ct.static_assert(False, a)),
    (VALUE, "not a valid MemoryOrder", lambda a, h, i: ORDER(3)),
    (TYPE, "only at run time", lambda a, h, i: ORDER(ct.bid(0))),
    (STATIC, "KeyError", lambda a, h, i: ct.static_eval({}[0])),
    (STATIC, "`ct.gather` cannot", lambda a, h, i: ct.static_eval(ct.gather(a, 0))),
    (STATIC, "at most 1000", lambda a, h, i: ct.static_iter(range(10**9))),
    (TYPE, "axis 1 is out of range", lambda a, h, i: ct.sum(h, 1)),
    (TYPE, "one axis twice", lambda a, h, i: ct.max(h, (0, -1))),
    (TYPE, "`axis` must be an integer", lambda a, h, i: ct.argmax(h, (0,))),
    (TYPE, "`axis` must be a constant", lambda a, h, i: ct.cumsum(h, ct.bid(0))),
    (TYPE, "`keepdims` must be a constant", lambda a, h, i: ct.sum(h, keepdims=1)),
    (TYPE, "is for float32", lambda a, h, i: ct.cumsum(h, flush_to_zero=True)),
    (TYPE, "is for floats", lambda a, h, i: ct.prod(i, rounding_mode=ct.RoundingMode.RN)),
    (TYPE, "each of 2 tiles", lambda a, h, i: ct.reduce((h, i), 0, min, 0)),
    (TYPE, "`identity` must be a constant", lambda a, h, i: ct.scan(i, 0, min, ct.bid(0))),
    (TYPE, "must be a function", lambda a, h, i: ct.reduce(i, 0, 1, 0)),
    (TYPE, "one value for each", lambda a, h, i: ct.reduce(i, 0, lambda x, y: (x, y), 0)),
    (TYPE, "`func` is float32", lambda a, h, i: ct.scan(i, 0, lambda x, y: x / y, 1)),
    (TYPE, "combining function", lambda a, h, i: ct.reduce(i, 0, lambda x, y: x + i, 0)),
    (TYPE, "one dtype", lambda a, h, i: ct.cat((h, i), 0)),
    (TYPE, "differ on an axis", lambda a, h, i: ct.cat((h[None], h[:, None]), 0)),
    (TYPE, "of one length", lambda a, h, i: ct.astile(((1, 2), (3,)), dtype=ct.int8)),
    (TYPE, "does not divide", lambda a, h, i: h.extract(0, 3)),
    (TYPE, "out of range for the 2 parts", lambda a, h, i: h.extract(2, 4)),
    (TYPE, "cannot be inserted", lambda a, h, i: h.insert(0, i)),
    (TYPE, "not of float16", lambda a, h, i: ct.atomic_max(a, i, h)),
    (TYPE, "the update is float32", lambda a, h, i: ct.atomic_add(a, i, i * 0.5)),
    (TYPE, "cannot be broadcast", lambda a, h, i: ct.atomic_add(a, 0, h)),
    (TYPE, "cannot have", lambda a, h, i: ct.atomic_add(a, i, h, memory_order=ORDER.WEAK)),
    (TYPE, "CLUSTER", lambda a, h, i: ct.atomic_add(a, i, h, memory_scope=ct.MemoryScope.CLUSTER)),
    (TYPE, "needs a `memory_scope`", lambda a, h, i: ct.load(a, 0, 8, memory_order=ORDER.ACQUIRE)),
    (TYPE, "RELAXED or RELEASE", lambda a, h, i: ct.store(a, 0, h, memory_order=ORDER.ACQUIRE)),
    (STATIC, "`ct.atomic_add` cannot", lambda a, h, i: ct.static_eval(ct.atomic_add(a, 0, 1))),
    (TYPE, "a positive step", lambda a, h, i: a.tiled_view(8, traversal_steps=0)),
    (TYPE, "cannot be broadcast", lambda a, h, i: a.tiled_view(4).store(0, h)),
    (TYPE, "one 1-D tile", lambda a, h, i: ct.load_advanced_indexing(a, (ct.Slice(0, 8),))),
    (TYPE, "name a tile of shape", lambda a, h, i: ct.store_advanced_indexing(a, (i,), h[:4])),
    (TYPE, "cannot scale float16", lambda a, h, i: ct.mma_scaled(*(h[None],) * 4, h)),
    (TYPE, "16 or 32", lambda a, h, i: ct.mma_scaled(*(F4(1)[AXES], E8(1)[AXES]) * 2, h)),
    (TYPE, "does not take float8_e8m0fnu", lambda a, h, i: h.astype(E8) * 2),
    (TYPE, "does not take float4_e2m1fn", lambda a, h, i: ct.exp(h.astype(F4))),
    (TYPE, "does not take float4_e2m1fn", lambda a, h, i: ct.sum(h.astype(F4))),
    (VALUE, "cannot represent -1", lambda a, h, i: ct.full(4, -1, E8)),
    (TYPE, "1-D tile of uint8", lambda a, h, i: ct.unpack_from_bytes(h, F4)),
    (TYPE, "12 bits do not divide", lambda a, h, i: ct.pack_to_bytes(h[:3].astype(F4))),
    (TYPE, "does not take bool_", lambda a, h, i: ct.pack_to_bytes(i > 0)),
    (TYPE, "is for floats", lambda a, h, i: ct.add(i, i, rounding_mode=RZ)),
    (TYPE, "does not take RoundingMode.RZ", lambda a, h, i: ct.exp(h, rounding_mode=RZ)),
    (TYPE, "0 <= `start` <= `stop`", lambda a, h, i: a.slice(0, 5, 4)),
    (TYPE, "signed integer scalar", lambda a, h, i: a.slice(0, i, 4)),
    (TYPE, "offset must be an integer", lambda a, h, i: a.get_raw_memory().load_offset(h)),
    (TYPE, "not of float16", lambda a, h, i: a.get_raw_memory().atomic_or_offset(i, i)),
    (MISSING, "`ct.jax.cutile_call` is not supported", lambda a, h, i: ct.jax.cutile_call(h)),
]  # fmt: skip


@ct.kernel
def evaluate(a, expression: ct.Constant):
    expression(a, ct.load(a, 0, 8), ct.arange(8, dtype=ct.int32))


@pytest.mark.parametrize("error, match, expression", EXPRESSIONS)
def test_invalid_expression(error, match, expression):
    with pytest.raises(error, match=match) as caught:
        launch(evaluate, np.zeros(8, np.float16), expression)
    assert caught.value.location[:2] == (__file__, expression.__code__.co_firstlineno)


def returns_a_value(x, n):
    return n  # here


def pads_integers_with_infinity(x, n):
    ct.load(x, 0, 8, padding_mode=INF)  # here


def assigns_to_an_array(x, n):
    x[0] = 1  # here


def asserts(x, n):
    assert n > 0  # here


def returns_from_a_for(x, n):
    for _ in range(n):
        return  # here


def breaks_an_unrolled_loop(x, n):
    for _ in ct.static_iter(range(2)):
        break  # here


def loops_over_a_tuple(x, n):
    for _ in (1, 2):  # here
        pass


def reads_a_finished_loop_variable(x, n):
    for k in range(n):
        ct.store(x, k, 0)
    ct.store(x, 0, k)  # here


def changes_a_carried_type(x, n):
    total = 0
    for _ in range(n):  # here
        total += 0.5


def uses_a_name_of_two_types(x, n):
    value = 1
    if n > 0:
        value = 1.0
    ct.store(x, 0, value)  # here


def chooses_a_function(x, n):
    function = lambda: 1  # noqa: E731
    if n > 0:
        function = lambda: 2  # noqa: E731
    function()  # here


def reads_what_one_break_leaves_unbound(x, n):
    while True:
        if n > 0:
            break
        value = n
        break
    ct.store(x, 0, value)  # here


def reads_a_local_too_early(x, n):
    INF += 1  # here  # noqa: F823, F841


def recurses(x, n):
    recurses(x, n)  # here


def calls_a_kernel(x, n):
    evaluate(x, n)  # here


def takes_any_arguments(*args):  # here
    pass


STATEMENTS = [
    (returns_a_value, TYPE, "cannot return a value"),
    (pads_integers_with_infinity, TYPE, "POS_INF is for floats"),
    (assigns_to_an_array, TYPE, "use `ct.store`"),
    (asserts, SYNTAX, "use `ct.assert_`"),
    (returns_from_a_for, SYNTAX, "cannot leave a `for`"),
    (breaks_an_unrolled_loop, SYNTAX, "cannot `break`"),
    (loops_over_a_tuple, TYPE, "ct.static_iter"),
    (reads_a_finished_loop_variable, SYNTAX, "`k` was assigned inside a run-time loop"),
    (changes_a_carried_type, TYPE, "int32 and float32"),
    (chooses_a_function, MISSING, "between functions"),
    (reads_what_one_break_leaves_unbound, SYNTAX, "`value` was assigned inside"),
    (uses_a_name_of_two_types, TYPE, "`value` depends on a run-time `if`"),
    (reads_a_local_too_early, SYNTAX, "read before it is assigned"),
    (recurses, ct.TileRecursionError, "must end on a constant"),
    (calls_a_kernel, TYPE, "`evaluate` is a kernel"),
    (takes_any_arguments, SYNTAX, "only positional parameters"),
]


@pytest.mark.parametrize("function, error, match", STATEMENTS)
def test_invalid_statement(function, error, match):
    caught = refused(error, match, ct.kernel(function), np.zeros(8, np.int32), 1)
    assert str(caught).count("called from here") <= 1


def test_an_error_shows_its_helpers_and_the_next_kernel_runs():
    def inner(tile):
        return tile << 1  # here

    def outer(tile):
        return inner(tile)

    @ct.kernel
    def run(x):
        ct.store(x, 0, outer(ct.load(x, 0, 4)))

    text = str(refused(TYPE, "`<<` does not take float32", run, np.ones(4, np.float32)))
    assert "           ^^^^^^^^^\n" in text
    assert text.index("return inner(tile)") < text.index("outer(ct.load(x, 0, 4))")
    x = np.ones(4, np.int32)
    launch(run, x)
    assert x.tolist() == [2] * 4


def test_calls_from_the_host_say_how_to_launch():
    with pytest.raises(TypeError, match=r"ct.launch\(stream, grid, evaluate, args\)"):
        evaluate(np.zeros(8), None)
    with pytest.raises(TypeError, match=r"ct.launch\("):
        evaluate[(1,)]
    for function in (ct.bid, ct.exp, ct.float32, ct.static_eval, ct.function(lambda x: x)):
        with pytest.raises(RuntimeError, match=r"only from a cuTile kernel.*ct.launch\("):
            function(0)
    assert ct.function(host=True)(lambda x: x + 1)(1) == 2


def test_a_tuple_has_the_length_of_its_annotation():
    @ct.kernel
    def run(pair: tuple[ct.Constant[int], float]):
        pass

    with pytest.raises(TypeError, match="`pair` has 3 items, but its annotation has 2"):
        launch(run, (1, 2, 3))


def test_hints_are_checked():
    with pytest.raises(ValueError, match="`num_ctas` must be one of"):
        ct.kernel(num_ctas=ct.ByTarget(sm_90=3))(asserts)
    with pytest.raises(TypeError, match="`num_warps` is not a kernel hint"):
        ct.kernel(asserts, num_warps=4)


def test_missing_names_import():
    from tilec.cutile.compilation import KernelSignature

    for function in (KernelSignature, ct.compilation.export_kernel):
        with pytest.raises(MISSING, match="is not supported by tilec") as caught:
            function()
        assert caught.value.location.file == __file__
