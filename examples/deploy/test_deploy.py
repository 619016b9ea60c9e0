import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
ROOT = FOLDER.parents[1]


def test_kernels_of_each_language_run_where_there_is_no_compiler(tmp_path):
    subprocess.run([sys.executable, FOLDER / "build_kernels.py", tmp_path], check=True)
    without = shutil.ignore_patterns("_native*", "__pycache__")
    shutil.copytree(ROOT / "python", tmp_path / "python", ignore=without)
    shutil.copy(ROOT / "build/lib/libTileDeploy.so", tmp_path / "python/tilec")
    code = f"""
import runpy
runpy.run_path({str(FOLDER / "run_kernels.py")!r})
print(open("/proc/self/maps").read())
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path],
        cwd=tmp_path / "python",
        env={**os.environ, "PATH": "", "TILEC_CACHE_DIR": str(tmp_path / "cache")},
        text=True,
    )
    assert "matches NumPy's, from scale add exp" in printed
    assert f"{tmp_path}/python/tilec/libTileDeploy.so" in printed
    assert "libTile.so" not in printed and "libcuda" not in printed
    assert not (tmp_path / "cache").exists()
