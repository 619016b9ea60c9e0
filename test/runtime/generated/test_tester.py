"""The differential tester's own machinery."""

import dataclasses
import re

from differential.__main__ import main
from differential.case import Case, View
from differential.choices import Choices, Tree
from differential.execution import Setup, check
from differential.generator import generate
from differential.worker import Worker

CPU = Setup("cpu")


def make_case(body, twin="a[0] = 5"):
    mlir = f"""tile.kernel @k(%a: !tile.ptr<i32>) {{
      %one = arith.constant 1 : index
      %five = arith.constant 5 : i32
      tile.grid (%x) in (%one) {{ {body} }}
    }}"""
    return Case(mlir, twin, (View("a", "i32", "a", [1], [1], 0, is_pointer=True),))


def store_at(offset):
    return f"""%offset = arith.constant {offset} : index
      %p = tile.offset %a, %offset : !tile.ptr<i32>, index
      tile.store %five, %p : i32 -> !tile.ptr<i32>"""


def test_a_case_follows_from_its_choices_and_survives_saving():
    for seed in range(20):
        choices = Choices(seed)
        case = generate(choices)
        assert generate(Choices(choices.made)) == case == Case.parse(str(case))
    assert "store" not in generate(Choices(Tree())).mlir


def test_sees_a_store_outside_an_array():
    assert check(make_case(store_at(0)), CPU) is None
    assert "at 1: 5, not" in check(make_case(store_at(1), twin=""), CPU).details


def test_a_crash_or_a_hang_is_one_failure():
    spin = """scf.while : () -> () {
      %seen = tile.atomic load relaxed device %a : !tile.ptr<i32> -> i32
      %large = arith.constant 1000 : i32
      %waits = arith.cmpi ne, %seen, %large : i32
      scf.condition(%waits)
    } do { scf.yield }"""
    with Worker(timeout=60) as worker:
        assert worker.check(make_case(store_at(2**60)), CPU)[0].summary == "the process died"
        worker.timeout = 1
        assert worker.check(make_case(spin), CPU)[0].summary == "timed out"
        worker.timeout = 60
        assert worker.check(make_case(store_at(0)), CPU)[0] is None


def test_saves_and_shrinks_a_failure(tmp_path, monkeypatch, capsys):
    def generate_with_forward_scans(choices):
        case = generate(choices)
        return dataclasses.replace(case, mlir=case.mlir.replace(" reverse", ""))

    for module in ("campaign", "shrinking"):
        monkeypatch.setattr(f"differential.{module}.generate", generate_with_forward_scans)

    def shows_fault(seed):
        is_candidate = "reverse" in (case := generate(Choices(seed))).mlir
        is_candidate &= 70 < case.mlir.count("\n") < 120
        return is_candidate and check(generate_with_forward_scans(Choices(seed)), CPU)

    seed = next(filter(shows_fault, range(1000)))
    assert main([f"--seed={seed}", "--count=1", "--target=cpu", f"--failures={tmp_path}"]) == 1
    assert "0 of 1 kernels agree" in capsys.readouterr().out
    shrunk = tmp_path / f"{seed}-shrunk.mlir"
    assert Case.parse(shrunk.read_text()).mlir.count("\n") < 45
    assert main([str(shrunk), "--target=cpu"]) == 1
    assert "wrong results" in capsys.readouterr().out


def test_fails_for_want_of_hits(tmp_path, capsys):
    options = ["--count=1", "--jobs=1", "--target=sim:sm_90a", f"--failures={tmp_path}"]
    assert main([*options, "--min-hits=1"]) == 1
    report = capsys.readouterr().out
    assert "1 of 1 kernels agree" in report
    fast_paths = report.partition("Fast paths")[2]
    assert re.search(r" 0  [a-z ]+  \(too few\)\n", fast_paths)
    assert re.search(r" 1  [a-z ]+\n", fast_paths)
