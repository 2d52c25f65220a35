"""The analysis of variance of detection rates, as in Rogers and Swaminathan (1993, Table 5)."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import fdtrc

from difkit.arrays import Bools, Floats, Ints
from difkit.errors import InputError

MOST_PARAMETERS = 1000
# The paper treats mixed DIF as one more type of non-uniform item.
FAMILIES = {"none": ["none"], "uniform": ["uniform"], "nonuniform": ["nonuniform", "mixed"]}
_SCHEMA = {
    **dict.fromkeys(["dif_type", "test", "stage", "term"], str),
    "df": int,
    **dict.fromkeys(["sum_squares", "f", "p", "share"], float),
}


def check_anova(keys: pl.DataFrame) -> None:
    """Raise InputError if the factors in `keys` have so many levels that the analysis would take minutes."""
    dfs = [column.n_unique() - 1 for column in keys]
    if (count := sum(dfs) + sum(one * other for one, other in combinations(dfs, 2))) > MOST_PARAMETERS:
        raise InputError(
            f"'anova' would fit {count:,} parameters, and at most {MOST_PARAMETERS:,} can be fitted. "
            "Use fewer levels, or leave 'anova' out."
        )


def anova_table(rates: pl.DataFrame) -> pl.DataFrame:
    """Return the main effects and two-way interactions of the factors on the share of items flagged.

    Each row of `rates` is one observation, so the residual holds the higher interactions and the Monte
    Carlo error.
    """
    factors = rates.columns[: rates.columns.index("test")]
    series = rates.select("test", "stage").unique(maintain_order=True).rows()
    rows = []
    for family, types in FAMILIES.items():
        part = rates.filter(pl.col("dif_type").is_in(types))
        if part.is_empty():
            continue
        flagged = (part["rate"].fill_null(0) * part["n"] / (part["n"] + part["failures"])).to_numpy()
        cells = part.select(factors).gather_every(len(series))
        if "item_type" in factors:
            cells = cells.with_columns(item_type=pl.concat_str("item_type", "dif_type")).drop("dif_type")
        codes = {column.name: column.rank("dense").fill_null(0).to_numpy() for column in cells}
        terms = list(analysis_of_variance(codes, flagged.reshape(-1, len(series))))
        for k, (test, stage) in enumerate(series):
            rows += [(family, test, stage, term, df, *values[:, k]) for term, df, values in terms]
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def analysis_of_variance(codes: Mapping[str, Ints], outcomes: Floats) -> Iterator[tuple[str, int, Floats]]:
    """Yield each term, its df, and its (sum of squares, F, p, share) for each column of `outcomes`.

    Sums of squares are of Type II, so the design need not be balanced: a term is added to the model of all
    the terms that do not contain it. The last term is the residual.
    """
    blocks = _indicators(codes)
    design = np.hstack([np.zeros((len(outcomes), 0)), *blocks.values()], dtype=float)
    design -= design.mean(axis=0)
    outcomes = outcomes - outcomes.mean(axis=0)
    gram, moments = design.T @ design, design.T @ outcomes
    owners = [term for term, block in blocks.items() for _ in block.T]

    def explained(terms: list[tuple[str, ...]]) -> tuple[Floats, int]:
        kept = np.flatnonzero([owner in terms for owner in owners])
        sizes, directions = np.linalg.eigh(gram[np.ix_(kept, kept)])
        real = sizes > 1e-9 * len(outcomes)
        return (1 / sizes[real]) @ (directions[:, real].T @ moments[kept]) ** 2, int(real.sum())

    total = (outcomes**2).sum(axis=0)
    whole, rank = explained(list(blocks))
    residual, residual_df = np.maximum(total - whole, 0), len(outcomes) - 1 - rank
    noise = np.where((residual > 1e-12) & (residual_df > 0), residual, np.nan) / max(residual_df, 1)
    total = np.where(total > 1e-12, total, np.nan)
    for term in blocks:
        others = [other for other in blocks if not set(term) <= set(other)]
        without, smaller = explained(others)
        within, larger = (whole, rank) if len(others) + 1 == len(blocks) else explained([*others, term])
        if df := larger - smaller:
            squares = np.maximum(within - without, 0)
            f = squares / df / noise
            yield " x ".join(term), df, np.array([squares, f, fdtrc(df, residual_df, f), squares / total])
    yield "residual", residual_df, np.array([residual, total * np.nan, total * np.nan, residual / total])


def _indicators(codes: Mapping[str, Ints]) -> dict[tuple[str, ...], Bools]:
    """Return the 0/1 columns of each factor that varies, and of each pair of them."""
    mains = {name: values[:, None] == np.unique(values)[1:] for name, values in codes.items()}
    mains = {name: block for name, block in mains.items() if block.size}
    blocks: dict[tuple[str, ...], Bools] = {(name,): block for name, block in mains.items()}
    for one, other in combinations(mains, 2):
        both = mains[one][:, :, None] & mains[other][:, None, :]
        blocks[one, other] = both.reshape(len(both), -1)
    return blocks
