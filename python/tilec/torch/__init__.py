"""Kernels as operators of PyTorch. Unlike the rest of tilec, this imports PyTorch."""

from tilec.torch.ops import CustomOp, custom_op

__all__ = ["CustomOp", "custom_op"]
