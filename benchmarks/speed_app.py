"""The app in Chromium: from a user's action until the new page is drawn. Every time is a median."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

from playwright.sync_api import sync_playwright

import difkit

from timing import DIFKIT, Row, main

# (examinees, items)
SIZES = {"small": (5_000, 100), "large": (1_000_000, 100)}
# Times each change of a control, by the browser's own clock.
STOPWATCH = """for (const action of ["change", "keydown"]) addEventListener(action, () => {
    const [started, old] = [performance.now(), document.getElementById("page")];
    window.taken = new Promise((resolve) => {
        const look = () => old.isConnected || document.querySelector("[data-progress]")
            ? requestAnimationFrame(look) : setTimeout(() => resolve((performance.now() - started) / 1000));
        look();
    });
}, true)"""


def rows(sizes: set[str]) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        print("The app is not timed: there is no chromium on the PATH.", file=sys.stderr)
        return
    with (
        subprocess.Popen([*DIFKIT, "app", "--no-browser"], stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as driver,
    ):
        try:
            link = re.search(r"http://\S+", server.stdout.readline())[0]
            page = driver.chromium.launch(executable_path=chromium).new_page()
            page.add_init_script(STOPWATCH)
            for size in (size for size in SIZES if size in sizes):
                yield from _rows(page, link, Path(folder, "exam.csv"), size)
        finally:
            server.terminate()


def _rows(page, link: str, file: Path, size: str) -> Iterator[Row]:
    (examinees, items), small = SIZES[size], size == "small"
    dif = [f"uniform,share=0.05,shift=0.7,favors={group}" for group in ("reference", "focal")]
    frame = difkit.simulate(items=items, group_size=examinees // 2, dif=dif).responses
    frame.write_csv(file)
    previews, reruns, rereadings = [], [], []
    for _ in range(5 if small else 1):
        page.goto(link)
        page.set_input_files("#open", file)
        previews.append(page.evaluate("taken"))
    page.click("[name=group][value=group]")
    page.evaluate("taken")
    page.click("#show")
    page.wait_for_selector(".lead", timeout=120_000)
    page.click(".fold:has(#set-alpha) > summary")
    for step in range(1, 8):
        page.fill("#set-alpha", f"0.04{step}")
        page.keyboard.press("Enter")
        reruns.append(page.evaluate("taken"))
        # With this alpha it is new too, so no earlier result is shown again.
        page.click("[name='set.reference']:not(:checked)")
        rereadings.append(page.evaluate("taken"))
    shape = f"{examinees:,} x {items}"
    inspection = median(repeat(partial(difkit.inspect, file), number=1, repeat=len(previews)))
    analysis = median(repeat(partial(difkit.analyze, frame, group="group"), number=1, repeat=len(reruns)))
    yield Row(
        f"App: preview, {shape}",
        median(previews),
        "`difkit.inspect` on the file",
        inspection,
        "0.5 s" * small,
    )
    target = "0.5 s" if small else "at most 2x"
    # Another reference is another way of reading the rows, which are then scored again.
    for change, times in (("another alpha", reruns), ("another reference", rereadings)):
        work = f"App: rerun with {change}, {shape}"
        yield Row(work, median(times), "`difkit.analyze` on a frame", analysis, target)


if __name__ == "__main__":
    main(rows)
