"""Makes the languages' own package names import tilec's.

This stands outside the package because it runs as Python starts, and must not load the compiler
into a process that never imports a language.

`torch.compile` needs the real Triton's internals. So where that is installed, it keeps its names
in `sys.modules`, and each import is answered by who asks.
"""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

ALIASES = {"tilelang": "tilec.tilelang", "cuda.tile": "tilec.cutile", "triton": "tilec.triton"}
"""Each name covers its submodules too."""

# pytest's `importorskip` takes its result from `sys.modules`, and fails if it is not there.
_KEEP_TRITON = ("torch", "triton", "_pytest")


def alias() -> None:
    """Makes `tilelang`, `cuda.tile` and `triton` name tilec's, in child processes too."""
    install()
    os.environ["TILEC_ALIAS"] = "1"
    # An installed tilec has a .pth file that reads the variable. One that was found through
    # PYTHONPATH or sys.path reaches its children through a `sitecustomize`.
    hook = os.path.join(os.path.dirname(os.path.abspath(__file__)), "tilec", "_startup")
    path = os.environ.get("PYTHONPATH")
    if not _installed_at_startup and hook not in (path or "").split(os.pathsep):
        os.environ["PYTHONPATH"] = hook + os.pathsep + path if path else hook


def install() -> None:
    """Aliases the names in this process alone."""
    if _finder in sys.meta_path:
        return
    for name in ALIASES:
        if name in sys.modules and name != "triton":  # PyTorch may have imported that.
            raise ImportError(f"{name} is already imported, so call tilec.alias() before that")
    sys.meta_path.insert(0, _finder)
    # Whether Triton is installed shows only later, when `sys.path` is complete.
    redirector = _TritonRedirector()
    builtins.__import__ = redirector.import_statement
    importlib.import_module = redirector.import_module
    importlib.util.find_spec = redirector.find_spec


def install_at_startup() -> None:
    global _installed_at_startup
    install()
    _installed_at_startup = True


class _AliasFinder:
    """Gives the very module that tilec has, so that each class exists once."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "cuda":  # NVIDIA's packages share this namespace, if any is installed.
            return _find_installed(name) or ModuleSpec(name, None, is_package=True)
        if _is_triton(name) and _has_real_triton():
            return None
        for public, real in (ALIASES | _bundled_tvm(name)).items():
            if name == public or name.startswith(public + "."):
                spec = importlib.util.find_spec(real + name.removeprefix(public))
                if spec is None:
                    return None
                is_package = spec.submodule_search_locations is not None
                return ModuleSpec(
                    name,
                    self,  # type: ignore[arg-type]
                    origin=spec.origin,
                    loader_state=spec.name,
                    is_package=is_package,
                )
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import system returns what it finds in sys.modules afterwards, with its spec intact.
        assert module.__spec__ is not None
        public, real = module.__name__, module.__spec__.loader_state
        sys.modules[public] = importlib.import_module(real)
        # Importing one of these anew would set it on its parent, over an object of the same name.
        for name, loaded in list(sys.modules.items()):
            if name.startswith(real + "."):
                sys.modules.setdefault(public + name.removeprefix(real), loaded)


class _TritonRedirector:
    """Gives tilec's Triton to the user's code. A finder is not asked once a module is loaded."""

    def __init__(self) -> None:
        self._import_statement = builtins.__import__
        self._import_module = importlib.import_module
        self._find_spec = importlib.util.find_spec

    def import_statement(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # C code, which passes an empty list, and a bare `__import__(name)` go on to `sys.modules`.
        is_statement = globals is not None and fromlist != []
        if level == 0 and _is_triton(name) and is_statement and _is_redirected(globals or {}):
            module = self._import_statement(f"tilec.{name}", globals, locals, fromlist, 0)
            return module if fromlist else sys.modules[ALIASES["triton"]]
        return self._import_statement(name, globals, locals, fromlist, level)

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self._import_module(_redirect(name, package), package)

    def find_spec(self, name: str, package: str | None = None) -> ModuleSpec | None:
        """A module that a probe finds must be one that its caller can then import."""
        return self._find_spec(_redirect(name, package), package)


def _bundled_tvm(name: str) -> dict[str, str]:
    """Importing TileLang makes its own TVM importable. An installed TVM keeps the name."""
    if name.partition(".")[0] != "tvm" or "tilelang" not in sys.modules or _find_installed("tvm"):
        return {}
    return {"tvm": "tilec.tilelang.tvm"}


def _redirect(name: str, package: str | None) -> str:
    whole = importlib.util.resolve_name(name, package) if package else name
    return f"tilec.{whole}" if _is_triton(whole) and _is_redirected({}) else name


def _is_triton(name: object) -> bool:
    return isinstance(name, str) and (name == "triton" or name.startswith("triton."))


def _is_redirected(variables: Mapping[str, object]) -> bool:
    """Whether the module with these globals gets tilec's in place of an installed Triton."""
    if not _has_real_triton():
        return False
    # Code under `exec` may have no name, and then belongs to whoever runs it. So does the lookup
    # of an entry point.
    frame: FrameType | None = sys._getframe()
    while _package(variables) in ("", __name__, "importlib") and frame is not None:
        variables, frame = frame.f_globals, frame.f_back
    # Inductor loads the code that it generates under its own package, or runs it as a script.
    generated = os.environ.get("TORCHINDUCTOR_CACHE_DIR")
    if _package(variables) == "__main__" and generated:
        return not str(variables.get("__file__")).startswith(os.path.join(generated, ""))
    return _package(variables) not in _KEEP_TRITON


def _package(variables: Mapping[str, object]) -> str:
    return str(variables.get("__name__", "")).partition(".")[0]


def _has_real_triton() -> bool:
    """The first answer stands, so that no process has a mix."""
    global _is_triton_installed
    if _is_triton_installed is None:
        spec = _find_installed("triton")
        # A mere folder of that name, such as one of examples, has no origin.
        _is_triton_installed = spec is not None and spec.origin is not None
    return _is_triton_installed


def _find_installed(name: str) -> ModuleSpec | None:
    finders = (f for f in sys.meta_path if f is not _finder and hasattr(f, "find_spec"))
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


_finder = _AliasFinder()
_installed_at_startup = False
_is_triton_installed: bool | None = None
