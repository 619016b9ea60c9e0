"""Cross entropy in Triton, as a custom op with a gradient."""

import torch

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.torch import custom_op

BLOCK = 1024


@triton.jit
def forward_row(logits, labels, losses, log_sums, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    logits += row * classes
    peak, total = -1e30, 0.0  # Finite, so that subtracting it from -inf gives no NaN.
    for start in range(0, classes, BLOCK):
        at = start + tl.arange(0, BLOCK)
        part = tl.load(logits + at, at < classes, -float("inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(part))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(part - new_peak))
        peak = new_peak
    log_sum = peak + tl.log(total)
    label = tl.load(labels + row)
    chosen = tl.load(logits + label, (label >= 0) & (label < classes), float("nan"))
    tl.store(log_sums + row, log_sum)
    tl.store(losses + row, log_sum - chosen)


@triton.jit
def backward_part(logits, labels, log_sums, d_losses, d_logits, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    part = tl.load(logits + row * classes + at, at < classes).to(tl.float32)
    slope = tl.exp(part - tl.load(log_sums + row)) - (at == tl.load(labels + row))
    tl.store(d_logits + row * classes + at, slope * tl.load(d_losses + row), at < classes)


@custom_op("training::row_losses")
def row_losses(logits: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    rows, classes = logits.shape
    losses, log_sums = (logits.new_empty(rows, dtype=torch.float32) for _ in range(2))
    forward_row[(rows,)](logits.contiguous(), labels.contiguous(), losses, log_sums, classes, BLOCK)
    return losses, log_sums


@custom_op("training::row_losses_backward")
def row_losses_backward(
    logits: torch.Tensor, labels: torch.Tensor, log_sums: torch.Tensor, d_losses: torch.Tensor
) -> torch.Tensor:
    rows, classes = logits.shape
    d_logits = logits.new_empty(rows, classes)
    inputs = (each.contiguous() for each in (logits, labels, log_sums, d_losses))
    backward_part[(rows, triton.cdiv(classes, BLOCK))](*inputs, d_logits, classes, BLOCK)
    return d_logits


def save(ctx, inputs, output):
    ctx.mark_non_differentiable(output[1])
    ctx.save_for_backward(*inputs, output[1])


def backward(ctx, d_losses, _):
    return row_losses_backward(*ctx.saved_tensors, d_losses), None


row_losses.register_autograd(backward, setup_context=save)


def cross_entropy(logits, labels):
    """The mean over the rows of `logits`. A label that is no class gives NaN."""
    return row_losses(logits, labels)[0].mean()
