"""Threads, grids, streams and graphs in each language. test/project has these on a mock driver."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from adds import ADDS, MARKS, cutile_add

from tilec import ArgumentError

each_language = pytest.mark.parametrize("language", ADDS)


def halves(count, device="cuda", length=100003):
    return [torch.randn(length, dtype=torch.float16, device=device) for _ in range(count)]


def keep_stream_busy():
    """Work that another stream would overtake."""
    torch.cuda._sleep(100_000_000)


@each_language
def test_first_calls_from_several_threads(target, language):
    add, start = ADDS[language](), threading.Barrier(4)
    calls = [halves(3, target.device, length) for length in (1, 128, 300, 301)]

    def work(tensors):
        start.wait()
        for _ in range(5):
            add(*tensors)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, calls))
    assert all(torch.equal(c, a + b) for a, b, c in calls)


@each_language
def test_a_kernel_keeps_no_array_alive(target, language):
    add = ADDS[language]()
    for _ in range(2):
        tensors = halves(3, target.device, 300)
        add(*tensors)
        references = [weakref.ref(tensor) for tensor in tensors]
        del tensors
        assert all(reference() is None for reference in references)


@each_language
def test_empty_work_succeeds_whatever_its_strides(target, language):
    add, (whole,) = ADDS[language](), halves(1, target.device, 8)
    before = whole.clone()
    for empty in (
        whole.new_empty(0),
        whole.as_strided((0,), (7,), 3),
        whole.as_strided((0,), (0,)),
    ):
        add(empty, empty, empty)
    assert torch.equal(whole, before)


@each_language
def test_a_grid_with_a_zero_axis_launches_nothing(target, language):
    out = torch.zeros(1, dtype=torch.int32, device=target.device)
    for grid in ((0, 1, 1), (2, 0, 2), (2, 2, 0)):
        MARKS[language](out, grid)
    assert out.item() == 0
    MARKS[language](out, (2, 2, 2))
    assert out.item() == 1


def check_runs_in_full_or_names_the_limit(language, device, grid):
    out = torch.zeros(1, dtype=torch.int32, device=device)
    try:
        MARKS[language](out, grid)
    except ArgumentError as error:
        assert "axis" in error.message and "limit" in error.message
        assert out.item() == 0
    else:
        assert out.item() == 1


@each_language
@pytest.mark.parametrize("grid", [(1, 70000, 1), (1, 1, 70000)])
def test_a_long_axis_is_never_skipped(target, language, grid):
    check_runs_in_full_or_names_the_limit(language, target.device, grid)


@pytest.mark.gpu
@each_language
def test_more_than_2_to_the_32_blocks(language):
    check_runs_in_full_or_names_the_limit(language, "cuda", (65600, 65500, 1))


@pytest.mark.gpu
@each_language
def test_side_stream_then_graph(language):
    add, (a, b, c, late, later) = ADDS[language](), halves(5)
    add(a, b, c)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_stream_busy()
        a.copy_(late)
        add(a, b, c)
    torch.cuda.synchronize()
    assert torch.equal(c, late + b)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(a, b, c)
    a.copy_(later)
    graph.replay()
    assert torch.equal(c, later + b)


@pytest.mark.gpu
@each_language
def test_a_first_call_may_be_captured(language):
    (a, b, c, late), graph = halves(4), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ADDS[language]()(a, b, c)
    a.copy_(late)
    graph.replay()
    assert torch.equal(c, late + b)


@pytest.mark.gpu
@each_language
def test_mixed_devices_name_the_argument(language):
    a, c = halves(2)
    with pytest.raises(ArgumentError, match="'b'"):
        ADDS[language]()(a, a.cpu(), c)


@pytest.mark.gpu
@each_language
def test_cupy_arrays_follow_cupys_stream(language):
    cupy = pytest.importorskip("cupy")
    add, (a, b, c, late) = ADDS[language](), halves(4)
    x, y, out, z = (cupy.from_dlpack(tensor) for tensor in (a, b, c, late))
    add(x[3:], y[3:], out[3:])
    add(x[:0], y[:0], out[:0])
    assert torch.equal(c[3:], (a + b)[3:])

    add(x, y, out)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            keep_stream_busy()
        cupy.copyto(x, z)
        add(x, y, out)
    torch.cuda.synchronize()
    assert torch.equal(c, late + b)


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["torch", "accelerator", "handle", "cupy", "numba"])
def test_cutile_takes_each_kind_of_stream(kind):
    add, (a, b, c, late), side = cutile_add(), halves(4), torch.cuda.Stream()
    stream = side if kind == "torch" else side.cuda_stream
    if kind == "accelerator":
        if not hasattr(torch.Stream, "native_handle"):
            pytest.skip("needs a PyTorch whose `torch.Stream` has a handle")
        with torch.cuda.stream(side):
            stream = torch.accelerator.current_stream()
    elif kind == "cupy":
        stream = pytest.importorskip("cupy").cuda.Stream(non_blocking=True)
        side = torch.cuda.ExternalStream(stream.ptr)
    elif kind == "numba":
        stream = pytest.importorskip("numba.cuda").external_stream(side.cuda_stream)
    add(a, b, c)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        keep_stream_busy()
        a.copy_(late)
    add(a, b, c, stream)
    torch.cuda.synchronize()
    assert torch.equal(c, late + b)


@pytest.mark.gpu
def test_pytorchs_tensors_are_read_without_python(monkeypatch):
    monkeypatch.setattr("tilec._protocols.read", None)
    a, b, c = halves(3)
    cutile_add()(a, b, c, torch.cuda.current_stream())
    assert torch.equal(c, a + b)
