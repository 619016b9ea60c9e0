"""Runs what build_kernels.py built, with no compiler: `python run_kernels.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np

from tilec import deploy

kernels = deploy.load(Path(sys.argv[1], "libkernels.so"))

x = np.linspace(-1, 1, 5001, dtype=np.float32)
y, out = np.empty_like(x), np.empty_like(x)
kernels["scale"](x, y, 0.25, len(x))
kernels["add"](x, y, out)
kernels["exp"](out, out)
np.testing.assert_allclose(out, np.exp(1.25 * x), rtol=1e-6)
print("exp(x + x / 4) matches NumPy's, from", *kernels)
