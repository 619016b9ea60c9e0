"""Trains a transformer on tilec's kernels under DDP, beside the same model in plain PyTorch.

    torchrun --nproc-per-node 2 --master-addr 127.0.0.1 examples/training/train.py --device cpu

It fails if the two losses part ways.
"""

import argparse
import os
import sys

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from transformer import PYTORCH, TILEC, VOCABULARY, Transformer

import tilec

BATCH, LENGTH = 4, 41
TOLERANCE = 0.002
"""Of the loss. Each model rounds attention to bfloat16 in its own way."""


def batches(steps, device):
    """Rows that count in steps of 1 to 3, so the next token follows from the two before it."""
    random = torch.Generator().manual_seed(distributed.get_rank())
    for _ in range(steps):
        start = torch.randint(VOCABULARY, (BATCH, 1), generator=random)
        stride = torch.randint(1, 4, (BATCH, 1), generator=random)
        yield ((start + stride * torch.arange(LENGTH)) % VOCABULARY).to(device)


def train(operations, steps, device):
    """Each step's loss, averaged over the ranks."""
    torch.manual_seed(0)
    model = DistributedDataParallel(Transformer(operations, LENGTH).to(device))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    losses = []
    for tokens in batches(steps, device):
        optimizer.zero_grad()
        loss = model(tokens)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return summed(torch.stack(losses)) / distributed.get_world_size()


def summed(tensor):
    distributed.all_reduce(tensor)
    return tensor


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default_device = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=default_device)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    if not distributed.is_torchelastic_launched():
        parser.error("start this with torchrun")

    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if options.device == "cuda" else "gloo")
    ours, plain = (train(each, options.steps, options.device) for each in (TILEC, PYTORCH))
    hits, misses = summed(torch.tensor(tilec.cache.lookups(), device=options.device)).tolist()
    if distributed.get_rank() == 0:
        print("step   tilec PyTorch")
        for step, losses in enumerate(zip(ours.tolist(), plain.tolist(), strict=True), 1):
            print("{:4} {:7.4f} {:7.4f}".format(step, *losses))
        print(f"The ranks made {misses} entries of the cache, and found {hits}.")
    distributed.destroy_process_group()
    if not torch.allclose(ours, plain, rtol=TOLERANCE, atol=0):
        sys.exit(f"the losses differ by more than {TOLERANCE:.1%}")


if __name__ == "__main__":
    main()
