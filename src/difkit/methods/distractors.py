"""Which wrong option draws a group, from tables whose categories are an item's answers, the right one first.

Shares are standardized (Dorans, Schmitt and Bleistein, 1992). Each option has a Mantel-Haenszel odds ratio
(Penfield, 2008), here against the other wrong answers, so that an item that is only harder moves none of them.
A positive log odds ratio means that the option draws the focal group.
"""

from dataclasses import replace

import numpy as np

from difkit.arrays import Bools, Floats
from difkit.columns import Columns
from difkit.disclosure.stragglers import FEWEST
from difkit.methods.classes import ETS_MODERATE
from difkit.methods.mantel_haenszel import mantel_haenszel
from difkit.settings.methods import MethodSettings
from difkit.tables.sampling import ClusterCounts, Sampling
from difkit.tables.table import FOCAL, REFERENCE, CountTable

RIGHT = 0


def distractors(table: CountTable, adds_a_point: Bools, settings: MethodSettings) -> Columns:
    """Return columns shaped (row, option). `adds_a_point` marks rows whose item the score does not yet hold."""
    shares = _shares(table, adds_a_point)
    wrong = table.margins.sum(-1).T > 0
    wrong[:, RIGHT] = False
    # Under weights the counts are scaled, and each group's add up to its people only on the whole.
    missed = table.heads * (1 - table.margins[RIGHT] / table.margins.sum(0))
    wrong &= (missed.round().min(1) >= settings.min_group)[:, None]
    found = _against_the_others(table, wrong, settings)
    return {
        "share_reference": shares[REFERENCE],
        "share_focal": shares[FOCAL],
        **found,
        "flagged": np.where(np.isnan(found["p"]), -1, _flagged(table, wrong, found, settings)).astype(
            np.int8
        ),
    }


def _shares(table: CountTable, adds_a_point: Bools) -> Floats:
    """Return (group, row, option), with the scores that both groups have weighted as in the focal group."""
    counts = _with_own_point(table, adds_a_point) if adds_a_point.any() else table.by_stratum
    sizes = counts.sum(0)
    shared = sizes * (sizes > 0).all(1, keepdims=True)
    weights = shared[:, FOCAL] / shared[:, FOCAL].sum(1, keepdims=True)
    shares = np.einsum("orgs,rgs->gro", counts, weights[:, None] / np.maximum(sizes, 1e-100))
    enough = (shared.sum(2) / sizes.sum(2) * table.heads).round().min(1) >= FEWEST
    return np.where(enough[:, None], shares, np.nan)


def _with_own_point(table: CountTable, adds_a_point: Bools) -> Floats:
    """Return the counts in strata of the score with the item in it: a right answer moves up by one."""
    points = np.rint(table.score * (1 - table.blank))
    kind = np.unique(np.column_stack([table.form, table.blank]), axis=0, return_inverse=True)[1].ravel()
    cells = kind * (points.max() + 2) + points
    strata, place = np.unique([cells, cells + 1], return_inverse=True)
    own, above = place.reshape(2, -1)
    counts, rows = np.zeros((*table.counts.shape[:-1], len(strata))), np.flatnonzero(adds_a_point)
    counts[..., own] = table.counts
    moved = np.zeros_like(counts[RIGHT, rows])
    moved[..., above] = table.counts[RIGHT, rows]
    counts[RIGHT, rows] = moved
    return counts


def _against_the_others(table: CountTable, among: Bools, settings: MethodSettings) -> Columns:
    """Test each option against the others that are `among` (row, option)."""
    names = {"log_or": "mh_log_or", "log_or_se": "mh_log_or_se", "p": "mh_p"}
    found = {name: np.full(among.shape, np.nan) for name in names}
    tested = among & (among.sum(1, keepdims=True) > 1) & (table.margins.sum(-1).T.round() >= FEWEST)
    for option in np.flatnonzero(tested.any(0)).tolist():
        rows = np.flatnonzero(tested[:, option])
        chosen = np.arange(among.shape[1]) == option
        sides = np.array([among[rows] & chosen, among[rows] & ~chosen], float)
        columns = mantel_haenszel(_in_two(table.rows(rows), sides), settings)
        for name, column in names.items():
            found[name][rows, option] = columns[column]
    return found


def _in_two(table: CountTable, sides: Floats) -> CountTable:
    """Return the table whose two categories are the sums that `sides` (category, row, option) picks."""
    design = table.sampling and _design_in_two(table.sampling, sides)
    return replace(table, counts=_summed(table.counts, sides), sampling=design)


def _summed(counts: Floats, sides: Floats) -> Floats:
    return np.einsum("kro,or...->kr...", sides, counts)


def _design_in_two(design: Sampling, sides: Floats) -> Sampling:
    two = replace(design, squares=_summed(design.squares, sides))
    if clusters := design.clusters:
        # Each slot becomes two, one in each category.
        cells = design.cell_heads[0].size
        option, cell = np.divmod(clusters.place, cells)
        counts = (clusters.counts * sides[..., option]).transpose(1, 2, 0).reshape(len(clusters.counts), -1)
        place = np.column_stack([cell, cells + cell]).ravel()
        held = counts.any(0)
        split = ClusterCounts(clusters.cluster.repeat(2)[held], place[held], counts[:, held], clusters.strata)
        return replace(two, clusters=split)
    if design.replicates is None:
        return two
    changes = np.zeros((*design.squares.shape, design.replicates.shape[-1]))
    option, group, cell = design.entries
    changes[option, :, group, cell] = design.replicates.swapaxes(0, 1)
    category, group, cell = two.entries
    return replace(two, replicates=_summed(changes, sides)[category, :, group, cell].swapaxes(0, 1))


def _flagged(table: CountTable, wrong: Bools, found: Columns, settings: MethodSettings) -> Bools:
    """Flag the clearest option, and another only if it still stands out without those already flagged.

    An option that draws one group takes from all the others, which then seem to draw the other group.
    """

    def standing_out(tests: Columns) -> Bools:
        return (tests["p"] < settings.alpha) & (np.abs(tests["log_or"]) >= ETS_MODERATE)

    flagged, candidates = np.zeros(wrong.shape, bool), standing_out(found)
    while len(rows := np.flatnonzero(candidates.any(1))):
        # Two wrong options mirror each other, and then the one that draws the focal group is named.
        rank = np.log(found["p"] + 1e-300) - 1e-6 * np.sign(found["log_or"])
        flagged[rows, np.where(candidates, rank, np.inf).argmin(1)[rows]] = True
        candidates &= ~flagged
        found = _against_the_others(table, wrong & ~flagged & candidates.any(1, keepdims=True), settings)
        candidates &= standing_out(found)
    return flagged
