"""Runs the training example under torchrun, and checks its loss kernel against PyTorch."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from cross_entropy import cross_entropy


def test_cross_entropy(target):
    torch.manual_seed(0)
    logits = (30 * torch.randn(5, 2100, device=target.device)).requires_grad_()
    labels = torch.tensor([0, 7, 1024, 2099, 7], device=target.device)
    got, expected = (f(logits, labels) for f in (cross_entropy, torch.nn.functional.cross_entropy))
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (got, expected)))
    assert cross_entropy(logits, labels + 1).isnan()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize(
    ("device", "ranks"), [("cpu", 2), pytest.param("cuda", 1, marks=pytest.mark.gpu)]
)
def test_the_loss_follows_pytorchs_and_nothing_is_compiled_twice(device, ranks, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    settings = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "TILEC_TARGET": "cpu"}
    output = subprocess.check_output(
        [*torchrun, Path(__file__).with_name("train.py"), f"--device={device}", "--steps=10"],
        env={**os.environ, **settings, "TILEC_CACHE_DIR": str(tmp_path)},
        text=True,
        timeout=300,
    )
    losses = [float(loss) for loss in re.findall(r"^ +\d+ +(\S+) +\S+$", output, re.MULTILINE)]
    assert len(losses) == 10 and losses[-1] < 0.6 * losses[0]
    assert f"made {len([*tmp_path.glob('*.entry')])} entries" in output
