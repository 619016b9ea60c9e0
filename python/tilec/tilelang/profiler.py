"""`kernel.get_profiler()`, and `tilelang.profiler`. Both need PyTorch when they are used."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tilec import arrays
from tilec.errors import at_caller
from tilec.tilelang import missing
from tilec.tilelang.supply import KernelParam, TensorSupplyType, get_tensor_supply, make_inputs
from tilec.tuning.candidates import device_of

if TYPE_CHECKING:
    from tilec.tilelang.launch import JITKernel

__all__ = ["Profiler", "TensorSupplyType", "do_bench", "torch_assert_close"]

__path__: list[str] = []  # TileLang's is a package, whose modules `missing` makes.

_BACKENDS = ("event", "cupti", "cudagraph")


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    _n_warmup: int = 0,
    _n_repeat: int = 0,
    quantiles: Sequence[float] | None = None,
    fast_flush: bool = True,
    backend: str = "event",
    return_mode: str = "mean",
    device: object = None,
    cache_size: int = 256,
    early_stop_baseline: float | None = None,
) -> float | list[float]:
    """Milliseconds, as `tilec.testing.sample_ms` finds them whatever the backend.

    That sizes its own flush of the cache, and never stops early.
    """
    from tilec import testing  # It is slow to import.

    if backend not in _BACKENDS:
        raise at_caller(f"`backend` must be one of {_BACKENDS}, not {backend!r}")
    summarize = testing.summary(return_mode, quantiles)
    return summarize(
        testing.sample_ms(fn, warmup, rep, warmup_runs=_n_warmup, runs=_n_repeat, device=device)
    )


def torch_assert_close(
    tensor_a: Any,
    tensor_b: Any,
    rtol: float = 1e-2,
    atol: float = 1e-3,
    max_mismatched_ratio: float = 0.001,
    verbose: bool = False,
    equal_nan: bool = True,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    base_name: str = "LHS",
    ref_name: str = "RHS",
) -> None:
    """Unlike PyTorch's, it lets a share of the elements be out of tolerance."""
    torch = importlib.import_module("torch")
    got, expected = torch.as_tensor(tensor_a), torch.as_tensor(tensor_b)
    for is_checked, what, ours, theirs in [
        (True, "shape", tuple(got.shape), tuple(expected.shape)),
        (check_device, "device", got.device, expected.device),
        (check_dtype, "dtype", got.dtype, expected.dtype),
        (check_layout, "layout", got.layout, expected.layout),
        (check_stride, "stride", got.stride(), expected.stride()),
    ]:
        if is_checked and ours != theirs:
            raise AssertionError(
                f"the {what} of {base_name} is {ours}, but that of {ref_name} {theirs}"
            )
    got, expected = got.double(), expected.to(got.device).double()
    wrong = ~torch.isclose(got, expected, rtol=rtol, atol=atol, equal_nan=equal_nan)
    count, allowed = int(wrong.sum()), int(wrong.numel() * max_mismatched_ratio)
    if count > allowed:
        at = tuple(int(i) for i in torch.unravel_index(wrong.byte().argmax(), wrong.shape))
        raise AssertionError(
            f"{count} of {wrong.numel()} elements differ by more than atol={atol} and rtol={rtol}, "
            f"and only {allowed} may; at {at}, {base_name} has {got[at].item():.6g} and "
            f"{ref_name} {expected[at].item():.6g}"
        )


def _listed(results: object) -> list[Any]:
    if results is None:
        return []
    return list(results) if isinstance(results, tuple | list) else [results]


class Profiler:
    """Times and checks a kernel, on the inputs that it is given or else on random ones."""

    def __init__(
        self,
        params: Sequence[KernelParam],
        result_idx: int | Sequence[int] | None,
        supply_type: TensorSupplyType,
        adapter: JITKernel | None = None,
    ) -> None:
        if not isinstance(supply_type, TensorSupplyType):
            raise at_caller(f"expected a `tilelang.TensorSupplyType`, not {supply_type!r}")
        self.params = params
        positions = [result_idx] if isinstance(result_idx, int) else result_idx or ()
        self.result_idx = [at + len(params) if at < 0 else at for at in positions]
        self.supply_type = supply_type
        self.supply = get_tensor_supply(supply_type)
        self.adapter = adapter

    def with_default_adapter(self, adapter: JITKernel) -> Profiler:
        self.adapter = adapter
        return self

    @property
    def func(self) -> JITKernel:
        missing.reject(self.adapter)
        if self.adapter is None:
            raise at_caller("this profiler has no kernel; give it one by `with_default_adapter`")
        return self.adapter

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self.func(*args, **kwargs)

    def _get_params(self, with_output: bool = False) -> list[KernelParam]:
        return [p for i, p in enumerate(self.params) if with_output or i not in self.result_idx]

    def _get_inputs(
        self,
        with_output: bool = False,
        dynamic_symbolic_constraints: Mapping[str, int] | None = None,
    ) -> list[Any]:
        device = arrays.default_device(None if self.adapter is None else self.func.target)
        parameters = self._get_params(with_output)
        return make_inputs(parameters, self.supply_type, device, dynamic_symbolic_constraints or {})

    def do_bench(
        self,
        func: Callable[..., object] | None = None,
        warmup: float = 25,
        rep: float = 100,
        n_warmup: int = 0,
        n_repeat: int = 0,
        input_tensors: Sequence[Any] | None = None,
        backend: str = "event",
        quantiles: Sequence[float] | None = None,
        return_mode: str = "mean",
        dynamic_symbolic_constraints: Mapping[str, int] | None = None,
        device: object = None,
        early_stop_baseline: float | None = None,
    ) -> float | list[float]:
        """The milliseconds of the kernel, or of `func` on the same inputs."""
        if input_tensors is None:
            input_tensors = self._get_inputs(False, dynamic_symbolic_constraints)
        if device is None:
            device = device_of(input_tensors)
        return do_bench(
            functools.partial(self.func if func is None else func, *input_tensors),
            warmup,
            rep,
            n_warmup,
            n_repeat,
            quantiles,
            backend=backend,
            return_mode=return_mode,
            device="cpu" if device is None else device,
        )

    def run_once(self, func: Callable[..., object] | None = None) -> Any:
        return (self.func if func is None else func)(*self._get_inputs())

    def _results(
        self, reference: Callable[..., object], inputs: Sequence[Any] | None
    ) -> tuple[list[Any], list[Any]]:
        """The kernel's and the reference's. Each works on its own copies."""
        given = tuple(self._get_inputs() if inputs is None else inputs)
        theirs, ours = arrays.copies(given), arrays.copies(given)
        expected, got = _listed(reference(*theirs)), _listed(self.func(*ours))
        if not got:  # It writes its arguments, and the reference either does too or returns them.
            written = [i for i, p in enumerate(self.func.compiled.arguments) if p.is_written]
            got, expected = [ours[i] for i in written], expected or [theirs[i] for i in written]
        if len(got) != len(expected):
            raise AssertionError(
                f"the kernel gives {len(got)} results, but the reference {len(expected)}"
            )
        return got, expected

    def assert_allclose(
        self,
        reference_program: Callable[..., object],
        input_tensors: Sequence[Any] | None = None,
        atol: float = 1e-2,
        rtol: float = 1e-2,
        max_mismatched_ratio: float = 0.01,
    ) -> None:
        """A result for which the reference gives None is not compared."""
        results = zip(*self._results(reference_program, input_tensors), strict=True)
        for position, (got, expected) in enumerate(results):
            if expected is not None:
                torch_assert_close(
                    got,
                    expected,
                    rtol,
                    atol,
                    max_mismatched_ratio,
                    check_dtype=False,
                    base_name=f"result {position}",
                    ref_name="the reference",
                )

    def manual_assert_close(
        self,
        reference_program: Callable[..., object],
        input_tensors: Sequence[Any] | None = None,
        manual_check_prog: Callable[[list[Any], list[Any]], object] | None = None,
    ) -> None:
        if manual_check_prog is None:
            raise at_caller("`manual_assert_close` needs a `manual_check_prog`")
        manual_check_prog(*self._results(reference_program, input_tensors))

    def assert_consistent(self, repeat: int = 10) -> None:
        """Raises unless each run on one input gives the same results, to `torch.allclose`."""
        inputs = self._get_inputs()
        for _ in range(repeat):
            self.assert_allclose(self.func, inputs, atol=1e-8, rtol=1e-5, max_mismatched_ratio=0)
