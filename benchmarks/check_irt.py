"""Size and power of the latent-variable tests, under the default model and purification.

Run: python benchmarks/check_irt.py [size|power] (about 5 minutes). It fails if irt_uniform rejects more than .075
of fair items in any design, or finds an unfair item less often than T3 by more than .05.
"""

import sys
from dataclasses import dataclass

import numpy as np

from difkit.analysis.engine import run_methods
from difkit.data.responses import Chunk, Comparisons, Grouping, Responses
from difkit.irt.curves import ItemParameters
from difkit.irt.generate import draw_responses, random_stream
from difkit.settings.methods import MethodSettings


@dataclass(frozen=True)
class Design:
    """Items have ln a ~ N(-.1, .35) and b ~ N(0, 1), drawn afresh for each data set."""

    n: int
    items: int
    note: str = ""
    gap: float = 1.0
    guessing: float = 0.2
    categories: int = 2
    n_focal: int | None = None
    focal_sd: float = 1.0
    # The share of responses left blank at random, in the focal group; a third of that in the reference.
    blank: float = 0.0
    # Three booklets, each of which leaves out a third of the items.
    booklets: bool = False
    skewed: bool = False
    # The first so many items are harder for the focal group, by so much.
    unfair: int = 0
    harder: float = 0.6

    def __str__(self):
        return f"{self.n:,} x {self.items}" + f", {self.note}" * bool(self.note)

    def draw(self, rng):
        """Return one data set, as a comparison."""
        sizes = self.n, self.n_focal or self.n
        steps = np.linspace(-1, 1, self.categories - 1) if self.categories > 2 else 0
        a, b = np.exp(rng.normal(-0.1, 0.35, self.items)), rng.normal(size=(self.items, 1)) + steps
        shift = self.harder * (np.arange(self.items) < self.unfair)[:, None]
        groups = []
        for side, size in enumerate(sizes):
            # This gamma distribution has a skewness of -0.8 once it is reflected.
            z = (6.25 - rng.gamma(6.25, size=size)) / 2.5 if self.skewed else rng.normal(size=size)
            items = ItemParameters.of(a, b + side * shift, self.guessing)
            scores = draw_responses(items, z * self.focal_sd - self.gap if side else z, rng)
            if self.blank:
                scores[rng.random(scores.shape) < self.blank / (1 if side else 3)] = -1
            groups.append(scores)
        scores, form = np.vstack(groups), np.arange(sum(sizes)) % 3 if self.booklets else None
        if self.booklets:
            scores[form[:, None] == np.arange(self.items) % 3] = -1
        responses = Responses(
            items=tuple(f"Q{j + 1}" for j in range(self.items)),
            top=np.full(self.items, self.categories - 1),
            groupings=(Grouping("group", ("reference", "focal"), sizes, 0, (1,)),),
            n_examinees=len(scores),
            chunks=[Chunk(scores, np.repeat([0, 1], sizes)[:, None], form)].copy,
            has_blanks=bool(self.blank or self.booklets),
            forms=("a", "b", "c") if self.booklets else (),
        )
        return Comparisons(responses, np.array([[0, 1]]))


SIZE = [
    Design(200, 40),
    Design(200, 10),
    Design(500, 40),
    Design(1000, 20),
    Design(1000, 40),
    Design(5000, 20),
    Design(5000, 20, "no guessing", guessing=0),
    Design(2000, 30, "focal group of 100", n_focal=100),
    Design(1000, 20, "focal SD 1.4", focal_sd=1.4),
    Design(1000, 30, "blanks", blank=0.3),
    Design(1000, 30, "booklets", booklets=True),
    Design(500, 15, "5 categories", guessing=0, categories=5),
    Design(1000, 20, "skewed ability", skewed=True),
    Design(1000, 40, "4 other items unfair", unfair=4),
]
# Beyond what the model promises. These are reported, and cannot fail.
STRAINED = [
    Design(5000, 20, "skewed ability", skewed=True),
    Design(5000, 20, "2 other items unfair", unfair=2),
]
POWER = [Design(1000, 40, f"gap {gap:g}", gap=gap, unfair=1, harder=0.4) for gap in (1, 0)]
TESTS = ("wald_uniform", "irt_uniform", "irt_joint", "irt_wald")


def rates(design, replications, items):
    """Print and return each test's rejection rate at .05 among these items."""
    p = []
    for replication in range(replications):
        data = design.draw(random_stream(8, design.n, design.items, replication))
        final = run_methods(data, MethodSettings(), ["lr", "irt"], studied=items, verdict=False).final
        p.append([final[f"{test}_p"][0, items] for test in TESTS])
    p = np.hstack(p)
    rejected = (p < 0.05).sum(axis=1) / np.isfinite(p).sum(axis=1)
    cells = [design, *(f"{rate:.3f}" for rate in rejected), f"{p.shape[1]:,}", np.isnan(p[1]).sum()]
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    return rejected


HEADER = "| Design | T3 | irt_uniform | irt_joint | irt_wald | Items | Untested |\n" + "|---" * 7 + "|"


def size_holds():
    print(f"Fair items rejected\n\n{HEADER}")
    sizes = [rates(d, 4000 // d.items, np.arange(d.unfair, d.items))[1] for d in SIZE + STRAINED]
    return max(sizes[: len(SIZE)]) <= 0.075


def power_holds():
    print(f"An item harder by .4 found\n\n{HEADER}")
    powers = [rates(design, 400, np.array([0])) for design in POWER]
    return all(latent >= t3 - 0.05 for t3, latent, *_ in powers)


if __name__ == "__main__":
    checks = {"size": size_holds, "power": power_holds}
    held = [checks[name]() for name in sys.argv[1:] or checks]
    sys.exit(not all(held))
