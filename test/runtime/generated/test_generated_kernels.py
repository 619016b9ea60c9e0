"""The differential tester's quick run, and the cases that once failed."""

from pathlib import Path

import pytest
from differential.case import Case
from differential.choices import Choices
from differential.execution import check, list_setups
from differential.generator import generate

REGRESSIONS = sorted(Path(__file__).with_name("regressions").glob("*.mlir"))


def assert_agrees(case, target):
    for setup in list_setups(target.name):
        failure = check(case, setup)
        assert failure is None, f"{failure}\n{case.mlir}"


@pytest.mark.parametrize("seed", range(16))
def test_agrees_with_numpy(target, seed):
    assert_agrees(generate(Choices(seed)), target)


@pytest.mark.parametrize("path", REGRESSIONS, ids=lambda path: path.stem)
def test_regression(target, path):
    assert_agrees(Case.parse(path.read_text()), target)
