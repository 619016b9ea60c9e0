"""`triton.testing.perf_report`: runs a function over sizes and contenders, for a table and a plot.

Only a plot needs Matplotlib, and only `return_df` needs pandas.
"""

from __future__ import annotations

import csv
import dataclasses
import importlib
import importlib.util
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tilec.errors import at_caller


@dataclasses.dataclass
class Benchmark:
    x_names: Sequence[str]
    x_vals: Sequence[Any]
    """Each has a value for each name, or is one value for them all."""
    line_arg: str
    line_vals: Sequence[Any]
    line_names: Sequence[str]
    plot_name: str
    args: Mapping[str, Any]
    xlabel: str = ""
    ylabel: str = ""
    x_log: bool = False
    y_log: bool = False
    styles: Sequence[tuple[str, str]] | None = None


class _Row(NamedTuple):
    point: Sequence[Any]
    results: list[tuple[Any, Any, Any]]
    """For each line, the value and the two ends of its band, which may be None."""


class Mark:
    def __init__(self, fn: Callable[..., Any], benchmarks: Benchmark | Sequence[Benchmark]) -> None:
        self.fn = fn
        self.benchmarks = benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str = "",
        return_df: bool = False,
        *,
        diff_col: bool = False,
        save_precision: int = 6,
        **kwargs: Any,
    ) -> Any:
        frames = []
        given = self.benchmarks
        for benchmark in [given] if isinstance(given, Benchmark) else given:
            rows = [self._measure(benchmark, point, kwargs) for point in benchmark.x_vals]
            table = _tabulate(benchmark, rows, diff_col)
            if print_data:
                print(f"{benchmark.plot_name}:", *_align(_as_text(table, 6)), sep="\n")
            if save_path:
                Path(save_path).mkdir(parents=True, exist_ok=True)
                with Path(save_path, f"{benchmark.plot_name}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows(_as_text(table, save_precision))
            if benchmark.plot_name and (show_plots or save_path):
                _plot(benchmark, rows, show_plots, save_path)
            if return_df:
                pandas = importlib.import_module("pandas")
                frames.append(pandas.DataFrame(table[1:], columns=table[0]))
        if not return_df:
            return None
        return frames[0] if isinstance(given, Benchmark) else frames

    def _measure(self, benchmark: Benchmark, point: Any, extra: Mapping[str, Any]) -> _Row:
        names = benchmark.x_names
        point = point if isinstance(point, (list, tuple)) else [point] * len(names)
        if len(point) != len(names):
            raise at_caller(f"{point} does not have a value for each of {names}")
        keywords = {**dict(zip(names, point, strict=True)), **benchmark.args, **extra}
        found = [self.fn(**keywords, **{benchmark.line_arg: line}) for line in benchmark.line_vals]
        return _Row(point, [(*y,) if isinstance(y, Sequence) else (y, None, None) for y in found])


def _tabulate(benchmark: Benchmark, rows: Sequence[_Row], diff_col: bool) -> list[list[Any]]:
    """The first row holds the titles."""
    unit = f" ({benchmark.ylabel})" if benchmark.ylabel else ""
    titles = [*benchmark.x_names, *(name + unit for name in benchmark.line_names)]
    body = [[*row.point, *(result[0] for result in row.results)] for row in rows]
    if diff_col and len(benchmark.line_vals) == 2:
        return [[*titles, "Diff"], *([*cells, cells[-1] - cells[-2]] for cells in body)]
    return [titles, *body]


def _as_text(table: list[list[Any]], digits: int) -> list[list[str]]:
    return [[f"{x:.{digits}f}" if isinstance(x, float) else str(x) for x in row] for row in table]


def _align(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in table]


def _plot(benchmark: Benchmark, rows: Sequence[_Row], show: bool, folder: str) -> None:
    if importlib.util.find_spec("matplotlib") is None:
        warnings.warn("Matplotlib is not installed, so there is no plot", stacklevel=3)
        return
    pyplot = importlib.import_module("matplotlib.pyplot")
    figure, axes = pyplot.subplots()
    xs = [row.point[0] for row in rows]
    for line, name in enumerate(benchmark.line_names):
        values, lows, highs = zip(*(row.results[line] for row in rows), strict=True)
        color, style = benchmark.styles[line] if benchmark.styles else (None, None)
        (drawn,) = axes.plot(xs, values, label=name, color=color, linestyle=style)
        if None not in (*lows, *highs):
            axes.fill_between(xs, lows, highs, alpha=0.2, color=drawn.get_color())
    axes.set(
        xlabel=benchmark.xlabel or benchmark.x_names[0],
        ylabel=benchmark.ylabel,
        xscale="log" if benchmark.x_log else "linear",
        yscale="log" if benchmark.y_log else "linear",
    )
    axes.legend()
    if folder:
        figure.savefig(Path(folder, f"{benchmark.plot_name}.png"))
    if show:
        pyplot.show()


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[..., Mark]:
    return lambda fn: Mark(fn, benchmarks)
