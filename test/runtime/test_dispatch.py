"""The dispatcher that the languages share, with kernels that only record what they are given."""

import collections
import copy
import dataclasses
import enum
import gc
import sys
import threading
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tilec import ArgumentError, dispatch, dtypes
from tilec.dispatch import Array, Constant, Entry, Key, Scalar, Size, Watch

Pair = collections.namedtuple("Pair", "first second")
Colour = enum.Enum("Colour", "RED BLUE")
Settings = dataclasses.make_dataclass("Settings", ["scale"])


class Recorder(dispatch.Dispatcher):
    """Parameters in capitals are constants. A launch gives its entry's number and its values."""

    def __init__(self, function, key=Key.TYPE, options=("num_warps",), **fields):
        super().__init__("f", options)
        self.function, self.key, self.fields, self.misses = function, key, fields, []

    def describe_parameters(self):
        return dispatch.parameters_of(
            self.function, lambda name: Key.CONSTANT if name.isupper() else self.key
        )

    def specialize(self, call):
        number = len(self.misses)
        self.misses.append(call._replace(arguments=None))
        return Entry(lambda *values, **stream: (number, *values, *stream.values()), **self.fields)


def entries(recorder, values):
    """The entry that each value reaches, the same the second time."""
    first, second = ([recorder(value)[0] for value in values] for _ in range(2))
    assert first == second
    return first


def test_each_spelling_of_a_call_has_the_same_entry():
    f = Recorder(lambda a, b=5, *, c=6, N=7: None, options=("num_warps", "num_stages"))
    assert f(4) == f(4, 5) == f(c=6, b=5, a=4, N=7) == (0, 4, 5, 6)
    assert f(4, **{"".join("b "[:1]): 9}) == (0, 4, 9, 6)
    assert f(4, num_warps=8, num_stages=2) == f(4, num_stages=2, num_warps=8) == (1, 4, 5, 6)
    assert f(4, num_warps=2)[0] != f(4, num_stages=2)[0]
    assert f.misses[1].options == {"num_warps": 8, "num_stages": 2}


def test_further_arguments():
    f = Recorder(lambda a, *rest, b=1: None, options=None)
    assert [f(1), f(1, 2, 3, b=4), f(1, any=0), f(1)] == [
        (0, 1, 1),
        (1, 1, 2, 3, 4),
        (2, 1, 1),
        (0, 1, 1),
    ]


def test_constants_differ_by_type_and_value():
    def make():
        return [
            *(1, 1.0, True, "1", b"1", None, 0, 0.0, -0.0, False, float("nan"), 2**64, 2**64 + 1),
            *((1,), (1.0,), [1], [1.0], ((1,),), (), (1, 2), Pair(1, 2), {"a": 1}, {"a": True}),
            *(np.float32(0), np.float32("-0"), np.int64(1), Settings(1), Settings(1.0)),
            *(Colour.RED, Colour.BLUE, int, len, torch.float16, dtypes.float16),
        ]

    f = Recorder(lambda N: None)
    assert entries(f, make()) == entries(f, make()) == list(range(len(make())))


def test_a_numpy_scalar_that_no_kernel_takes_is_a_constant():
    assert entries(Recorder(lambda x: None), [np.complex64(1), np.complex64(2)]) == [0, 1]


def test_a_changed_list_is_another_constant():
    f, sizes = Recorder(lambda N: None), [1]
    f(sizes)
    sizes.append(2)
    assert f(sizes) == (1,)


def test_numbers_are_keyed_by_range():
    f = Recorder(lambda n: None, Key.ONE)
    values = [0, -(2**31), 2**31 - 1, np.int64(3), 2**31, -(2**63), 2**63, 1.0, np.float16(2)]
    assert entries(f, [*values, True, np.False_, 1, None]) == [0] * 4 + [1, 1, 2, 3, 3, 4, 4, 5, 6]
    classes = [call.classes["n"] for call in f.misses]
    assert [c.dtype.name for c in classes[:5]] == ["int32", "int64", "uint64", "float32", "bool"]
    assert [c.value for c in classes[5:]] == [1, None]
    assert entries(Recorder(lambda n: None), [1, 2]) == [0, 0]


@pytest.mark.parametrize(
    ("key", "expected", "known"),
    [
        (Key.TYPE, [0, 0, 0, 0, 1, 2], (None, None)),
        (Key.RANK, [0, 0, 0, 1, 2, 3], (1, None)),
        (Key.SHAPE, [0, 0, 1, 2, 3, 4], (1, (4,))),
    ],
)
def test_arrays(key, expected, known):
    f = Recorder(lambda x: None, key)
    values = [torch.ones(4), np.ones(8, "f")[::2], torch.ones(5), torch.ones(2, 2), np.ones(4), 1.0]
    assert entries(f, values) == expected
    found = f.misses[0].classes["x"]
    assert (found.dtype, found.rank, found.shape) == (dtypes.float32, *known)


def test_tuples_are_passed_element_by_element():
    f, x = Recorder(lambda group: None, Key.ONE), np.ones(1)
    assert f(Pair(x, (1, 2, "mode"))) == (0, x, 2)
    found = f.misses[0].classes["group"]
    assert type(found) is Pair
    assert [*map(type, (found.first, *found.second))] == [Array, Constant, Scalar, Constant]
    assert entries(f, [((2,), 2), (2, (2,)), ((2, 2),), (2, 2), (3, 4)]) == [1, 2, 3, 4, 4]


def test_an_entry_chooses_its_leaves_and_sizes():
    sizes = [Size(0, 1), Size(0, 0, is_stride=True), Size(1)]
    f, x = Recorder(lambda x, n: None, leaves=[1], sizes=sizes), np.ones((4, 6))
    calls = [(x, 1), (x[:2], 1), (x[:, :3], 1), (x[::2], 1), (x, 2), (x, 1)]
    assert [f(*call) for call in calls] == [(0, 1), (0, 1), (1, 1), (2, 1), (3, 2), (0, 1)]


def test_grids():
    f, seen = Recorder(lambda n, BLOCK=4: None), []

    def grid(arguments):
        seen.append(arguments)
        return [arguments["n"] // arguments["BLOCK"]]

    assert f[(2,)](8) == f[[np.int64(2), 1, 1]](8) == f[grid](8) == (0, 8, 2)
    assert seen == [{"n": 8, "BLOCK": 4}]
    assert f[2, 1, 0](8) == f.launch((2, 1, 0), (), {"n": 8}) == (1, 8, 2, 1, 0)
    assert [call.grid_rank for call in f.misses] == [1, 3]
    assert f.lookup((5,), [8], {}).kernel() == (0,)


def test_streams():
    class Protocol:
        def __cuda_stream__(self):
            return 0, 64

    f = Recorder(lambda: None)
    streams = [64, Protocol(), type("Torch", (), {"cuda_stream": 64})()]
    streams += [type("CuPy", (), {"ptr": 64})()]
    streams += [type("Numba", (), {"handle": np.ctypeslib.ctypes.c_void_p(64)})()]
    assert {f.launch(None, (), {}, stream) for stream in streams} == {(0, 64)}
    for stream in (-1, 2**64, "0", 1.0):
        with pytest.raises(TypeError, match="not a CUDA stream"):
            dispatch.launch(stream, (1,), f, ())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f(), "needs a value for `x`"),
        (lambda f: f(1, 2, 3), "takes 2 positional arguments but got 3"),
        (lambda f: f(1, x=1), "two values for `x`"),
        (lambda f: f(1, warps=1), "no parameter `warps`"),
        (lambda f: f((0, 2**64)), "'x' of `f` is an integer that does not fit"),
        (lambda f: f(np.ones(1, "F")), "'x' of `f` has the dtype complex64"),
        (lambda f: f(torch.ones(1, device="meta")), "'x' of `f`"),
        (lambda f: f(1, torch.ones(1)), "'N' of `f` is an array"),
        (lambda f: f([torch.ones(1)]), "'x' of `f` is an array or holds one"),
        (lambda f: f(1, types.SimpleNamespace()), "'N' of `f` .* has no hash"),
        (lambda f: f[4](1), "tuple of one to three integers, not 4"),
        (lambda f: f[()](1), "one to three"),
        (lambda f: f[1, 1, 1, 1](1), "one to three"),
        (lambda f: f[lambda _: None](1), "not None"),
        (lambda f: f[1, -1](1), "axis 1 .* not -1"),
        (lambda f: f[(2.0,)](1), "axis 0 .* not 2.0"),
        (lambda f: f[(2**63,)](1), "axis 0 .* limit"),
        (lambda f: dispatch.launch(None, (1,), len, ()), "decorated as a kernel"),
        (lambda f: dispatch.launch(None, (1,), f, 1), "must be in a tuple"),
        (lambda f: dispatch.launch((1,), f, (1,)), "takes a stream, a grid"),
    ],
)
def test_a_bad_call_is_an_error_at_its_line(call, message):
    f = Recorder(lambda x, N=0: None)
    with pytest.raises(ArgumentError) as caught:
        call(f)
    caught.value.location, location = None, caught.value.location
    caught.match(message)
    assert (location.file, location.line) == (__file__, call.__code__.co_firstlineno)
    assert f.misses == [] and f(1) == (0, 1)


def test_endless_nesting():
    value = ()
    for _ in range(100_000):
        value = (value,)
    with pytest.raises(RecursionError):
        Recorder(lambda x: None)(value)


@pytest.mark.parametrize("kind", ["global", "cell", "callable"])
def test_watches(kind):
    variables, cell = {"SCALE": 1000.0}, types.CellType(1000.0)
    holder = {"global": variables, "cell": cell, "callable": lambda: variables.get("SCALE")}[kind]
    watch = Watch(holder, "SCALE", 1000.0)

    def changes(value):
        variables["SCALE"] = cell.cell_contents = 1000.0
        f = Recorder(lambda: None, watches=[watch])
        f()
        variables["SCALE"] = cell.cell_contents = value
        if value is None:
            del variables["SCALE"], cell.cell_contents
        f()
        return [call.changed for call in f.misses[1:]]

    assert changes(float("1000")) == []
    assert changes(1000) == changes(2.0) == changes(torch.ones(2)) == changes(None) == [watch]


def test_forgetting_and_the_schedule(monkeypatch):
    f = Recorder(lambda: None)
    f()
    f.forget()
    assert f() == (1,)
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    assert f() == (2,)


def test_threads_that_race_make_one_entry():
    class Slow(Recorder):
        def specialize(self, call):
            time.sleep(0.02)
            return super().specialize(call)

    f, start = Slow(lambda n, N: None), threading.Barrier(6)

    def work(n):
        start.wait()
        return f(n, n % 2)[1]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(6))) == list(range(6))
    assert len(f.misses) == 2


def test_a_failure_is_not_kept_and_frees_the_lock():
    f = Recorder(lambda: None, leaves=[3])
    with pytest.raises(TypeError, match="leaf 3"):
        f()
    f.fields = {}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(f).result(timeout=60) == (1,)


def test_nothing_is_kept_alive():
    f, x = Recorder(lambda x, N: None), np.ones(1)
    f.fields = {"result": f, "watches": [Watch(vars(f), "key", f.key)]}
    count = sys.getrefcount(x)
    for _ in range(3):
        f[lambda _: (1,)](x, N=(f,))
    assert sys.getrefcount(x) == count
    assert copy.deepcopy(f) is f
    reference = weakref.ref(f)
    del f
    gc.collect()
    assert reference() is None
