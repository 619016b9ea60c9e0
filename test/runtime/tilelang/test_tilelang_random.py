"""`T.rng_*`."""

import numpy as np
import pytest
from tilelang_arrays import run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError

THREADS = 8


def word(seed, sequence, position):
    """Philox 4x32-10 on Python's integers."""
    (k1, k0), (b, a), (d, c) = (divmod(n, 2**32) for n in (seed, position // 4, sequence))
    for _ in range(10):
        (high_a, low_a), (high_c, low_c) = (
            divmod(n, 2**32) for n in (a * 0xD2511F53, c * 0xCD9E8D57)
        )
        a, b, c, d = high_c ^ b ^ k0, low_c, high_a ^ d ^ k1, low_a
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return (a, b, c, d)[position % 4]


@tilelang.jit
def drawing(place, body, shape, dtype="uint32", blocks=1):
    place: T.Tensor((1,), T.int32)  # The output goes to its device.
    out = T.empty(shape, dtype)
    with T.Kernel(blocks, threads=THREADS) as block:
        body(out, block)
    return out


def draw(target, body, *shape, **options):
    kernel = drawing.compile(body=T.macro(body), shape=shape, **options)
    return run(target, kernel, np.zeros(1, np.int32))


def test_a_mixed_stream_is_curands(target):
    def body(out, _):
        T.rng_init(0x123456789ABCDEF, 2**33 + 5, 2**34 + 3)
        if T.get_thread_binding() == 2:
            for row in T.serial(3):
                out[row, 0] = T.rng_rand()
                out[row, 1] = T.rng_rand_float()
                out[row, 2] = T.rng_rand_float(64)
                out[row, 3] = T.rng_rand_float(dist="normal")
                out[row, 4] = T.rng_rand_float(64, "normal")

    # What cuRAND of CUDA 13.0 gives for the same calls, compiled for the host.
    expected = np.array(
        [
            [3553635973, 0.755313516, 0.24477333365939558, -0.308253348, -0.20996904853559589],
            [2350257010, 0.340502113, 0.2314071583095938, -0.083687827, 0.7938035115280524],
            [1115699727, 0.289365441, 0.6592264142818749, -0.180842459, 0.096414685710005832],
        ]
    )
    found = draw(target, body, 3, 5, dtype="float64")
    same(found[:, [0, 2]], expected[:, [0, 2]])
    same(found[:, 1], expected[:, 1].astype(np.float32))
    # An angle of up to 2 pi is rounded a few times, and each radius is below 1.
    np.testing.assert_allclose(found[:, 3], expected[:, 3], rtol=0, atol=2**-20)
    np.testing.assert_allclose(found[:, 4], expected[:, 4], rtol=0, atol=2**-49)


def test_each_thread_has_a_sequence_that_outlives_branches_and_barriers(target):
    def body(out, block):
        t = T.get_thread_binding()
        if block < 2:
            T.rng_init(7)
        if t % 2 == 1:
            T.rng_rand()
        T.sync_threads()
        out[block * THREADS + t] = T.rng_rand()

    same(draw(target, body, 2 * THREADS, blocks=2), [word(7, t, t % 2) for t in range(2 * THREADS)])


def test_threads_take_a_parallel_loops_iterations_in_turn(target):
    def body(out, block):
        tile = T.alloc_fragment((3, 7), T.uint32)
        T.rng_init(7, off=2)
        for half in T.serial(2):
            for i, j in T.Parallel(3 + block, 7):
                tile[i, j] = T.rng_rand()
            T.copy(tile, out[half, :, :])

    def expected(half, k):
        turn, thread = divmod(k, THREADS)
        return word(7, thread, 2 + half * len(range(thread, 21, THREADS)) + turn)

    same(
        draw(target, body, 2, 3, 7).reshape(2, 21),
        [[expected(h, k) for k in range(21)] for h in (0, 1)],
    )


def test_an_inner_parallel_loop_stays_with_its_thread(target):
    def body(out, _):
        T.rng_init(1)
        for i in T.Parallel(5):
            for j in T.Parallel(3):
                out[i, j] = T.rng_rand()

    same(draw(target, body, 5, 3), [[word(1, i, j) for j in range(3)] for i in range(5)])


def unseeded(out, _):
    out[0] = T.rng_rand()


def another_generator(out, _):
    T.rng_init(1, generator="curandStateXORWOW_t")


def a_float_seed(out, _):
    T.rng_init(1.5)


def an_unknown_distribution(out, _):
    T.rng_init(1)
    out[0] = T.rng_rand_float(dist="poisson")


def a_loop_of_some_threads(out, _):
    T.rng_init(1)
    if T.get_thread_binding() < 4:
        for i in T.Parallel(8):
            out[i] = T.rng_rand()


@pytest.mark.parametrize(
    ("body", "error", "message", "line"),
    [
        (unseeded, KernelSyntaxError, "needs a `T.rng_init`", 1),
        (another_generator, UnsupportedError, "XORWOW_t' is not supported", 1),
        (a_float_seed, KernelTypeError, "`seed` must be an integer", 1),
        (an_unknown_distribution, KernelTypeError, "not 'poisson'", 2),
        (a_loop_of_some_threads, UnsupportedError, "only some of the block's threads", 3),
    ],
)
def test_misuse_is_located(body, error, message, line):
    with pytest.raises(error, match=message) as caught:
        drawing.compile(body=T.macro(body), shape=(8,))
    assert caught.value.location.line == body.__code__.co_firstlineno + line
