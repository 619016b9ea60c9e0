"""The names that cuTile has and tilec lacks. They import, and using one is a located error."""

from tilec.capture.missing import words

PACKAGE_NAMES = words(
    """
    mma_scaled pack_to_bytes unpack_from_bytes ListAnnotation
    grid_dependency_control_launch_dependents grid_dependency_control_wait
    """
)

ARRAY_METHODS = words("get_raw_memory slice")

MODULES = words("compilation jax tune")
"""Under `cuda.tile`. Any public name imports from the first two."""
