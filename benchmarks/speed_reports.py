"""What writing a report adds to an analysis, on the command line and from Python."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import difkit

from timing import DIFKIT, Row, best_of, command, main

# (examinees, items)
SIZES = {"small": (2_000, 100), "large": (100_000, 100), "huge": (1_000_000, 100)}


def rows(sizes: set[str]) -> Iterator[Row]:
    for size, (examinees, items) in SIZES.items():
        if size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                yield from _rows(Path(folder), examinees, items, small=size == "small")


def _rows(folder: Path, examinees: int, items: int, small: bool) -> Iterator[Row]:
    # Each flagged item has a card and a plot, so a fifth of the items get DIF, half in each direction.
    dif = [f"uniform,share=0.1,shift=0.7,favors={group}" for group in ("reference", "focal")]
    data = folder / "exam.csv"
    difkit.simulate(items=items, group_size=examinees // 2, dif=dif).responses.write_csv(data)
    result = difkit.analyze(data, group="group")
    shape = f"{examinees:,} x {items}, {result.items['severity'].is_in(['B', 'C']).sum()} flagged"
    analyze = [*DIFKIT, "analyze", data, "--group", "group"]
    plain, _ = command(*analyze)
    for kind in ("html", "xlsx", "docx", "png") if small else ("html",):
        out = folder / f"report.{kind}"
        seconds, peak = command(*analyze, "--out", out, repeats=3 if kind == "html" else 1)
        work = f"`analyze --out` {kind}, {shape}, {out.stat().st_size / 1e6:.2f} MB"
        target = "at most 3x, under 3 MB" if kind == "html" else ""
        yield Row(work, seconds, "without `--out`", plain, target, peak)
    seconds = best_of(partial(result.save, folder / "report.html"), 1)
    analysis = best_of(partial(difkit.analyze, data, group="group"), 1)
    yield Row(f"`result.save` html, {shape}", seconds, "`difkit.analyze` on the file", analysis)


if __name__ == "__main__":
    main(rows)
