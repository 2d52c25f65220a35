"""The time of --methods irt, beside mirt's DIF() and as the data grow, and of --match-irt and --calibrate."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import difkit
from difkit.irt.generate import random_stream

from exams import Design, as_frame
from exams import exam as rating_scale
from timing import DIFKIT, Row, best_of, command, in_r, main, uniform_draws


def exam(n, items, **design):
    """Return a frame of n examinees a group, with two unfair items."""
    (chunk,) = Design(n, items, gap=0.5, unfair=2, **design).draw(random_stream(0)).responses.chunks()
    return as_frame(chunk.scores, chunk.groups[:, 0])


def analysis_time(data, budget=2.0, **options):
    return best_of(lambda: difkit.analyze(data, group="group", **options), budget)


def command_rows(n, items, folder, repeats):
    work = f"{n:,} a group x {items}"
    exam(n, items).write_csv(path := folder / "exam.csv")
    plain = [*DIFKIT, "analyze", path, "--group", "group"]
    floor, _ = command(*plain, repeats=repeats)
    for options in (["--methods", "irt"], ["--calibrate"]):
        seconds, peak = command(*plain, *options, repeats=repeats)
        target = "at most 8x" if options == ["--calibrate"] and n >= 500_000 else ""
        yield Row(f"`difkit analyze {' '.join(options)}`, {work}", seconds, "without it", floor, target, peak)


def beside_mirt(folder):
    data = exam(2000, 20, guessing=0)
    data.write_csv(path := folder / "mirt.csv")
    if not (peer := in_r("mirt_dif.R", "mirt", path)):
        return
    seconds, *chi2 = peer
    same = {"methods": ["irt"], "irt_model": "2pl", "irt_lrt": True, "irt_priors": "none", "purify": "none"}
    ours = difkit.analyze(data, group="group", **same).items["irt_lrt_joint_chi2"]
    np.testing.assert_allclose(ours, chi2, atol=0.05)
    beside = "mirt's DIF(), 2PL", seconds
    default = analysis_time(data, methods=["irt"])
    yield Row("`methods='irt'`, 2,000 a group x 20", default, *beside, "50x faster")
    yield Row("The same as mirt's, with every likelihood ratio", analysis_time(data, **same), *beside)


def beside_lordif():
    """lordif took 12 s on data of this shape, where NumPy drew 10^9 numbers in 3 s."""
    scores, group = rating_scale(766, 29, categories=5)
    as_lordif = {"match_irt": True, "alpha": 0.01, "purify": "iterative", "purify_on": "significance"}
    seconds = analysis_time(as_frame(scores, group), **as_lordif)
    work = "`match_irt=True` at lordif's settings, 766 x 29 of five categories"
    return Row(work, seconds, "lordif: 4 x 10^9 draws", 4 * uniform_draws(), "50x faster")


def growth(n):
    whole, tenth = (analysis_time(exam(size, 40), 0.1, methods=["irt"]) for size in (n, n // 10))
    work = f"`methods='irt'`, {n:,} a group x 40"
    return Row(work, whole, "a tenth of the examinees", tenth, "at most 10x")


def beside_the_default(examinees):
    data = exam(examinees // 2, 40)
    latent, default = analysis_time(data, 0.1, methods=["irt"]), analysis_time(data)
    return Row(
        f"`methods='irt'`, {examinees:,} x 40", latent, "the default analysis", default, "at most 150x"
    )


def rows(sizes: set[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        if "small" in sizes:
            yield from beside_mirt(Path(name))
            yield beside_lordif()
            yield from command_rows(2000, 20, Path(name), repeats=3)
        if "large" in sizes:
            yield beside_the_default(500_000)
        for n in (n for size, n in (("large", 50_000), ("huge", 500_000)) if size in sizes):
            yield growth(n)
            yield from command_rows(n, 40, Path(name), repeats=1)


if __name__ == "__main__":
    main(rows)
