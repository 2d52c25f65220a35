"""Lay tallies out as a count table, with the studied item put into or taken out of its own score."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from difkit.arrays import Bools, Floats, Ints
from difkit.tables.counter import HEADS, SQUARES, WEIGHTED, Counter
from difkit.tables.sampling import ClusterCounts, Sampling
from difkit.tables.sums import run_starts
from difkit.tables.table import CountTable
from difkit.tables.tally import Request, Tally

# Strata of a continuous outside score. Coarse ones leave an ability gap inside each, which looks like DIF.
EXAMINEES_IN_STRATUM = 10
MOST_STRATA = 1000


@dataclass(frozen=True)
class Part:
    """Some comparisons and items whose rows make one table.

    With blanks, forms, weights or an outside score there is one comparison, and the items all have one shift.
    """

    counter: Counter
    comparisons: Ints
    # The items' indices in the counter, and in the test.
    columns: Ints
    items: Ints
    # (comparison, counter's item)
    anchors: Bools
    # The reference and the focal group of each comparison in turn.
    requests: list[Request]
    # (comparison, item) 1 adds the item's own score to the anchor's, -1 takes it out.
    shift: Ints
    # (form,) The amount of the anchor that each form gave.
    given: Ints | None
    # (comparison, counter's item, group, form) The mean variance of the other anchor items.
    item_variance: Floats | None

    @cached_property
    def tallies(self) -> list[Tally]:
        return self.counter.tallies(self.requests)

    @cached_property
    def categories(self) -> int:
        return int(self.counter.comparisons.responses.top[self.columns[0]]) + 1

    @cached_property
    def direction(self) -> int:
        return int(self.shift.max() or self.shift.min())

    def table(self) -> CountTable | None:
        """Return the table, or None if nobody answered these items."""
        grid = self.counter.grid
        found = np.concatenate([tally.cells for tally in self.tallies])
        moves = self.direction * np.arange(self.categories if self.direction else 1)
        cells = np.sort((found + moves[:, None]).ravel())
        cells = cells[run_starts(cells)]
        layers = self._gather(self.tallies, self.columns, cells)
        occupied = layers[WEIGHTED].reshape(-1, len(cells)).any(0) if len(cells) else np.zeros(0, bool)
        form, amount, level = grid.unpack(cells)
        score, blank, answered = self._covariates(form, amount, level)
        occupied &= answered > 0
        if not occupied.any():
            return None
        if not occupied.all():
            layers = layers.compress(occupied, axis=-1)
            cells, form, score, blank, answered = (a[occupied] for a in (cells, form, score, blank, answered))
        sampling = self._sampling(layers, cells)
        forms = form[run_starts(form)]
        outside = not grid.responses.matched_on.from_items
        variance = self.item_variance
        if variance is not None:
            variance = variance[:, self.columns][..., forms].reshape(-1, 2, len(forms))
        return CountTable(
            counts=layers[WEIGHTED],
            comparison=self.comparisons.repeat(len(self.items)),
            item=np.tile(self.items, len(self.comparisons)),
            score=score,
            blank=blank,
            form=forms.searchsorted(form),
            stratum=self._strata(form, score) if outside else np.arange(len(cells)),
            length=(self.anchors.sum(1)[:, None] + self.shift).ravel() * (not outside),
            answered=answered,
            item_variance=variance,
            sampling=sampling,
        )

    def _gather(self, tallies: list[Tally], columns: Ints | slice, cells: Ints) -> Floats:
        """Return the counts in `cells`: (layer, category, row, group, cell)."""
        span = 2 * self.counter.grid.size + 4 * self.categories
        offsets = span * np.arange(len(tallies))
        keys = np.concatenate(
            [*(t.cells + offset for t, offset in zip(tallies, offsets, strict=True)), [2**62]]
        )
        if not isinstance(columns, slice) and columns[-1] - columns[0] + 1 == len(columns):
            columns = slice(columns[0], columns[-1] + 1)
        counted = [tally.counts[:, : self.categories, columns] for tally in tallies]
        # The last slot is empty, and stands for every cell that a group does not occupy.
        slots = np.concatenate([*counted, np.zeros((1, *counted[0].shape[1:]), counted[0].dtype)])

        @cache
        def find(moved_by: int) -> Ints:
            wanted = offsets.reshape(-1, 2, 1) + (cells - moved_by)
            slot = keys.searchsorted(wanted)
            return np.where(keys[slot] == wanted, slot, -1)

        def read(category: int, moved_by: int) -> Floats:
            return slots[find(moved_by), category].transpose(4, 0, 3, 1, 2)

        layers = np.empty((slots.shape[-1], self.categories, *self.shift.shape, 2, len(cells)))
        moved = self.shift != 0
        for category in range(self.categories):
            by = category * self.direction
            layers[:, category] = read(category, by if moved.all() else 0)
            if by and not moved.all():
                np.copyto(layers[:, category], read(category, by), where=moved[..., None, None])
        return layers.reshape(*layers.shape[:2], self.shift.size, 2, len(cells))

    def _covariates(self, form: Ints, amount: Ints, level: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each cell's matching score, share left blank, and share of the whole anchor answered."""
        grid = self.counter.grid
        if self.given is None:
            score = (
                grid.match_values[level] if not grid.responses.matched_on.from_items else level.astype(float)
            )
            return score, np.zeros(len(level)), np.ones(len(level))
        own = self.direction * int(grid.units[self.columns[0]])
        answered = np.maximum(amount + own, 0)
        whole = max(int(grid.units @ self.anchors[0]) + own, 1)
        given = np.maximum(self.given.take(form, mode="clip") + own, 1)
        return level * whole / np.maximum(answered, 1), 1 - answered / given, answered / whole

    def _strata(self, form: Ints, score: Floats) -> Ints:
        """Number the strata of an outside score: its values if they are whole and few, or else quantiles."""
        grid = self.counter.grid
        levels = np.concatenate([grid.unpack(tally.cells)[2] for tally in self.tallies])
        heads = np.concatenate(
            [tally.sizes[:, min(HEADS, tally.sizes.shape[1] - 1)] for tally in self.tallies]
        )
        at_level = np.bincount(levels, heads, len(grid.match_values))
        total, values = at_level.sum(), grid.match_values[at_level > 0]
        strata = min(MOST_STRATA, max(1, total // EXAMINEES_IN_STRATUM))
        if len(values) <= (total / 2 if (values == values.round()).all() else strata):
            return np.arange(len(score))
        rank = at_level.cumsum() - at_level / 2
        quantile = (rank[grid.match_values.searchsorted(score)] * strata // total).astype(int)
        return np.unique(form * MOST_STRATA + quantile, return_inverse=True)[1]

    def _sampling(self, layers: Floats, cells: Ints) -> Sampling | None:
        """Scale the weighted layers to the number of examinees, in place, and return the design."""
        responses = self.counter.comparisons.responses
        if responses.survey is None:
            return None
        heads = layers[HEADS].sum(0)
        examinees = np.maximum(heads.sum((1, 2)), 1)
        weight = layers[WEIGHTED].sum((0, 2, 3))
        scale = (examinees / np.where(weight > 0, weight, 1))[:, None, None]
        layers[WEIGHTED] *= scale
        layers[SQUARES] *= scale**2
        kish = layers[SQUARES].sum((0, 2, 3)) / examinees
        survey = responses.survey
        if not survey.replicates and not survey.clusters:
            units = max(responses.n_examinees, 2)
            effective = layers[WEIGHTED].sum((0, 3)) ** 2 / np.maximum(layers[SQUARES].sum((0, 3)), 1e-300)
            return Sampling(heads, kish, effective.min(1).round() - 1, units / (units - 1), layers[SQUARES])
        tallies = self.counter.design_tallies(self.requests, self.columns)
        if survey.replicates:
            changes = self._gather(tallies, slice(None), cells) * scale
            zones = self.counter.zones[[label for label, _ in self.requests]]
            df = np.full(len(heads), zones.min().round() - 1)
            return Sampling(heads, kish, df, survey.replicate_factor, layers[SQUARES], replicates=changes)
        split, df = self._by_cluster(tallies, cells, scale[:, 0])
        factor = survey.clusters / max(survey.clusters - 1, 1)
        return Sampling(heads, kish, df, factor, layers[SQUARES], split)

    def _by_cluster(self, tallies: list[Tally], cells: Ints, scale: Floats) -> tuple[ClusterCounts, Floats]:
        """Return the counts by cluster, and as degrees of freedom the rarer group's clusters less one.

        Clusters are counted by Kish's formula: a group that lies mostly in two schools has little more than two.
        """
        cluster, cell = np.divmod(np.concatenate([tally.cells for tally in tallies]), self.counter.grid.size)
        group = np.arange(2).repeat([len(tally.cells) for tally in tallies])
        moved = cell + self.direction * np.arange(self.categories)[:, None]
        position = np.minimum(cells.searchsorted(moved), len(cells) - 1)
        counts = np.concatenate([tally.counts[:, : self.categories, :, 0] for tally in tallies])
        counts = counts.transpose(1, 2, 0) * scale * (cells[position] == moved)[:, None]
        in_slot = counts.sum(0)
        sizes = (
            np.add.reduceat(in_slot[:, group == g], run_starts(cluster[group == g]), axis=1) for g in range(2)
        )
        reached = [(size.sum(1) ** 2 / np.maximum(np.vecdot(size, size), 1e-300)).round() for size in sizes]
        order = cluster.argsort(kind="stable")
        place = group * len(cells) + position
        return ClusterCounts(cluster[order], place[:, order], counts[..., order]), np.minimum(*reached) - 1.0
