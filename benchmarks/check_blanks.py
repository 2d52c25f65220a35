"""How often T2 and Mantel-Haenszel reject a fair item when the focal group leaves more blanks.

Run: python benchmarks/check_blanks.py (about a minute). It fails if the default rule rejects over .08 at .05.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from printing import print_row, print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from references.blank_patterns import PATTERNS, p_values

REPLICATIONS = 100
MOST = 0.08


def main():
    title = f"1,000 a group, 30 fair items, {REPLICATIONS} replications; rate (Monte Carlo SE)"
    print_table(["Pattern", "Guessing", "--missing", "T2", "Mantel-Haenszel", "Not judged"], title=title)
    worst = 0
    for pattern, guessing, rule in product(PATTERNS, (0.0, 0.2), ("match", "wrong", "drop")):
        p = p_values(pattern, REPLICATIONS, guessing=guessing, missing=rule)
        judged = ~np.isnan(p).any(0)
        rates = (p < 0.05).mean(-1)[:, judged.all(-1)]
        cells = [
            f"{r.mean():.3f} ({r.std(ddof=1) / len(r) ** 0.5:.3f})" if len(r) > 1 else "-" for r in rates
        ]
        print_row([pattern.__name__.replace("_", " "), guessing, rule, *cells, f"{1 - judged.mean():.2f}"])
        if rule == "match":
            worst = max(worst, *rates.mean(1))
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
