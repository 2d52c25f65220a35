"""What writing a report adds to an analysis, on the command line and from Python."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import difkit

from timing import DIFKIT, Row, best_of, command, main

# (examinees, items)
SIZES = {"small": (2_000, 100), "large": (100_000, 100), "huge": (1_000_000, 100)}


def rows(sizes: set[str]) -> Iterator[Row]:
    for size, (examinees, items) in SIZES.items():
        if size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                yield from _rows(Path(folder), examinees, items, small=size == "small")
    if "large" in sizes:
        with tempfile.TemporaryDirectory() as folder:
            yield from _many_comparisons(Path(folder) / "report.html")


def _many_comparisons(out: Path) -> Iterator[Row]:
    """200 items in 25 comparisons. Every item is flagged somewhere, so all their cards are listed."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(26), 500)
    logit = (
        rng.normal(size=(len(group), 1))
        - rng.uniform(-1, 1, 200)
        - (group[:, None] == np.arange(200) % 25 + 1)
    )
    analyze = partial(difkit.analyze, (rng.logistic(size=logit.shape) < logit).astype(np.int8), group=group)
    seconds = best_of(partial(analyze().save, out), 1)
    shape = f"200 items x 25 comparisons, {out.stat().st_size / 1e6:.2f} MB"
    yield Row(f"`result.save` html, {shape}", seconds, "`difkit.analyze`", best_of(analyze, 1), "under 5 MB")
    if chromium := shutil.which("chromium"):
        from playwright.sync_api import sync_playwright

        (empty := out.with_name("empty.html")).write_text("<title>Empty</title>")
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=chromium).new_page()

            def show(path):
                page.goto(path.as_uri())
                page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

            opening, floor = (best_of(partial(show, path), 4) for path in (out, empty))
        yield Row("Chromium opens that page", opening, "an empty page", floor, "under 1 s")


def _rows(folder: Path, examinees: int, items: int, small: bool) -> Iterator[Row]:
    # Each flagged item has a card and a plot, so a fifth of the items get DIF, half in each direction.
    dif = [f"uniform,share=0.1,shift=0.7,favors={group}" for group in ("reference", "focal")]
    data = folder / "exam.csv"
    difkit.simulate(items=items, group_size=examinees // 2, dif=dif).responses.write_csv(data)
    result = difkit.analyze(data, group="group")
    shape = f"{examinees:,} x {items}, {result.items['severity'].is_in(['B', 'C']).sum()} flagged"
    analyze = [*DIFKIT, "analyze", data, "--group", "group"]
    plain, _ = command(*analyze)
    for kind in ("html", "xlsx", "docx", "png") if small else ("html", "docx"):
        out = folder / f"report.{kind}"
        seconds, peak = command(*analyze, "--out", out, repeats=3 if kind in ("html", "docx") else 1)
        work = f"`analyze --out` {kind}, {shape}, {out.stat().st_size / 1e6:.2f} MB"
        target = {"html": "at most 3x, under 3 MB", "docx": "at most 2.45x"}.get(kind, "")
        yield Row(work, seconds, "without `--out`", plain, target, peak)
    seconds = best_of(partial(result.save, folder / "report.html"), 1)
    analysis = best_of(partial(difkit.analyze, data, group="group"), 1)
    yield Row(f"`result.save` html, {shape}", seconds, "`difkit.analyze` on the file", analysis)


if __name__ == "__main__":
    main(rows)
