"""The columns that describe examinees: their groups, covariates, form, outside score and place in the sample."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from difkit.arrays import Array, Bools, Floats
from difkit.cautions import Caution
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import find, select
from difkit.data.responses import OWN_SCORE, Chunk, Covariate, Grouping, OutsideScore, Survey
from difkit.data.roles import survey
from difkit.data.roles.group_doubts import doubt_groups, hardly_labelled
from difkit.data.roles.labels import groupings, label_key
from difkit.data.roles.measures import Measure
from difkit.data.roles.proposal import NamedRole
from difkit.data.roles.repeats import Repeats, likely_identifiers
from difkit.data.roles.spare import as_strata, crossed_strata
from difkit.data.roles.variables import MOST_CODES, Columns, Numeric, Variable
from difkit.data.spool import Part
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

SOME_BLANK = "a blank response"
# By role: why an examinee who has no value is left out.
_LACKING = {
    "form": "no form",
    "match": "no matching score",
    "weights": "no weight",
    "cluster": "no cluster",
    "strata": "no stratum",
    "zone": "no jackknife zone",
    "by": "no subset",
}
# How many of a part's examinees show whether the replicate weights fit their method, and from how many parts.
_SAMPLED_ROWS = 300
_SAMPLED_PARTS = 10


class Examinees:
    """Reads those columns into parts, says who must be left out, and at last makes chunks of the rest."""

    def __init__(self, table: CellTable, settings: ReadSettings) -> None:
        survey.check_design(settings)
        self.table, self.settings, self.names = table, settings, table.names
        self.reading = reading = Columns(table, settings)
        self.taken: dict[int, NamedRole] = {}
        self.variables: dict[str, Variable] = {}
        self._sort_into_groups()
        self.groups = [key for key in self.variables if key.startswith("group")]
        self.covariates = [key for key in self.variables if key.startswith("covariate")]
        self._read_scores_and_design()
        self.identifier = self._take("id")
        if not settings.items and settings.item_map is None:
            self._assign(table.aside, "aside")
        reading.check_all_used()
        self.columns = reading.places
        self.labels = {role: variable.labels for role, variable in self.variables.items()}
        self.spare = [i for i in range(len(self.names)) if self.taken.get(i, "aside") == "aside"]
        self.units = None if settings.strata is None else survey.NestedUnits()
        if self.units and settings.cluster is not None:
            table.on_left_out.append(self._note_drawn)
        self.repeats: list[Repeats] = []
        self.ratios: list[Floats] = []
        self.rows, self.kept, self.left_out = 0, 0, Counter[str]()
        self.notes: list[str] = []
        # Of long data's examinees, if their rows are kept.
        self.ids: pl.Series | None = None
        self.cautions: list[Caution] = []

    def _sort_into_groups(self) -> None:
        reading, settings = self.reading, self.settings
        groups = reading.chosen(settings.group, "group")
        covariates = [each for each in reading.chosen(settings.covariate, "covariate") if each not in groups]
        for k, indices in enumerate(groups):
            self.variables[f"group{k}"] = reading.variable(f"group{k}", indices, "group")
            self._assign(indices, "group")
        for k, indices in enumerate(covariates):
            self.variables[f"covariate{k}"] = reading.covariate(f"covariate{k}", indices)
            self._assign(indices, "covariate")
        if settings.by is not None:
            indices, *more = reading.chosen([settings.by], "by")
            if more:
                raise InputError("--by takes one column, or a crossing such as 'grade+country'.")
            if same := [each for each in groups + covariates if set(each) <= set(indices)]:
                raise _no_comparison(self.names[same[0][0]], "by")
            self.variables["by"] = reading.variable("by", indices, "by")
            self._assign(indices, "by")

    def _read_scores_and_design(self) -> None:
        reading, settings = self.reading, self.settings
        if (index := self._take("match")) is not None:
            reading.measure("match", index, "value")
        if (index := self._take("weights")) is not None:
            reading.measure("weights", index, "weight")
        for role in ("form", "cluster", "strata"):
            if (index := self._take(role)) is not None:
                self.variables[role] = reading.plain(role, index, role)
        if settings.jackknife_zones:
            zone, half = (find(name, self.names, "jackknife_zones") for name in settings.jackknife_zones)
            self.variables["zone"] = reading.plain("zone", zone, "jackknife_zones")
            reading.measure("half", half, "half")
            self.taken |= {zone: "zone", half: "half"}
        named = select(settings.replicate_weights, self.names, "replicate_weights")
        self.replicates = [i for i in named if i not in self.taken]
        self._assign(self.replicates, "replicate")
        self.replicate_weights = [Measure("", i, self.names[i], "weight", settings) for i in self.replicates]

    def _take(self, role: NamedRole) -> int | None:
        """Return the column that the option of this name gives, if any."""
        if (name := getattr(self.settings, role)) is None:
            return None
        index = find(name, self.names, role)
        if role in ("form", "match") and self.taken.get(index) == "group":
            raise _no_comparison(name, role)
        self._assign([index], role)
        return index

    def _assign(self, indices: Iterable[int], role: NamedRole) -> None:
        """A column that plays several roles is known by its first."""
        for index in indices:
            self.taken.setdefault(index, role)

    @property
    def needs_rows(self) -> bool:
        """Whether parts must say which row each examinee is: to report on them, or as their sampling unit."""
        return self.settings.keeps_rows or (self.units is not None and self.settings.cluster is None)

    def beside(self, items: Sequence[int]) -> list[int]:
        """Take note of which columns are items, and return the others that must be read."""
        self.spare = sorted(set(self.spare) - set(items))
        watched = likely_identifiers(self.table, self.spare) if self.identifier is None else [self.identifier]
        self.repeats = [Repeats(i, self.names[i]) for i in watched if i != self.columns.get("cluster")]
        return sorted({*self.taken, *watched})

    def read(self, batch: RowBatch) -> Part:
        """Return an array for each column: numbers of labels, or floats with NaN for a blank."""
        part = {key: read(batch) for key, read in self.reading.readers.items()}
        if self.replicates:
            part["replicates"] = np.array(
                [weights.read(batch) for weights in self.replicate_weights]
            ).T.copy()
        return part

    def _note_drawn(self, batch: RowBatch) -> None:
        assert self.units is not None
        self.units.note_drawn({key: self.reading.readers[key](batch) for key in ("strata", "cluster")})

    def beside_scores(self, batch: RowBatch, scores: Array) -> Part:
        """Return what `read` does for rows that are examinees, and look for rows that repeat."""
        part = self.read(batch)
        for repeats in self.repeats:
            repeats.add(batch, scores, part.get("group0"))
        self.rows += len(batch)
        if self.needs_rows:
            part["row"] = (
                np.arange(self.rows - len(batch), self.rows) if batch.places is None else batch.places
            )
        return part

    def prepare(self, parts: Iterable[Part]) -> None:
        """Do what needs every row: find the codes for a blank among numbers, and name bands and crossings."""
        for measure in self.reading.measures:
            self.cautions += measure.inspect(parts) if measure.kind != "half" else []
        for variable in self.variables.values():
            variable.prepare(parts)

    def derived(self, part: Part) -> Part:
        """Return a part as the methods below take it: with codes as blanks, and bands and crossings numbered."""
        part = part | {measure.key: measure.values(part) for measure in self.reading.measures}
        return part | {key: variable.numbers(part) for key, variable in self.variables.items()}

    def reasons(self, part: Part) -> dict[str, Bools]:
        """Return the examinees who cannot be analysed, by reason."""
        reasons = {reason: is_blank(part[role]) for role, reason in _LACKING.items() if role in part}
        if "half" in part:
            reasons[_LACKING["zone"]] |= is_blank(part["half"])
        if "weights" in part:
            reasons["a weight of zero"] = part["weights"] == 0
        return reasons

    def count(self, part: Part, rows: int, reasons: dict[str, Bools]) -> None:
        """Count a part's examinees, each under the first reason for leaving them out or else as kept."""
        out = np.zeros(rows, bool)
        for reason, mask in reasons.items():
            self.left_out[reason] += int(np.count_nonzero(mask & ~out))
            out |= mask
        kept = ~out if out.any() else slice(None)
        self.kept += rows - int(np.count_nonzero(out))
        for variable in self.variables.values():
            variable.count(part, kept)
        if self.units:
            self.units.count(part, kept)
        if self.replicates:
            self._look_at_replicates(part["replicates"][kept], part["weights"][kept])

    def _look_at_replicates(self, replicates: Floats, weights: Floats) -> None:
        if (blank := np.isnan(replicates).any(axis=0)).any():
            name = self.names[self.replicates[blank.argmax()]]
            raise InputError(f"'{name}' is blank for an examinee who has a weight. Fill in every replicate.")
        if len(self.ratios) < _SAMPLED_PARTS:
            step = len(weights) // _SAMPLED_ROWS + 1
            self.ratios.append(replicates[::step] / weights[::step, None])

    def settle(self) -> dict[str, Any]:
        """Return the fields of `Responses` that describe the examinees who were counted."""
        left_out = tuple((reason, count) for reason, count in self.left_out.items() if count)
        if not self.kept:
            causes = "; ".join(f"{count:,} have {reason}" for reason, count in left_out)
            cause = f"No examinee is left to analyse: {causes}."
            if self.left_out[SOME_BLANK]:
                raise InputError(cause, Remedy("Keep the examinees who left blanks", {"missing": "match"}))
            raise InputError(f"{cause} Check those columns.")
        for labels in self.labels.values():
            labels.settle()
        (groups, covariates), design = self._compared(), self._design()
        may_repeat = (
            self.settings.by is not None or self.settings.cluster is not None or bool(self.replicates)
        )
        unique = False if may_repeat else None if self.identifier is None else True
        self.cautions += filter(None, (repeats.caution(unique) for repeats in self.repeats))
        return {
            "groupings": groups,
            "covariates": covariates,
            "subsets": self.labels["by"].labels if "by" in self.labels else (),
            "n_examinees": self.kept,
            "n_rows": 0 if self.ids is None else len(self.ids),
            "ids": self.ids,
            "forms": self.labels["form"].labels if "form" in self.labels else (),
            "matched_on": OutsideScore() if "match" in self.columns else OWN_SCORE,
            "survey": design,
            "left_out": tuple(sorted(left_out)),
            # A column may play several roles.
            "cautions": tuple({caution.text: caution for caution in self.cautions}.values()),
        }

    def _compared(self) -> tuple[tuple[Grouping, ...], tuple[Covariate, ...]]:
        """Check the groups and covariates, and choose the reference of each that has labels."""
        labelled = [
            self.variables[key] for key in (*self.groups, *self.covariates) if self.variables[key].has_labels
        ]
        codes = set(map(label_key, self.settings.missing_codes))
        for variable in (*labelled, *filter(None, [self.variables.get("by")])):
            for column in variable.sources():
                column.settle()
                self.cautions += doubt_groups(column, self.settings)
                self.notes += [
                    f"'{column.name}' has a group {code}: --missing-codes does not apply to groups."
                    for code in sorted(codes.intersection(map(label_key, column.labels)))
                ]
        found = groupings([variable.labels for variable in labelled], self.kept, self.settings)
        self.cautions += filter(None, (hardly_labelled(grouping, self.table) for grouping in found))
        by_key = {variable.key: grouping for variable, grouping in zip(labelled, found, strict=True)}
        covariates = []
        for variable in map(self.variables.__getitem__, self.covariates):
            grouping = by_key.get(variable.key)
            covariates.append(
                Covariate(variable.labels.name, grouping.labels if grouping else None, grouping)
            )
            if grouping and isinstance(variable, Numeric) and len(grouping.labels) > 2:
                self.notes.append(
                    f"'{grouping.name}' holds at most {MOST_CODES} whole numbers, so they were taken as categories."
                )
        return found[: len(self.groups)], tuple(covariates)

    def _design(self) -> Survey | None:
        settings = self.settings
        if "zone" in self.labels:
            per_zone = 2 if settings.replicate_method == "jk2-full" else 1
            return survey.of_replicates(settings, per_zone * len(self.labels["zone"].labels))
        if settings.replicate_method:
            design = survey.of_replicates(settings, len(self.replicates))
            self.cautions += survey.misfit(np.vstack(self.ratios), design)
            return design
        if self.units:
            strata = self.units.settle()
            design = survey.of_units(settings, len(strata), strata)
            self.cautions += survey.lonely_strata(strata, settings)
        elif "cluster" in self.labels:
            design = survey.of_units(settings, len(self.labels["cluster"].labels))
        else:
            return survey.of_units(settings, 0) if "weights" in self.columns else None
        if "cluster" in self.labels and design.clusters < survey.FEWEST_CLUSTERS:
            remedies = [] if self.units else as_strata(self.table, self.spare, self.columns["cluster"])
            self.cautions.append(survey.few_clusters(design, settings, remedies))
        elif not self.units:
            self.cautions += crossed_strata(self.table, self.spare, self.columns["cluster"])
        return design

    def relabelled(self, part: Part) -> Part:
        """Return a part with its labels' final numbers."""
        final = {key: v.labels.final(part[key]) for key, v in self.variables.items() if v.has_labels}
        return part | final | ({"cluster": self.units.final(part)} if self.units else {})

    def chunk(self, part: Part) -> Chunk:
        """Return the chunk of a relabelled part."""
        scores, weight, replicates = part["scores"], part.get("weights"), part.get("replicates")
        if weight is not None and "zone" in part:
            zones, both = len(self.labels["zone"].labels), self.settings.replicate_method == "jk2-full"
            replicates = survey.jackknife_weights(weight, part["zone"], part["half"], zones, both)
        if len(self.groups) == 1:
            groups = part[self.groups[0]][:, None]
        else:
            groups = np.array([part[key] for key in self.groups], np.int16).reshape(-1, len(scores)).T
        covariates = [np.where(is_blank(part[key]), np.nan, part[key]) for key in self.covariates]
        return Chunk(
            scores,
            groups,
            form=part.get("form"),
            match=part.get("match"),
            weight=np.ones(len(scores)) if weight is None and "cluster" in part else weight,
            replicate_weights=replicates,
            cluster=part.get("cluster"),
            answers=part.get("answers"),
            subset=part.get("by"),
            covariates=np.column_stack(covariates) if covariates else None,
            row=part.get("row") if self.settings.keeps_rows else None,
        )


def _no_comparison(name: str, option: str) -> InputError:
    where = {"form": "at the same form", "match": "at the same score", "by": "within a subset"}[option]
    return InputError(
        f"--group and --{option} both name '{name}', so no two groups could be compared {where}. Name another column."
    )


def is_blank(values: Array) -> Bools:
    """Return where an array from `Examinees.read` has no value."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def without(part: Part, reasons: dict[str, Bools]) -> Part:
    """Return the part without the examinees for whom there is a reason."""
    masks = [mask for mask in reasons.values() if mask.any()]
    if not masks:
        return part
    kept = np.flatnonzero(~np.logical_or.reduce(masks))
    return {name: array.take(kept, axis=0) for name, array in part.items()}
