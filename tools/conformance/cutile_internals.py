"""A pytest plugin that gives cuTile's own tests the private modules that they import.

A name that only describes the compiler gets an answer. Calling any other skips the test, which is
then about cuTile's compiler and not about its language.
"""

from __future__ import annotations

import enum
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest

import tilec.cutile as ct
from tilec import dispatch


class _Internal:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> _Internal:
        if name.startswith("__") or name == "_pytestfixturefunction":
            raise AttributeError(name)
        return _Internal(f"{self._name}.{name}")

    def __call__(self, *args: object, **kwargs: object) -> None:
        pytest.skip(f"it uses `{self._name}`")


class _Signature:
    def __init__(self, *args: object, **kwargs: object) -> None:
        _Internal("KernelSignature")()

    @classmethod
    def from_kernel_args(cls, kernel: object, args: object, *rest: object) -> _Signature:
        signature = object.__new__(cls)
        vars(signature)["args"] = args
        return signature

    def __getattr__(self, name: str) -> None:
        _Internal(f"KernelSignature.{name}")()


def _export_kernel(kernel: ct.kernel, signatures: Any, *rest: object, **options: object) -> None:
    """Tests export a kernel to see that it compiles. Some ask what an older compiler does."""
    if options.get("bytecode_version"):
        _Internal("bytecode_version")()
    for signature in signatures:
        kernel.explain(*signature.args)


class _Version(enum.IntEnum):
    V_13_1, V_13_2, V_13_3, V_13_4 = range(1, 5)

    def major(self) -> int:
        return 13

    def minor(self) -> int:
        return self.value

    def as_string(self) -> str:
        return f"13.{self.value}"


def _answer(value: object) -> Callable[..., object]:
    return lambda *args, **kwargs: value


def _compile_tile(*args: object, **kwargs: object) -> None:
    """Tests patch it to count compilations, so each calls it with no arguments."""
    if args or kwargs:
        _Internal("compile_tile")()


def _converts_implicitly(source: ct.DType, target: ct.DType) -> bool:
    """It decides what tests expect, so it follows cuTile's manual and not tilec's code."""
    kinds = ("bool_", "int", "uint", "float16 bfloat16 float32 float64")

    def kind(dtype: ct.DType) -> int | None:
        names = {dtype.name, dtype.name.rstrip("0123456789")}
        return next((k for k, words in enumerate(kinds) if names & {*words.split()}), None)

    a, b = kind(source), kind(target)
    if source is target or a is None or b is None:
        return source is target
    return source.bitwidth < target.bitwidth if a == b else a == 0 or b == 3


_CONVENTION = SimpleNamespace(cutile_python_v1=_answer(1), cutile_python_v2=_answer(2))

_NAMES: dict[str, object] = {
    **{name: getattr(ct, name) for name in ct.__all__},
    "TypeCheckingError": ct.TileTypeError,
    "UnsupportedCallError": ct.TileTypeError,
    "BytecodeVersion": _Version,
    "CallingConvention": _CONVENTION,
    "_SUPPORTED_VERSIONS": tuple(_Version),
    "_get_max_supported_bytecode_version": _answer(max(_Version)),
    "_find_compiler_bin": _answer(SimpleNamespace(path="none")),
    "_is_implicit_cast_ok": _converts_implicitly,
    "cconv_v3_enabled": _answer(False),
    "compile_tile": _compile_tile,
    "dev_features_enabled": _answer(False),
    # Blackwell, so that the tests of its dtypes run.
    "get_compute_capability": _answer((10, 0)),
    "get_sm_arch": _answer("sm_100"),
    "to_dtype": ct.dtypes.adopt,
}


class _Module(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return _NAMES.get(name) or _Internal(name)


class _Finder:
    def find_spec(self, name: str, *rest: object) -> ModuleSpec | None:
        if not name.startswith("cuda.tile._"):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _BenchmarkHooks:
    """The tests' `conftest.py` has these of pytest-benchmark, which no test here needs."""

    @pytest.hookspec
    def pytest_benchmark_update_machine_info(self, config: object, machine_info: object) -> None:
        pass

    @pytest.hookspec
    def pytest_benchmark_update_json(
        self, config: object, benchmarks: object, output_json: object
    ) -> None:
        pass


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # Installed plugins load after this one.
    if not importlib.util.find_spec("pytest_benchmark"):
        pluginmanager.add_hookspecs(_BenchmarkHooks)


def _install() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in ("_cext", "_compile", "_datatype"):
        vars(ct)[name] = importlib.import_module(f"cuda.tile.{name}")
    compiler, specialize = vars(ct)["_compile"], ct.kernel.specialize

    def counted(self: ct.kernel, call: dispatch.Call) -> dispatch.Entry:
        compiler.compile_tile()
        return specialize(self, call)

    kernel: Any = ct.kernel
    kernel.specialize = counted
    kernel._pyfunc = property(lambda self: self.__wrapped__)
    kernel._annotated_function = kernel._compiler_options = kernel._compile = _Internal(
        "a kernel's internals"
    )
    vars(ct.compilation).update(
        CallingConvention=_CONVENTION,
        KernelSignature=_Signature,
        export_kernel=_export_kernel,
        ArrayConstraint=_Internal("ArrayConstraint"),
    )


_install()
