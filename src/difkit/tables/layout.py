"""Lay tallies out as a count table, with the studied item put into or taken out of its own score."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from difkit.arrays import Array, Bools, Floats, Ints
from difkit.tables import bands
from difkit.tables.counter import HEADS, SQUARES, WEIGHTED, Counter
from difkit.tables.pools import Merger, Pools, pool_codes
from difkit.tables.sampling import ClusterCounts, Sampling, cluster_factor, most_df
from difkit.tables.sums import item_moments, run_starts
from difkit.tables.table import CountTable
from difkit.tables.tally import Request, Tally

# Beyond this, most of an item's categories are empty in any one cell.
MANY_CATEGORIES = 12


@dataclass(frozen=True)
class Batch:
    """Comparisons that are tabulated together. Unless they are `plain` there is one."""

    counter: Counter
    # (comparison,) Their places in the matching.
    comparisons: Ints
    # (comparison, group) The reference and the focal group; or, for a test of all groups at once, all of them.
    pairs: Ints
    # (comparison, counter's item)
    anchors: Bools
    # Whether the matching score is without the studied item.
    rest: bool

    def some(self, which: slice) -> "Batch":
        if len(self.pairs[which]) == len(self.pairs):
            return self
        return Batch(self.counter, self.comparisons[which], self.pairs[which], self.anchors[which], self.rest)

    @cached_property
    def requests(self) -> list[Request]:
        """What must be tallied: the groups of each comparison in turn."""
        each = zip(self.pairs.tolist(), self.anchors, strict=True)
        return [(label, anchor.tobytes()) for pair, anchor in each for label in pair]

    @cached_property
    def tallies(self) -> list[Tally]:
        return self.counter.tallies(self.requests)

    @cached_property
    def design_tallies(self) -> list[Tally] | None:
        """Tallies by replicate or by cluster, if there are such and those of all items fit in memory."""
        survey = self.counter.comparisons.responses.survey
        split = survey and (survey.replicates or survey.clusters)
        return self.counter.design_tallies(self.requests) if split else None

    @cached_property
    def plain(self) -> bool:
        """Whether every item has the same examinees, and a stratum is just a total."""
        responses = self.counter.comparisons.responses
        return (
            responses.matched_on.from_items
            and not (responses.has_blanks or responses.forms or responses.survey)
            and not self._has_sliders
        )

    @cached_property
    def band_width(self) -> int:
        """The points in each of Mantel-Haenszel's strata."""
        if not self._has_sliders:
            return 1
        heads = [tally.sizes[:, self.counter.heads] for tally in self.tallies]
        return bands.band_width(self.counter.grid, [tally.cells for tally in self.tallies], heads)

    @cached_property
    def _has_sliders(self) -> bool:
        responses = self.counter.comparisons.responses
        top = responses.top[self.anchors.any(0)].max(initial=0)
        return responses.matched_on.from_items and top >= bands.SLIDER_POINTS

    @cached_property
    def shift(self) -> Ints:
        """(comparison, counter's item) 1 adds the item's own score to the anchor's, -1 takes it out."""
        return (~self.anchors).astype(int) - self.rest

    @cached_property
    def by_form(self) -> Floats:
        """(comparison x group, form, category, item)"""
        return self.counter.by_form(self.tallies)

    @cached_property
    def offered(self) -> Bools:
        """(form, item)"""
        return np.asarray(self.by_form.any((0, 2)))

    @cached_property
    def pool_codes(self) -> Ints:
        """(form, item)"""
        responses = self.counter.comparisons.responses
        if not responses.forms:
            return self.offered - 1
        heads = self.counter.by_form(self.tallies, self.counter.heads).sum(0)
        return pool_codes(heads, self.anchors[0], responses.top)

    @cached_property
    def rest_variance(self) -> Floats:
        """(comparison, item, group, form) The mean variance of the anchor's other items."""
        return self.rest_variance_of(self.by_form)

    def rest_variance_of(self, by_form: Floats) -> Floats:
        by_form = by_form.reshape(-1, 2, *by_form.shape[1:])
        examinees, squares = (moment * self.anchors[:, None, None] for moment in item_moments(by_form))
        others = examinees.sum(-1, keepdims=True) - examinees
        variance = (squares.sum(-1, keepdims=True) - squares) / np.where(others > 0, others, 1)
        return variance.transpose(0, 3, 1, 2)

    def traits(self, columns: Ints) -> list[Array]:
        """Return what these items must have in common to share one table's cells."""
        top = self.counter.comparisons.responses.top[columns]
        return [top] if self.plain else [top, self.shift[0, columns], *self.pool_codes[:, columns]]


@dataclass(frozen=True)
class Part:
    """Some of a batch's items, whose rows make one table."""

    batch: Batch
    # The items' indices in the counter, and in the test.
    columns: Ints
    items: Ints

    @property
    def counter(self) -> Counter:
        return self.batch.counter

    @cached_property
    def shift(self) -> Ints:
        return self.batch.shift[:, self.columns]

    @cached_property
    def categories(self) -> int:
        return int(self.counter.comparisons.responses.top[self.columns[0]]) + 1

    @cached_property
    def direction(self) -> int:
        return int(self.shift.max() or self.shift.min())

    @cached_property
    def moves(self) -> Ints:
        """How far each item score moves an examinee's cell."""
        return self.direction * np.arange(self.categories if self.direction else 1)

    def table(self) -> CountTable | None:
        """Return the table, or None if nobody answered these items."""
        grid = self.counter.grid
        cells = self._cells()
        layers = self._gather(cells)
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
        variance, width = None, self.batch.band_width
        if self.batch.rest:
            variance = self.batch.rest_variance[:, self.columns][..., forms].reshape(-1, 2, len(forms))
        return CountTable(
            counts=layers[WEIGHTED],
            comparison=self.batch.comparisons.repeat(len(self.items)),
            item=np.tile(self.items, len(self.batch.comparisons)),
            score=score,
            blank=blank,
            form=forms.searchsorted(form),
            stratum=bands.banded(grid, cells, width)
            if width > 1
            else grid.strata(form, score, self._at_level),
            length=(self.batch.anchors.sum(1)[:, None] + self.shift).ravel()
            * grid.responses.matched_on.from_items,
            answered=answered,
            item_variance=variance,
            sampling=sampling,
            pools=self._pools(forms) if len(forms) > 1 else None,
        )

    def _pools(self, forms: Ints) -> Pools | None:
        pools = Merger.of(self.batch.pool_codes[forms, self.columns[0]])
        if len(pools) == len(forms):
            return None
        if not self.batch.rest:
            return Pools(pools.new, None)
        by_pool = pools.add(self.batch.by_form[:, forms], axis=1)
        return Pools(pools.new, self.batch.rest_variance_of(by_pool)[0, self.columns])

    def _cells(self) -> Ints:
        """Return, in order, the cells that these items may occupy once they are in or out of the score."""
        tallies, moves = self.batch.tallies, self.moves
        cells = np.concatenate([tally.cells for tally in tallies]) + moves[:, None]
        if len(moves) > MANY_CATEGORIES:
            cells = cells[
                np.concatenate([t.counts[:, : len(moves), self.columns, WEIGHTED].any(2) for t in tallies]).T
            ]
        cells = np.sort(cells, axis=None)
        return cells[run_starts(cells)]

    def _gather(self, cells: Ints) -> Floats:
        """Return the counts in `cells`: (layer, category, row, group, cell)."""
        tallies = self.batch.tallies
        span, groups = 2 * self.counter.grid.size + 4 * self.categories, self.batch.pairs.shape[1]
        offsets = span * np.arange(len(tallies))
        keys = np.concatenate(
            [*(t.cells + offset for t, offset in zip(tallies, offsets, strict=True)), [2**62]]
        )
        first, last = self.columns[0], self.columns[-1]
        columns = slice(first, last + 1) if last - first + 1 == len(self.columns) else self.columns
        counted = [tally.counts[:, : self.categories, columns] for tally in tallies]
        # The last slot is empty, and stands for every cell that a group does not occupy.
        slots = np.concatenate([*counted, np.zeros((1, *counted[0].shape[1:]), counted[0].dtype)])

        wanted = offsets.reshape(-1, groups, 1) + (cells - self.moves[:, None, None, None])
        found = keys.searchsorted(wanted)
        found[keys[found] != wanted] = -1

        def read(category: int, moved_by: int) -> Floats:
            return slots[found[abs(moved_by)], category].transpose(4, 0, 3, 1, 2)

        layers = np.empty((slots.shape[-1], self.categories, *self.shift.shape, groups, len(cells)))
        moved = self.shift != 0
        for category in range(self.categories):
            by = category * self.direction
            layers[:, category] = read(category, by if moved.all() else 0)
            if by and not moved.all():
                np.copyto(layers[:, category], read(category, by), where=moved[..., None, None])
        return layers.reshape(*layers.shape[:2], self.shift.size, groups, len(cells))

    def _covariates(self, form: Ints, amount: Ints, level: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each cell's matching score, share left blank, and share of the whole anchor answered."""
        grid = self.counter.grid
        if not grid.prorated:
            return grid.score(level), np.zeros(len(level)), np.ones(len(level))
        anchor = grid.units * self.batch.anchors[0]
        own = self.direction * int(grid.units[self.columns[0]])
        answered = np.maximum(amount + own, 0)
        whole = max(int(anchor.sum()) + own, 1)
        given = np.maximum((self.batch.offered @ anchor).take(form, mode="clip") + own, 1)
        return level * whole / np.maximum(answered, 1), 1 - answered / given, answered / whole

    def _at_level(self) -> Array:
        """Return the examinees at each level of the score, unweighted."""
        grid, tallies = self.counter.grid, self.batch.tallies
        levels = np.concatenate([tally.cells for tally in tallies]) % grid.shape[2]
        heads = np.concatenate([tally.sizes[:, self.counter.heads] for tally in tallies])
        return np.bincount(levels, heads, grid.shape[2])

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
            return Sampling(heads, kish, effective.round() - 1, units / (units - 1), layers[SQUARES])
        tallies, columns = self.batch.design_tallies, self.columns
        if tallies is None:
            tallies, columns = (
                self.counter.count_design(self.batch.requests, columns),
                np.arange(len(columns)),
            )
        if survey.replicates:
            zones = self.counter.zones[[label for label, _ in self.batch.requests]]
            df = np.tile(zones.round() - 1, (len(heads), 1))
            sampling = Sampling(heads, kish, df, survey.replicate_factor, layers[SQUARES])
            changes = self._at_entries(tallies, columns, cells, sampling.entries)
            changes *= scale
            return replace(sampling, replicates=changes)
        split, df = self._by_cluster(tallies, columns, cells, scale[:, 0], survey.strata)
        return Sampling(heads, kish, df, cluster_factor(survey), layers[SQUARES], split)

    def _at_entries(
        self, tallies: list[Tally], columns: Ints, cells: Ints, entries: tuple[Ints, ...]
    ) -> Floats:
        """Return the counts at some occupied (category, group, cell): (row, entry, layer)."""
        category, group, cell = entries
        counted_in = cells[cell] - self.direction * category
        _, categories, items, layers = tallies[0].counts.shape
        counts, starts = (
            np.empty((len(cell), len(columns), layers)),
            run_starts(category * len(tallies) + group),
        )
        for first, last in pairwise([*starts.tolist(), len(cell)]):
            tally = tallies[group[first]]
            places = tally.cells.searchsorted(counted_in[first:last]) * categories + category[first]
            # Under "clip", NumPy copies straight into `out`.
            flat = tally.counts.reshape(-1, layers)
            flat.take(places[:, None] * items + columns, axis=0, out=counts[first:last], mode="clip")
        return counts.swapaxes(0, 1)

    def _by_cluster(
        self, tallies: list[Tally], columns: Ints, cells: Ints, scale: Floats, strata: Ints | None
    ) -> tuple[ClusterCounts, Floats]:
        """Return the counts by cluster, and as degrees of freedom each group's clusters less one.

        Clusters are counted by Kish's formula: a group that lies mostly in two schools has little more than two.
        """
        places, clusters, parts, df = [], [], [], []
        for group, tally in enumerate(tallies):
            cluster, cell = np.divmod(tally.cells, self.counter.grid.size)
            moved = cell[:, None] + self.direction * np.arange(self.categories)
            position = np.minimum(cells.searchsorted(moved), len(cells) - 1)
            counts = tally.counts[:, : self.categories, :, 0].take(columns, axis=2)
            slot, category = (counts.any(2) & (cells[position] == moved)).nonzero()
            parts.append(counts[slot, category])
            clusters.append(cluster[slot])
            places.append((category * len(tallies) + group) * len(cells) + position[slot, category])
            size = np.add.reduceat(parts[-1], run_starts(clusters[-1])).T * scale
            reached = (size.sum(1) ** 2 / np.maximum(np.vecdot(size, size), 1e-300)).round()
            df.append(np.minimum(reached - 1.0, most_df(cluster, strata)))
        order = np.concatenate(clusters).argsort(kind="stable")
        cluster, place, counts = (
            np.concatenate(each).take(order, axis=0) for each in (clusters, places, parts)
        )
        return ClusterCounts(cluster, place, np.ascontiguousarray(counts.T) * scale, strata), np.transpose(df)
