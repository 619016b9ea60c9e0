"""Configures lit.

RUN lines may call tile-opt, tile-translate, tile-run and LLVM's own tools (FileCheck, not, count,
split-file, mlir-opt). `%examples` is the examples folder. A test that calls ptxas says
`REQUIRES: ptxas`, or wraps the command in `%if ptxas %{ ... %}`.
"""

import os
import sys

import lit.formats

config.name = "tile"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".test"]
config.excludes = ["Inputs", "fuzz", "project", "runtime", "unit"]
config.test_source_root = os.path.join(config.tile_source_dir, "test")
config.test_exec_root = os.path.join(config.tile_binary_dir, "test")

config.substitutions.append(("%examples", os.path.join(config.tile_source_dir, "examples")))
config.substitutions.append(("%libtile", os.path.join(config.tile_binary_dir, "lib", "libTile.so")))
library_dir = os.path.join(config.tile_binary_dir, "lib")
config.substitutions.append(("%libdeploy", os.path.join(library_dir, "libTileDeploy.so")))
plugin = os.path.join(config.tile_binary_dir, "lib", "libTilePlugin.so")
config.substitutions.append(("%plugin", plugin))
# mlir-opt has no runtime for the sanitizers.
if os.path.isfile(plugin) and not config.sanitize:
    config.available_features.add("plugin")
config.substitutions.append(("%mock_cuda", os.path.join(config.test_exec_root, "mock")))
config.substitutions.append(("%python", sys.executable))

# No test reads or writes the user's cache. Those that are about the cache name a folder.
config.environment["TILEC_CACHE_SIZE"] = "0"

if config.sanitize:
    config.available_features.add("sanitizers")

path = [os.path.join(config.tile_binary_dir, "bin"), config.llvm_tools_dir]
path.append(config.environment["PATH"])
if os.path.isfile(config.ptxas):
    config.available_features.add("ptxas")
    path.append(os.path.dirname(config.ptxas))
config.environment["PATH"] = os.pathsep.join(path)
