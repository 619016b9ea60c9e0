"""Matrix products in each language, against cuBLAS and against themselves written another way."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

import tilec
from groups import languages, loading
from groups.gemm_kernels import Tile
from groups.timing import time_in_turns
from table import Row, Times, WrongResultError
from tilec import testing
from tilec.errors import TileError

Shape = tuple[int, int, int]
"""M, N and K."""

Run = Callable[..., object]

TUTORIAL = Tile(128, 128, 32, 128, 3)
LARGE = (Tile(128, 256, 64, 256, 3), Tile(128, 256, 64, 256, 4), Tile(128, 128, 64, 128, 4))
SMALL = (Tile(128, 128, 64, 128, 4), Tile(128, 128, 64, 256, 5), Tile(64, 128, 64, 128, 5))
FLOAT8 = (Tile(128, 256, 128, 256, 3), Tile(128, 256, 128, 256, 4), Tile(128, 128, 128, 128, 4))
CUBE = (4096, 4096, 4096)
BATCH = 2
PAUSE_S = 0.04


class Case(NamedTuple):
    label: str
    shape: Shape
    tiles: tuple[Tile, ...]
    must: float
    aim: float
    kernel: str = "plain"
    """A function in each module of `gemm_kernels`."""
    peer: str | None = None
    """Another such function; None for cuBLAS. Both then get the best tile of "plain"."""


CASES = (
    Case("tuned", CUBE, LARGE, 0.95, 1.03),
    Case("tuned", (8192, 8192, 8192), LARGE, 0.95, 1.03),
    Case("tutorial", CUBE, (TUTORIAL,), 0.85, 1.0),
    Case("tuned", (1024, 1024, 1024), SMALL, 0.85, 1.0),
    Case("tuned", (2048, 1024, 4096), SMALL, 0.85, 1.0),
    Case("ragged", (4000, 4008, 4040), LARGE, 0.9, 1.2),
    Case("unaligned", (4095, 4097, 4099), LARGE, 1.5, 3.5),
    Case("dynamic", CUBE, LARGE, 0.97, 1.0, "dynamic", "static"),
    Case("strided", CUBE, LARGE, 0.9, 0.98, "strided", "plain"),
    Case("batched", CUBE, LARGE, 0.9, 0.98, "batched", "plain"),
    Case("gelu", CUBE, LARGE, 0.9, 0.98, "gelu", "plain"),
    Case("fp8", (8192, 8192, 8192), FLOAT8, 0.85, 1.0, "fp8"),
)


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu, no_triton = loading.lacks(device), loading.lacks(device, triton=True)
    for case in CASES:
        for language in loading.LANGUAGES:
            if (case.kernel, language) != ("strided", "cutile"):  # Its plain kernel is that one.
                name = f"gemm {case.label} {'x'.join(map(str, case.shape))} {language}"
                measure = functools.partial(_measure, device, case, language)
                yield Row(name, case.peer or "cuBLAS", measure, case.must, case.aim, no_gpu)
    for language in loading.LANGUAGES:
        measure = functools.partial(_measure_warp_products, device, language)
        yield Row(f"gemm mma.sync 4096x4096x4096 {language}", "cuBLAS", measure, 0.45, 0.6, no_gpu)
    for language in loading.LANGUAGES:
        measure = functools.partial(_measure_compiling, device, language)
        yield Row(f"gemm cold compile {language}", "Triton", measure, 1 / 0.7, 1 / 0.3, no_triton)


class Problem:
    """Sets of arguments, each with the output last, and the first set's right result."""

    def __init__(self, device: str, shape: Shape, kind: str) -> None:
        m, n, k = shape
        self.kind = kind
        batch = (BATCH,) if kind == "batched" else ()
        is_transposed = kind in ("batched", "fp8")

        def random(*sizes: int) -> Any:
            return torch.randn(sizes, dtype=torch.float16, device=device)

        def make() -> list[Any]:
            inputs = [random(*batch, m, k), random(*batch, *((n, k) if is_transposed else (k, n)))]
            if kind == "fp8":
                inputs = [each.to(torch.float8_e4m3fn) for each in inputs]
            return [*inputs, *([random(n)] if kind == "gelu" else []), random(*batch, m, n)]

        self.sets: list[list[Any]] = testing.argument_sets(make)
        a, b = (each.float() for each in self.sets[0][:2])
        self.expected = a @ (b.mT if is_transposed else b)
        if kind == "gelu":
            biased = self.expected + self.sets[0][2]
            self.expected = torch.nn.functional.gelu(biased, approximate="tanh")
        # A sum is about sqrt(k), and the tensor cores add 8-bit floats with some 14 bits.
        self.tolerance = k**0.5 * (0.1 if kind == "fp8" else 1e-3)

    def check(self, run: Run) -> None:
        output = self.sets[0][-1].fill_(float("nan"))
        run(*self.sets[0])
        is_close = torch.isclose(output.float(), self.expected, rtol=2e-3, atol=self.tolerance)
        if wrong := int((~is_close).sum()):
            raise WrongResultError(f"{wrong} of {output.numel()} elements differ from PyTorch's")

    def vendor(self) -> Run:
        if self.kind != "fp8":
            return lambda a, b, c: torch.matmul(a, b, out=c)
        one = torch.ones((), device=self.expected.device)
        return lambda a, b, c: torch._scaled_mm(
            a, b.T, one, one, out_dtype=c.dtype, use_fast_accum=True, out=c
        )


_problems = functools.lru_cache(maxsize=2)(Problem)  # neighbouring rows share their inputs


def _problem(device: str, shape: Shape, kernel: str) -> Problem:
    return _problems(device, shape, kernel if kernel in ("batched", "gelu", "fp8") else "plain")


def _launcher(language: str, kernel: str, tile: Tile) -> Run:
    return functools.partial(getattr(loading.kernels("gemm_kernels", language), kernel), tile)


def _fastest(problem: Problem, tiles: tuple[Tile, ...], make: Callable[[Tile], Run]) -> Tile:
    """Checks each tile's result. One that does not compile, say for its size, is left out."""
    times, errors = {}, []
    for tile in tiles:
        try:
            run = make(tile)
            problem.check(run)
        except TileError as error:
            errors.append(f"{tile}: {error}")
            continue
        times[tile] = testing.time_us(run, problem.sets, 5, PAUSE_S)
    if not times:
        raise WrongResultError("\n".join(errors))
    tried = [f"{tile}: {time:.1f} µs" for tile, time in times.items()]
    print(" ", "; ".join([*tried, *(error.partition("\n")[0] for error in errors)]), flush=True)
    return min(times, key=times.__getitem__)


@functools.cache
def _tune(device: str, shape: Shape, tiles: tuple[Tile, ...], language: str, kernel: str) -> Tile:
    make = functools.partial(_launcher, language, kernel)
    return _fastest(_problem(device, shape, kernel), tiles, make)


def _beside_vendor(problem: Problem, run: Run) -> Times:
    ours, theirs = time_in_turns(problem.sets, run, problem.vendor(), pause_s=PAUSE_S)
    return Times(ours, theirs)


def _measure(device: str, case: Case, language: str) -> Times:
    # The least of several noisy times is biased, so the winner is timed afresh.
    tile = _tune(device, case.shape, case.tiles, language, "plain" if case.peer else case.kernel)
    problem, run = _problem(device, case.shape, case.kernel), _launcher(language, case.kernel, tile)
    if case.peer is None:
        return _beside_vendor(problem, run)

    plain, peer = _problem(device, case.shape, case.peer), _launcher(language, case.peer, tile)
    try:
        problem.check(run)
        plain.check(peer)
    except TileError as error:
        raise WrongResultError(str(error)) from error
    (ours,) = time_in_turns(problem.sets, run, pause_s=PAUSE_S)
    # A batch's peer is as many plain products, in as long a burst.
    count = BATCH if case.kernel == "batched" else 1
    (theirs,) = time_in_turns(plain.sets * count, peer, pause_s=PAUSE_S)
    return Times(ours, theirs * count)


def _measure_warp_products(device: str, language: str) -> Times:
    """Code for sm_80 has no `wgmma`, and a later card runs it too."""
    problem = _problem(device, CUBE, "plain")
    resolve = loading.kernels("gemm_kernels", language).resolve
    target = "cuda:sm_80" if device == "cuda" else "sim:sm_80"

    @functools.cache
    def make(tile: Tile) -> Run:
        compiled, arguments = resolve(tile, *problem.sets[0])
        kernel = tilec.compile(compiled.source, target=target)
        return lambda *arrays: kernel(*arrays, *arguments[len(arrays) :])

    run = make(_fastest(problem, (TUTORIAL, LARGE[0], Tile(128, 128, 64, 128, 3)), make))
    return _beside_vendor(problem, run)


@functools.cache
def _compile_us(device: str) -> dict[str, float]:
    return languages.run_fresh("groups.gemm_process", device)


def _measure_compiling(device: str, language: str) -> Times:
    return Times(_compile_us(device)[language], _compile_us(device)["real"])
