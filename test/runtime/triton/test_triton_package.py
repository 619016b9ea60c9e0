"""What `import triton` gives under the alias, to scripts and to PyTorch."""

import importlib.metadata
import subprocess
import sys
import textwrap

import pytest


def run_aliased(tmp_path, code):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(code))
    command = [sys.executable, "-m", "tilec", "run", script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_modules_and_names(tmp_path):
    code = """
        import importlib.util, sys
        import triton

        print(triton.__version__, isinstance(triton.language.dtype, type))
        print(*{"torch", "numpy"} & sys.modules.keys())

        import tilec.triton
        import triton.backends.compiler, triton.compiler.compiler, triton.language as tl
        from triton.language.extra.cuda.libdevice import tanh
        from triton.language.extra.libdevice import rsqrt
        from triton.runtime import driver
        from triton.runtime.autotuner import Autotuner, OutOfResources
        from triton.runtime.cache import FileCacheManager, triton_key
        from triton.runtime.jit import JITFunction, KernelInterface
        from triton.tools.tensor_descriptor import TensorDescriptor

        class Manager(FileCacheManager): ...

        @triton.testing.perf_report(triton.testing.Benchmark(["n"], [1], "by", [], [], "", {}))
        def benchmark(n): ...

        assert triton is tilec.triton and JITFunction is triton.JITFunction
        assert tanh is tl.extra.libdevice.tanh and tl.core.view is tl.view
        assert issubclass(JITFunction, KernelInterface) and not isinstance(1, TensorDescriptor)
        assert driver.active is triton.runtime.driver.driver.active
        assert triton.backends.backends == {} and "tilec" in triton_key()
        assert importlib.util.find_spec("triton.knobs") is None
        for module in (triton.backends.compiler, triton.compiler.compiler):
            assert not hasattr(module, "AttrsDescriptor")
        try:
            triton.compiler.compiler.make_backend(None)
        except NotImplementedError as error:
            print("alias" in str(error))
    """
    assert run_aliased(tmp_path, code) == ["3.7.0", "True", "True"]


def test_pytorch_keeps_working(tmp_path):
    if any(importlib.metadata.distributions(name="triton")):
        pytest.skip("PyTorch gets the installed Triton")
    code = """
        import torch, torch._dynamo, triton
        from torch._inductor.runtime import triton_compat, triton_helpers

        weight = torch.ones(1, requires_grad=True)
        optimizer = torch.optim.SGD([weight], lr=0.5)
        torch.compile(lambda x: x * 3, backend="aot_eager")(weight).backward()
        optimizer.step()
        print(weight.item(), triton_compat.triton is triton)
        print(triton.runtime.driver.active.get_active_torch_device().type in ("cpu", "cuda"))
    """
    assert run_aliased(tmp_path, code) == ["-0.5", "True", "True"]
