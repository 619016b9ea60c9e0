"""Ahead-of-time builds of kernels in any of the languages. `tilec.deploy` or C runs them."""

from tilec.aot.build import Build

__all__ = ["Build"]
