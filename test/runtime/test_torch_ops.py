"""`tilec.torch.custom_op` with each language, in autograd, `torch.compile` and CUDA graphs."""

import itertools
import os
import subprocess
import sys
import threading
from pathlib import Path

import host_functions
import pytest
import torch
from host_functions import triton_kernel
from torch import Tensor
from torch._dynamo.testing import CompileCounterWithBackend

import tilec
import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl
from tilec.torch import custom_op

_numbers = itertools.count()


def define(function, **options):
    return custom_op(f"tests::op{next(_numbers)}", function, **options)


def written(overload):
    return [each.name for each in overload._schema.arguments if each.alias_info]


def compiled(function, device="cpu", **options):
    """Inductor would need a C++ compiler on the CPU."""
    options.setdefault("backend", "inductor" if device == "cuda" else "aot_eager")
    return torch.compile(function, fullgraph=True, **options)


@pytest.fixture(autouse=True)
def _fresh_dynamo():
    torch.compiler.reset()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(params=["tilelang", "triton", "cutile"])
def language(request):
    return request.param


@pytest.fixture
def scale(language):
    return define(getattr(host_functions, f"{language}_scale"))


@pytest.fixture
def add_to(language):
    return define(getattr(host_functions, f"{language}_add_to"))


def test_importing_tilec_leaves_pytorch_alone():
    code = "import sys, tilec, tilec.cutile, tilec.tilelang, tilec.triton; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_writes_are_inferred(target, scale, add_to):
    x, total = torch.randn(5, 7, device=target.device), torch.ones(5, 7, device=target.device)
    assert written(scale.overload(x, 2.0)) == []
    assert written(add_to.overload(x, x)) == ["total"]
    add_to(scale(x, factor=2.0), total)
    torch.testing.assert_close(total, 1 + 2 * x)
    assert (x._version, total._version) == (0, 1)


def test_pytorchs_own_checks_pass(device, scale, add_to):
    x = torch.randn(5, 7, device=device)
    for op, arguments in (scale, (x, 2.0)), (add_to, (x, x.clone())):
        torch.library.opcheck(op.overload(*arguments), arguments)


def test_one_graph_serves_every_length(device, scale, add_to):
    def model(x, total):
        add_to(scale(x.sin(), 3.0), total)
        return total + 1

    counter = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")
    run = compiled(model, backend=counter, dynamic=True)
    for rows in (5, 9, 70):
        x, total = torch.randn(rows, 7, device=device), torch.ones(rows, 7, device=device)
        torch.testing.assert_close(run(x, total), 2 + 3 * x.sin())
        torch.testing.assert_close(total, 1 + 3 * x.sin())
    assert counter.frame_count == 1


def test_a_size_that_is_compiled_in_is_guarded():
    scale = define(host_functions.tilelang_scale)
    run = compiled(lambda x: torch.ones(scale(x, 2.0).shape), dynamic=True)
    for columns in (7, 9):
        scale(torch.ones(5, columns), 2.0)  # The kernel is then found, and not traced.
        assert run(torch.ones(5, columns)).shape == (5, columns)


def test_symbolic_sizes_may_be_constants_and_be_computed_with():
    @tilelang.jit(out_idx=-1)
    def pairs(columns):
        rows = T.dynamic("rows")

        @T.prim_func
        def sums(
            x: T.Tensor((rows, columns), T.float32),
            out: T.Tensor((T.ceildiv(rows, 2), columns), T.float32),
        ):
            with T.Kernel(T.ceildiv(rows, 2)) as i:
                for j in T.Parallel(columns):
                    out[i, j] = x[2 * i, j] + x[2 * i + 1, j]

        return sums

    @define
    def pair_sums(x: Tensor) -> Tensor:
        doubled, (rows, columns) = torch.empty_like(x), x.shape
        triton_kernel[(rows,)](x, doubled, 2.0, x.numel(), BLOCK=columns)
        return pairs(columns)(doubled)

    counter = CompileCounterWithBackend("aot_eager")
    run = compiled(lambda x: pair_sums(x) + 1, backend=counter, dynamic=True)
    for shape, graphs in ((6, 4), 1), ((10, 4), 1), ((10, 8), 2):
        x = torch.randn(shape)
        torch.testing.assert_close(run(x), 2 * (x[::2] + x[1::2]) + 1)
        assert counter.frame_count == graphs


def test_in_an_autograd_function(device, scale, add_to):
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return scale(x, 3.0)

        @staticmethod
        def backward(context, gradient):
            total = scale(gradient, 2.0)
            add_to(gradient.contiguous(), total)
            return total

    def loss(x):
        return Triple.apply(x).square().sum()

    x = torch.randn(5, 7, device=device, requires_grad=True)
    for run in compiled(loss, device), loss:
        torch.testing.assert_close(torch.autograd.grad(run(x), x)[0], 18 * x)


def test_a_registered_gradient(device, scale):
    def save(ctx, inputs, output):
        ctx.factor = inputs[1]

    scale.register_autograd(lambda ctx, dy: (scale(dy, ctx.factor), None), setup_context=save)
    x = torch.randn(5, 7, device=device, requires_grad=True)
    for run in compiled(scale, device), scale:
        torch.testing.assert_close(torch.autograd.grad(run(x, 3.0), x, x)[0], 3 * x)


def test_export_records_the_op(scale, add_to):
    class Model(torch.nn.Module):
        def forward(self, x):
            total = x.clone()
            add_to(scale(x, 2.0), total)
            return total

    x = torch.randn(5, 7)
    program = torch.export.export(Model(), (x,))
    targets = [node.target for node in program.graph.nodes if node.op == "call_function"]
    assert targets == [torch.ops.aten.clone.default, scale.overload(x, 2.0), add_to.overload(x, x)]
    torch.testing.assert_close(program.module()(x), 3 * x)


def test_a_kernel_compiled_from_mlir():
    add = tilec.compile(Path(__file__).parents[2] / "examples/vector_add.mlir")

    @define
    def add_into(a: Tensor, b: Tensor, c: Tensor) -> None:
        add(a, b, c)

    a, c = torch.ones(9).half(), torch.zeros(9).half()
    compiled(add_into)(a, a, c)
    assert written(add_into.overload(a, a, c)) == ["c"] and (c == 2).all()


def test_writes_through_views_lists_pytorch_and_other_ops(add_to):
    @define
    def step(x: Tensor, totals: list[Tensor], count: Tensor, spare: Tensor | None = None) -> None:
        add_to(x, totals[1][2:])
        count.add_(1)
        if spare is not None:
            torch.neg(x, out=spare)

    x, totals, count = torch.ones(4), [torch.zeros(6), torch.zeros(6)], torch.zeros(())
    assert written(step.overload(x, totals, count)) == ["totals", "count"]
    assert written(step.overload(x, totals, count, x)) == ["totals", "count", "spare"]
    compiled(step)(x, totals, count)
    assert (totals[1].tolist(), count) == ([0, 0, 1, 1, 1, 1], 1)


def test_each_flag_has_its_own_writes():
    @define
    def double(x: Tensor, in_place: bool) -> Tensor:
        out = torch.zeros_like(x)
        triton_kernel[(1,)](x, x if in_place else out, 2.0, len(x), 32)
        return out

    x = torch.ones(4)
    assert [written(double.overload(x, flag)) for flag in (False, True)] == [[], ["x"]]


def test_a_write_that_the_schema_hides_is_refused_before_the_launch():
    def double(x: Tensor, style: int) -> Tensor:
        out = torch.zeros_like(x)
        triton_kernel[(1,)](x, x if style else out, 2.0, len(x), 32)
        return out

    x, inferred = torch.ones(4), define(double)
    inferred(x, 0)
    for op in inferred, define(double, mutates_args=()):
        with pytest.raises(
            tilec.ArgumentError, match=r"writes `x`.*mutates_args=\['x'\]"
        ) as raised:
            op(x, 1)
        assert raised.value.location.file == __file__
        with pytest.raises(RuntimeError, match="writes `x`"):
            compiled(lambda x, op=op: op(x, 1))(x)
    assert (x == 1).all()
    compiled(define(double, mutates_args=["x"]))(x, 1)
    assert (x == 2).all()


def test_a_function_that_reads_values_on_the_host():
    def head(x: Tensor, count: Tensor) -> Tensor:
        out = x.new_empty(int(count))
        triton_kernel[(1,)](x, out, 1.0, len(out), 32)
        return out

    x, count = torch.arange(8.0), torch.tensor(3)
    with pytest.raises(tilec.ArgumentError, match=r"values on the host.*`mutates_args`"):
        define(head)(x, count)
    op = define(head, mutates_args=())
    op.register_fake(lambda x, count: x.new_empty(torch.library.get_ctx().new_dynamic_size()))
    assert compiled(op)(x, count).tolist() == [0, 1, 2]


@triton.jit
def double_the_first(addresses):
    first = tl.load(addresses).to(tl.pointer_type(tl.float32))
    tl.store(first, 2 * tl.load(first))


def test_a_function_that_hands_a_kernel_an_address():
    def double(x: Tensor) -> None:
        double_the_first[(1,)](torch.tensor([x[1:].data_ptr()]))

    x = torch.ones(2)
    with pytest.raises(tilec.ArgumentError, match=r"address of `x`.*`mutates_args`") as raised:
        define(double)(x)
    assert raised.value.location.file == __file__
    op = define(double, mutates_args=["x"])
    op.register_fake(lambda x: None)
    compiled(op)(x)
    assert x.tolist() == [1, 2]


def test_a_write_through_a_reinterpreted_tensor():
    def double(x: Tensor) -> None:
        floats = triton.reinterpret(x, tl.float32)
        triton_kernel[(1,)](floats, floats, 2.0, len(x), 32)

    x = torch.ones(4)
    compiled(define(double))(x.view(torch.int32))
    assert (x == 2).all()


def test_tuning_waits_for_real_tensors(device, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path))
    configs = [triton.Config({"BLOCK": size}) for size in (1 << 21, 32, 64)]
    in_triton = triton.autotune(configs, key=["n"])(triton_kernel)

    @tilelang.autotune(configs=[{"tile": 32}, {"tile": 64}])
    @tilelang.jit
    def in_tilelang(x, tile=32):
        n = T.dynamic("n")
        x: T.Tensor((n,), T.float32)
        out = T.empty((n,), T.float32)
        with T.Kernel(T.ceildiv(n, tile)) as block:
            for i in T.Parallel(tile):
                out[block * tile + i] = x[block * tile + i] + 1
        return out

    @define
    def chain(x: Tensor) -> Tensor:
        n, y, z = len(x), torch.empty_like(x), torch.empty_like(x)
        in_triton[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, 2.0, n)
        kernel, arguments = host_functions.cutile_kernel, (y, z, 3.0, False)
        found = ct.tune.exhaustive_search([4, 8], None, lambda b: (b,), kernel, lambda _: arguments)
        ct.launch(None, (found.best.config,), kernel, arguments)
        return in_tilelang(z)

    x = torch.randn(100, device=device)
    chain.overload(x)
    assert "tuning" not in capsys.readouterr().err
    torch.testing.assert_close(compiled(chain, device, dynamic=True)(x), 6 * x + 1)
    assert capsys.readouterr().err.count("timed 2 of") == 3


def test_a_dry_run_leaves_other_threads_and_later_launches_alone():
    x, totals = torch.ones(4), torch.zeros(2, 4)
    thread = threading.Thread(target=host_functions.triton_add_to, args=(x, totals[0]))

    @define
    def fails(x: Tensor) -> None:
        thread.start()
        thread.join()
        raise KeyError

    with pytest.raises(KeyError):
        fails(x)
    host_functions.triton_add_to(x, totals[1])
    assert (totals == 1).all()


def test_a_kernels_error_keeps_its_place():
    with pytest.raises(ct.TileTypeError) as raised:
        define(host_functions.cutile_scale)(torch.ones(4, dtype=torch.int32), 2.0)
    assert raised.value.location.file == host_functions.__file__


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: custom_op(host_functions.triton_scale), "takes a name such as"),
        (lambda: custom_op("scale"), "takes a name such as"),
        (lambda: define(triton_kernel), "a Python function that launches kernels"),
        (lambda: define(lambda x: x), "must have a type annotation"),
        (lambda: define(host_functions.triton_add_to, mutates_args="total"), "a list of names"),
        (lambda: define(host_functions.triton_add_to, mutates_args=["sum"]), "sum"),
        (lambda: define(host_functions.triton_scale)(torch.ones(1)), "missing .* 'factor'"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(tilec.ArgumentError, match=message) as raised:
        mistake()
    assert raised.value.location.file == __file__


@pytest.mark.gpu
def test_in_a_cuda_graph(scale, add_to):
    x, total = torch.ones(5, 7, device="cuda"), torch.zeros(5, 7, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add_to(scale(x, 2.0), total)
    for value in (1, 10):
        x.fill_(value)
        graph.replay()
    assert (total == 22).all()


@pytest.mark.gpu
def test_in_inductors_cuda_graphs(scale, add_to):
    def model(x):
        total = x.cos()
        add_to(scale(x.sin(), 2.0), total)
        return total + 1

    run, skips = compiled(model, "cuda", mode="reduce-overhead"), torch._dynamo.utils.counters
    skips.clear()
    for _ in range(4):
        x = torch.randn(5, 7, device="cuda")
        torch.testing.assert_close(run(x), x.cos() + 2 * x.sin() + 1)
    assert not skips["inductor"]["cudagraph_skips"]


def test_under_the_alias(device, tmp_path):
    source = Path(host_functions.__file__).read_text().replace("tilec.cutile", "cuda.tile")
    (tmp_path / "model.py").write_text(f"""{source.replace("import tilec.", "import ")}
from tilec.torch import custom_op

names = ["tilelang", "triton", "cutile"]
scales = [custom_op(f"model::{{name}}", globals()[name + "_scale"]) for name in names]
add_to = custom_op("model::add_to", triton_add_to)

def model(x, total):
    for scale in scales:
        x = scale(x, 2.0)
    add_to(x, total)
    return total.cos()

x = torch.randn(5, 7, device="{device}")
options = {{"mode": "reduce-overhead"}} if x.is_cuda else {{"backend": "aot_eager"}}
run = torch.compile(model, fullgraph=True, **options)
for _ in range(3):
    total = torch.zeros_like(x)
    torch.testing.assert_close(run(x, total), (8 * x).cos())
    torch.testing.assert_close(total, 8 * x)
print(triton.__name__)
""")
    command = [sys.executable, "-m", "tilec", "run", tmp_path / "model.py"]
    environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor")}
    output = subprocess.check_output(command, env=environment, text=True, timeout=300)
    assert output.strip() == "tilec.triton"


@triton.jit
def add_four(x, y, out):
    at = tl.arange(0, 4)
    tl.store(out + at, tl.load(x + at) + tl.load(y + at))


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("mutates_args", [None, []])
def test_a_dry_run_leaves_alone_what_the_function_closes_over(target, compiles, mutates_args):
    steps = torch.zeros(8, device=target.device)

    def add_step(x: Tensor) -> Tensor:
        out = torch.empty_like(x)
        add_four[(1,)](x, steps.add_(1)[4:], out)
        return out

    op = define(add_step, mutates_args=mutates_args)
    call = compiled(lambda x: op(x), target.device) if compiles else op
    assert [call(torch.zeros(4, device=target.device))[0].item() for _ in range(2)] == [1, 2]
