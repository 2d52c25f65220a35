"""How often the tests reject a fair item at .05: on ordered items, and in clustered, weighted samples.

Run: python benchmarks/check_survey.py [ordered|survey] (about 2 minutes for both). It fails if a test that
should keep its size leaves Bradley's (1978) liberal bounds, .025 to .075.
"""

import sys

import numpy as np
from scipy.linalg import hadamard

import difkit

from printing import print_row, print_table

ITEMS = 20
TESTS = {
    "T1": "lrt_joint",
    "T2": "lrt_uniform",
    "T3": "wald_uniform",
    "T5": "lrt_nonuniform",
    "T6": "wald_nonuniform",
    "Wald 2 df": "wald_joint",
    "MH": "mh",
    "MH z": "mh_z",
    "GMH": "gmh",
    "Steps": "steps",
    "Effect": "effect",
}
# (examinees a group, categories, ability gap in SD, share blank)
ORDERED = [
    (100, 5, 0, 0),
    (500, 3, 0, 0),
    (500, 5, 0, 0),
    (500, 7, 0, 0),
    (500, 5, 0, 0.05),
    (500, 5, 0.5, 0),
    (500, 5, 1, 0),
]
# (schools, how many of them are the focal group or 0 if all are mixed, categories, share blank, designs)
SURVEYS = [
    (126, 0, 2, 0, ("ignored", "weights", "cluster")),
    (60, 0, 2, 0.05, ("oversampled",)),
    (60, 0, 4, 0.05, ("oversampled",)),
    (126, 63, 2, 0, ("ignored", "weights", "cluster", "fay", "jk2")),
    (126, 63, 2, 0.05, ("cluster",)),
    (126, 63, 4, 0, ("ignored", "cluster", "fay")),
    (30, 15, 2, 0, ("cluster",)),
    (126, 10, 2, 0, ("cluster", "fay")),
    (126, 4, 2, 0, ("cluster", "fay")),
    (4, 0, 2, 0, ("weights",)),
]
PUPILS = 20


def answer(rng, ability, categories, blank, taught=0):
    """Return graded responses to new items. `taught` is added to each examinee's logit on each item."""
    slope, difficulty = rng.uniform(0.8, 2.0, ITEMS), rng.uniform(-1.2, 1.2, ITEMS)
    latent = slope * (ability[:, None] - difficulty) + taught + rng.logistic(size=(len(ability), ITEMS))
    scores = np.digitize(latent, np.linspace(-2, 2, categories - 1) if categories > 2 else [0])
    return np.where(rng.random(scores.shape) < blank, np.nan, scores)


def school_sample(rng, schools, focal_schools, categories, blank):
    """Return (scores, focal, each design's options). Schools differ in ability, and in which items they teach."""
    school = np.arange(schools).repeat(PUPILS)
    mixed = not focal_schools
    focal = rng.random(len(school)) < 0.5 if mixed else rng.permutation(schools)[school] < focal_schools
    ability = 0.5 * rng.normal(size=schools)[school] + 0.87 * rng.normal(size=len(school))
    scores = answer(rng, ability, categories, blank, rng.normal(0, 0.5, (schools, ITEMS))[school])
    weight = np.exp(rng.normal(0, 0.4, schools)[school] + rng.normal(0, 0.3, len(school)))
    zone, half = school // 2, school % 2
    signs = hadamard(64)[zone + 1] * (2 * half - 1)[:, None]
    designs = {
        "ignored": {},
        "weights": {"weights": weight},
        "oversampled": {"weights": weight / np.where(focal, 20, 1)},
        "cluster": {"weights": weight, "cluster": school},
    }
    paired = (zone[:, None] == np.arange(schools // 2)) * (2 * half - 1)[:, None]
    for method, factors in (("fay", 1 + 0.5 * signs), ("jk2", 1 + paired)):
        replicates = weight[:, None] * factors
        designs[method] = {"weights": weight, "replicate_weights": replicates, "replicate_method": method}
    return scores, focal, designs


def p_values(scores, focal, **options):
    items = difkit.analyze(scores, group=np.where(focal, "F", "R"), reference="R", **options).items
    return items[[f"{stem}_p" for stem in TESTS.values()]].to_numpy()


def heading(title, *columns):
    print_table([*columns, *TESTS, "No p"], title=title)


def report(labels, found):
    """Print a row of rejection rates, and return whether all are within the bounds."""
    p = np.concatenate(found)
    tested = (~np.isnan(p)).sum(0)
    rates = (p < 0.05).sum(0) / np.maximum(tested, 1)
    cells = [f"{rate:.3f}".lstrip("0") if n else "" for rate, n in zip(rates, tested, strict=True)]
    print_row([*labels, *cells, len(p) - tested[0]])
    return bool((np.abs(rates - 0.05)[tested > 0] <= 0.025).all())


def ordered(replications=200):
    heading(f"Ordered items, {replications} replications", "A group", "Categories", "Gap", "Blank")
    for number, (n, categories, gap, blank) in enumerate(ORDERED):
        rng, focal = np.random.default_rng([1, number]), np.arange(2 * n) >= n
        abilities = (rng.normal(size=2 * n) - gap * focal for _ in range(replications))
        tests = (answer(rng, ability, categories, blank) for ability in abilities)
        within = report((n, categories, gap, blank), [p_values(scores, focal) for scores in tests])
        # With a gap in ability the observed score is a noisy match, for every kind of item.
        yield within or gap > 0


def survey(replications=100):
    heading(f"Surveys, {replications} replications", "Schools", "Focal", "Categories", "Blank", "Design")
    for number, (schools, focal_schools, categories, blank, names) in enumerate(SURVEYS):
        rng, found = np.random.default_rng([2, number]), {name: [] for name in names}
        for _ in range(replications):
            scores, focal, designs = school_sample(rng, schools, focal_schools, categories, blank)
            for name in names:
                found[name].append(p_values(scores, focal, **designs[name]))
        for name in names:
            labels = schools, focal_schools or "mixed", categories, blank, name
            # The rows with few schools show where design-based tests stop being exact.
            yield report(labels, found[name]) or name in ("ignored", "weights") or 0 < focal_schools < 20


if __name__ == "__main__":
    parts = [part for part in (ordered, survey) if part.__name__ in sys.argv[1:] or not sys.argv[1:]]
    results = [within for part in parts for within in part()]
    sys.exit(not all(results))
