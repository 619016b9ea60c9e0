"""The process of one program: `python -m tilec run -m conformance.child RESULTS PROGRAM`."""

from __future__ import annotations

import ast
import faulthandler
import importlib.util
import json
import sys
import traceback
import types
from collections.abc import Mapping
from pathlib import Path

import torch

from tilec.observers import Observing
from tilec.triton import host

from . import benchmarks, host_device, host_precision, outcomes
from .manifest import Program
from .outcomes import Outcome, Result

_STAND_INS = Path(__file__).parent / "stand_ins"


def _import_bare(package: str) -> None:
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {package!r}")
    sys.modules[package] = importlib.util.module_from_spec(spec)


def _import_file(name: str, file: str) -> None:
    path = _STAND_INS / file if (_STAND_INS / file).exists() else Path(file).absolute()
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    package, _, last = name.rpartition(".")
    setattr(importlib.import_module(package), last, module)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))


def _cut_sizes(node: ast.AST, largest: Mapping[str, int]) -> None:
    """Bounds the integers in `NAME = 123`, outside functions and so outside kernels."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Constant(int(size)) as literal) if name in largest:
            literal.value = min(size, largest[name])
        case ast.Module(body) | ast.If(body=body):
            for statement in body:
                _cut_sizes(statement, largest)


def _execute(program: Program) -> None:
    path = Path(program.path).absolute()
    sys.argv[:] = [str(path), *program.arguments]
    sys.path[0] = str(path.parent)
    sys.path.append(str(_STAND_INS))  # An installed package comes first.
    for package in program.bare_packages:
        _import_bare(package)
    name = path.stem if program.call else "__main__"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    _cut_sizes(tree := ast.parse(path.read_bytes(), path), program.largest)
    exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
    exec(compile(program.call, "<call>", "exec", dont_inherit=True), vars(module))


def _run_script(program: Program) -> Result:
    launched: set[object] = set()
    try:
        with Observing(lambda kernel, _: launched.add(kernel), is_dry_run=False):
            _execute(program)
    except SystemExit as stop:
        if stop.code:
            return Result(Outcome.CRASH, f"it exited with {stop.code}")
    except Exception as error:
        traceback.print_exc()
        return outcomes.of_error(error)
    if program.launches and not launched:
        return Result(Outcome.LEFT_OUT, "it launched no kernel")
    return Result(Outcome.PASS)


def _run_tests(program: Program, results: Path) -> int:
    import pytest  # Scripts do not pay for it.

    from .pytest_plugin import Recorder, Trimmer

    # The body's own options may need plugins, such as one for coverage.
    options = ["-v", "--tb=no", "-o", "addopts=", "-p", "no:cacheprovider"]
    plugins = [Recorder(results), Trimmer(program)]
    status = pytest.main([program.path, *options, *program.arguments], plugins)
    return 0 if status == pytest.ExitCode.TESTS_FAILED else status


def main(results: Path, program: Program) -> int:
    faulthandler.enable()
    torch.manual_seed(0)
    if not torch.cuda.is_available():
        host_device.install()
        host_precision.install()
        if b"import cupy" in Path(program.path).read_bytes():  # Libraries probe for it.
            host_device.stand_numpy_in_for_cupy()
    if program.on_cpu:
        vars(host.active)["get_current_target"] = lambda: host.GPUTarget("cpu", 0, 0)
    for name, file in program.modules.items():
        _import_file(name, file)
    benchmarks.cut_short(program.configs)
    if program.is_pytest:
        return _run_tests(program, results)
    outcomes.record(results, _run_script(program))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Program(**json.loads(sys.argv[2]))))
