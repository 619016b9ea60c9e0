"""Finds the syntax tree of a function, with the lines and columns that it has in its file."""

from __future__ import annotations

import ast
import linecache
import os
import sys
from types import CodeType, FrameType, FunctionType

from tilec.errors import Location, UnsupportedError

FunctionNode = ast.FunctionDef | ast.Lambda

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

# A factory defines its kernel anew at each call, from the same lines.
_parsed: dict[tuple[str, CodeType], tuple[list[str], FunctionNode]] = {}


def is_internal(frame: FrameType) -> bool:
    """Whether a frame is tilec's, or the wrapper that keeps `torch.compile` out of tilec."""
    is_wrapper = frame.f_globals.get("__name__") == "torch._dynamo.eval_frame"
    return is_wrapper or frame.f_code.co_filename.startswith(_PACKAGE)


def _only_passes_on(frame: FrameType) -> bool:
    """A cached property is called by `functools`, and a frozen module has no line to show."""
    is_frozen = frame.f_code.co_filename.startswith("<frozen ")
    return is_frozen or frame.f_globals.get("__name__") == "functools"


def caller_location() -> Location | None:
    """The innermost line on Python's stack that is not tilec's.

    It is `None` where the interpreter made the call, since that knows the place itself.
    """
    frame: FrameType | None = sys._getframe()
    while frame and (is_internal(frame) or _only_passes_on(frame)):
        if frame.f_globals["__name__"] == "tilec.capture.interpreter":
            return None
        frame = frame.f_back
    return None if frame is None else Location(frame.f_code.co_filename, frame.f_lineno)


def read_lines(function: FunctionType) -> list[str]:
    """The lines of the function's file, notebook cell or command; none if Python dropped them."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, function.__globals__)
    if not lines and hasattr(linecache, "_getlines_from_code"):  # The REPL, from Python 3.13 on.
        lines = linecache._getlines_from_code(code)
    if not lines and code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        command = sys.orig_argv[-len(sys.argv)]
        lines = [line + "\n" for line in command.split("\n")]
    return lines


def parse(code: CodeType, lines: list[str]) -> FunctionNode:
    """The definition that `code` was compiled from."""
    known_lines, node = _parsed.get((code.co_filename, code), (None, None))
    if node is not None and known_lines is lines:
        return node
    place = Location(code.co_filename, code.co_firstlineno)
    if not lines:
        raise UnsupportedError(
            f"tilec compiles `{code.co_name}` from its source, which Python did not keep; "
            "define it in a file or a notebook cell",
            place,
        )
    if code.co_name != "<lambda>":
        node = _find(code, _own_text(code, lines))
    node = node or _find(code, "".join(lines))
    if node is None:
        raise UnsupportedError(
            f"the source here does not hold a plain `def` or a single `lambda` for "
            f"`{code.co_name}`; has the file changed since it was imported?",
            place,
        )
    _parsed[code.co_filename, code] = lines, node
    return node


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t\f"))


def _own_text(code: CodeType, lines: list[str]) -> str:
    """The function's lines alone, since parsing a long file takes longer than tracing.

    Nothing is dedented, so columns and multi-line strings stay as they are. If a string or a
    bracket runs past the guessed end, the text does not parse.
    """
    first = code.co_firstlineno - 1
    if first >= len(lines):
        return ""
    indent = _indent(lines[first])
    end = max((line for _, _, line in code.co_lines() if line), default=first + 1)
    while end < len(lines) and (
        _indent(lines[end]) > indent or lines[end].strip()[:1] in ("", "#")
    ):
        end += 1
    padding = "\n" * (first - 1) + "if True:\n" if indent else "\n" * first
    return padding + "".join(lines[first:end])


def _find(code: CodeType, text: str) -> FunctionNode | None:
    try:
        tree = ast.parse(text.removeprefix("\ufeff"), code.co_filename)
    except (SyntaxError, ValueError):
        return None
    lambdas = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and _matches(node, code):
            return node
        if isinstance(node, ast.Lambda) and _matches(node, code):
            lambdas.append(node)
    if len(lambdas) > 1 and hasattr(code, "co_positions"):
        starts = {(line, column) for line, _, column, _ in code.co_positions()}
        lambdas = [node for node in lambdas if (node.body.lineno, node.body.col_offset) in starts]
    return lambdas[0] if len(lambdas) == 1 else None


def _matches(node: FunctionNode, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        name, line = "<lambda>", node.lineno
    else:
        name = node.name
        line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    count = len(node.args.posonlyargs) + len(node.args.args)
    return (name, line, count) == (code.co_name, code.co_firstlineno, code.co_argcount)
