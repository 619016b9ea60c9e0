"""Each instruction that the simulator models meets the same expectation there and on a GPU."""

import numpy as np
import pytest
import torch

import tilec

THREADS = 128
LANE = np.arange(THREADS) % 32
WORDS = np.random.default_rng(0).integers(-(2**31), 2**31, THREADS, dtype=np.int32)


@pytest.fixture
def run(target):
    """Gives thread `%t` the elements `%in0`, `%in1`, ... and returns what each one has in `%r`."""
    if target.name == "cpu":
        pytest.skip("only GPU code has these instructions")

    def launch(body, *inputs, result="i32", live=THREADS):
        names = {"int32": "i32", "float32": "f32", "float64": "f64"}
        types = [f"memref<{THREADS}x{names[array.dtype.name]}>" for array in inputs]
        arguments = "".join(f"%a{n}: {type_}, " for n, type_ in enumerate(types))
        loads = "\n".join(f"%in{n} = memref.load %a{n}[%t] : {t}" for n, t in enumerate(types))
        kernel = tilec.compile(f"""
        tile.kernel @threads({arguments}%out: memref<{THREADS}x{result}>) {{
          %c1 = arith.constant 1 : index
          %threads = arith.constant {THREADS} : index
          %live = arith.constant {live} : index
          tile.grid (%block) in (%c1) threads(%threads) {{
            tile.group (%g) in 1 of {THREADS} threads distributed {{
              %t = tile.thread_id
              %is_live = arith.cmpi ult, %t, %live : index
              scf.if %is_live {{
                {loads}
                {body}
                memref.store %r, %out[%t] : memref<{THREADS}x{result}>
              }}
            }}
          }}
        }}""")
        dtype = next(name for name, short in names.items() if short == result)
        arrays = [*inputs, np.zeros(THREADS, dtype)]
        tensors = [torch.tensor(array, device=target.device) for array in arrays]
        kernel(*tensors)
        return tensors[-1].cpu().numpy()

    return launch


def call(name, operands, types, result, into="%r"):
    return f'{into} = llvm.call_intrinsic "llvm.nvvm.{name}"({operands}) : ({types}) -> {result}\n'


def words(values):
    return np.broadcast_to(np.asarray(values, np.int64), THREADS).astype(np.int32)


def by_group(values, size, reduce):
    return np.repeat(reduce(values.reshape(-1, size), axis=1), size)


@pytest.mark.parametrize("element", ["i32", "f32"])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffles(run, mode, element):
    # Each warp has segments of another width, with the operand that CUDA's `__shfl_sync` makes.
    width = np.repeat([32, 16, 8, 2], 32)
    distance = np.random.default_rng(1).integers(0, 32, THREADS) % (2 * width)
    clamp = (32 - width) << 8 | (0 if mode == "up" else 31)
    first = LANE - LANE % width
    source, in_range = {
        "up": (LANE - distance, LANE - distance >= first),
        "down": (LANE + distance, LANE + distance < first + width),
        "bfly": (LANE ^ distance, LANE ^ distance < first + width),
        "idx": (first + distance % width, np.full(THREADS, True)),
    }[mode]
    values = WORDS if element == "i32" else WORDS.astype(np.float32)
    expected = values[np.arange(THREADS) - LANE + np.where(in_range, source, LANE)]
    inputs = words(-1), values, words(distance), words(clamp)
    signature = "%in0, %in1, %in2, %in3", f"i32, {element}, i32, i32"
    plain = call(f"shfl.sync.{mode}.{element}", *signature, element)
    np.testing.assert_array_equal(run(plain, *inputs, result=element), expected)

    pair = f"!llvm.struct<({element}, i1)>"
    tested = call(f"shfl.sync.{mode}.{element}p", *signature, pair, "%pair")
    tested += f"""%value = llvm.extractvalue %pair[0] : {pair}
        %found = llvm.extractvalue %pair[1] : {pair}
        %none = arith.constant {values.dtype.type(0)} : {element}
        %r = arith.select %found, %value, %none : {element}"""
    np.testing.assert_array_equal(run(tested, *inputs, result=element), expected * in_range)


def test_a_shuffle_does_not_wait_for_lanes_that_exit(run):
    body = call("shfl.sync.bfly.i32", "%in0, %in1, %in2, %in3", "i32, i32, i32, i32", "i32")
    out = run(body, words(-1), WORDS, words(5), words(31), live=104)
    np.testing.assert_array_equal(out[:104], WORDS[np.arange(104) ^ 5])


# The first half has only true predicates, the next warp none, and the last warp some.
PREDICATES = np.concatenate([np.ones(64, bool), np.zeros(32, bool), WORDS[:32] > 0])
TO_BIT = "%p = arith.trunci %in0 : i32 to i1\n"
FROM_BIT = "%r = arith.extui %bit : i1 to i32"


@pytest.mark.parametrize("width", [32, 2])
def test_votes(run, width):
    inputs = words(PREDICATES), words((2**width - 1) << (LANE - LANE % width))
    every, some = by_group(PREDICATES, width, np.all), by_group(PREDICATES, width, np.any)
    for name, expected in {"all": every, "any": some, "uni": every | ~some}.items():
        body = TO_BIT + call(f"vote.{name}.sync", "%in1, %p", "i32, i1", "i1", "%bit") + FROM_BIT
        np.testing.assert_array_equal(run(body, *inputs), expected, name)
    ballot = run(TO_BIT + call("vote.ballot.sync", "%in1, %p", "i32, i1", "i32"), *inputs)
    np.testing.assert_array_equal(ballot, words(by_group(PREDICATES << LANE, width, np.sum)))


@pytest.mark.parametrize(("name", "reduce"), [("popc", np.sum), ("and", np.all), ("or", np.any)])
@pytest.mark.parametrize("count", [THREADS, 64, 32])
def test_barriers_that_reduce(run, name, reduce, count):
    form = ("all", "%in1, %p", "i32, i1")
    if count < THREADS:
        form = ("count", "%in1, %in2, %p", "i32, i32, i1")
    barrier = f"barrier.cta.red.{name}.aligned.{form[0]}", *form[1:]
    body = call(*barrier, "i32") if name == "popc" else call(*barrier, "i1", "%bit") + FROM_BIT
    out = run(TO_BIT + body, words(PREDICATES), words(np.arange(THREADS) // count), words(count))
    np.testing.assert_array_equal(out, by_group(PREDICATES, count, reduce))


TINY = 2.0**-126


def flush(x):
    return np.where(np.abs(x) < TINY, 0 * x, x)


def sample(low, high, *special):
    x = np.linspace(low, high, THREADS - len(special))
    return np.concatenate([x, special]).astype(np.float32)


def reciprocal_root(x):
    return 1 / np.sqrt(x)


POSITIVE = sample(0.01, 1000, 0, -1, np.inf, np.nan, TINY / 8, 3e38)
EXPONENTS = sample(-20, 20, -130, -200, 200, -np.inf, np.nan)
ANGLES = sample(-3, 3, np.inf)

# The intrinsic, what it computes, inputs, and the absolute error that it may have beside 2^-21.
APPROXIMATIONS = [
    ("nvvm.ex2.approx{}.f32", np.exp2, EXPONENTS, 0),
    ("nvvm.lg2.approx{}.f", np.log2, POSITIVE, 2**-21),
    ("nvvm.rsqrt.approx{}.f", reciprocal_root, POSITIVE, 0),
    ("nvvm.sqrt.approx{}.f", np.sqrt, POSITIVE, 0),
    ("nvvm.sin.approx{}.f", np.sin, ANGLES, 2**-20),
    ("nvvm.cos.approx{}.f", np.cos, ANGLES, 2**-20),
    ("nvvm.rcp.approx.ftz.f", np.reciprocal, POSITIVE, 0),
    ("exp2.f32", np.exp2, EXPONENTS, 0),
    ("sin.f32", np.sin, ANGLES, 2**-20),
    ("cos.f32", np.cos, ANGLES, 2**-20),
    ("tanh.f32", np.tanh, ANGLES, 2**-10),
]


@pytest.mark.parametrize(
    ("pattern", "exact", "x", "error"), APPROXIMATIONS, ids=[row[0] for row in APPROXIMATIONS]
)
def test_approximations(run, pattern, exact, x, error):
    for name in {pattern.format(""), pattern.format(".ftz")}:
        body = f"""%r = llvm.call_intrinsic "llvm.{name}"(%in0)
            {{fastmathFlags = #llvm.fastmath<afn>}} : (f32) -> f32"""
        with np.errstate(all="ignore"):
            wide = x.astype(np.float64)
            expected = flush(exact(flush(wide))) if "ftz" in name else exact(wide)
            expected = expected.astype(np.float32)
        out = run(body, x, result="f32")
        np.testing.assert_allclose(out, expected, rtol=2**-21, atol=error, err_msg=name)


def test_the_reciprocal_root_of_a_double(run):
    x = np.linspace(0.01, 1000, THREADS)
    out = run(call("rsqrt.approx.d", "%in0", "f64", "f64"), x, result="f64")
    np.testing.assert_allclose(out, reciprocal_root(x), rtol=2**-21)


@pytest.mark.parametrize("name", ["full", "full.ftz", "approx.f", "approx.ftz.f"])
def test_divisions(run, name):
    x, y = sample(-50, 50, TINY / 4, 2.0**127, 1), sample(3, 700, 2.0**-10, 2.0**127, 0)
    with np.errstate(divide="ignore"):
        expected = (flush(x) if "ftz" in name else x) / y
    if "approx" in name:
        expected[-2] = 0
    out = run(call(f"div.{name}", "%in0, %in1", "f32, f32", "f32"), x, y, result="f32")
    np.testing.assert_allclose(out, expected, rtol=2**-21)


@pytest.mark.parametrize("space", ["global", "shared"])
def test_only_a_global_atomic_add_flushes_subnormals(run, space):
    row, cells = f"memref<{THREADS}xf32>", "%a0" if space == "global" else "%s"
    body = f"""%s = tile.alloc shared at 0 : {row}
        memref.store %in0, %s[%t] : {row}
        %old = tile.atomic add relaxed device {cells}[%t : index] with %in1 : {row} -> f32
        %r = tile.atomic exchange relaxed device {cells}[%t : index] with %in1 : {row} -> f32"""
    x, y = sample(-9, 9, TINY / 2, 1.5 * TINY), sample(1, 5, 2 * TINY, -TINY)
    expected = flush(flush(x) + flush(y)) if space == "global" else x + y
    np.testing.assert_array_equal(run(body, x, y, result="f32"), expected)
