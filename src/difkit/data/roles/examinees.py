"""The columns that describe examinees: their groups, form, outside score and place in the sample."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from difkit.arrays import Array, Bools, Floats
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.names import find, select
from difkit.data.remedies import as_blank
from difkit.data.responses import OWN_SCORE, Chunk, OutsideScore
from difkit.data.roles import survey
from difkit.data.roles.labels import Labels, groupings, label_key
from difkit.data.roles.proposal import NamedRole
from difkit.data.scoring.cells import missing_numbers
from difkit.data.spool import Part
from difkit.data.values import BLANK_SPELLINGS, as_text, as_texts
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

SOME_BLANK = "a blank response"
_LACKING = {
    "form": "no form",
    "match": "no matching score",
    "weights": "no weight",
    "cluster": "no cluster",
    "zone": "no jackknife zone",
}
# The roles whose columns hold labels, and the option that names each.
_LABELLED = {"group": "group", "form": "form", "cluster": "cluster", "zone": "jackknife_zones"}
_USUAL_MISSING_CODES = frozenset({-9999, -999, -99, -9, 99, 999, 9999, 99999})
_GROUPED_THOUSANDS = r"^[1-9]\d{0,2},\d{3}$"


class Examinees:
    """Reads those columns into parts, says who must be left out, and at last makes chunks of the rest."""

    def __init__(self, table: CellTable, settings: ReadSettings) -> None:
        survey.check_design(settings)
        self.settings, self.names = settings, table.names
        self.columns = _columns(table, settings)
        named = select(settings.replicate_weights, self.names, "replicate_weights")
        self.replicates = [i for i in named if i not in self.columns.values()]
        self.groups = [role for role in self.columns if role.startswith("group")]
        typed = (*settings.reference, *settings.focal)
        self.labels: dict[str, Labels] = {}
        self.taken: dict[int, NamedRole] = dict.fromkeys(self.replicates, "replicate")
        for role, i in self.columns.items():
            kind = self.taken[i] = cast(NamedRole, role.rstrip("0123456789"))
            if option := _LABELLED.get(kind):
                declared = table.value_labels.get(i, {})
                self.labels[role] = Labels(self.names[i], option, declared, typed if kind == "group" else ())
        self.kept, self.left_out = 0, Counter[str]()
        self.notes: list[str] = []
        self.blank_codes: dict[str, list[float]] = {}

    def read(self, batch: RowBatch) -> Part:
        """Return an array for each column: numbers of labels, or floats with NaN for a blank."""
        part: Part = {}
        for role, i in self.columns.items():
            labels = self.labels.get(role)
            part[role] = labels.read(batch.column(i)) if labels else self._numbers(batch, i, role)
        if self.replicates:
            weights = [self._numbers(batch, i, "weights") for i in self.replicates]
            part["replicates"] = np.array(weights).T.copy()
        return part

    def _numbers(self, batch: RowBatch, index: int, role: str) -> Floats:
        numbers = _as_numbers(batch, index, self.names[index], self.settings)
        if role == "half":
            unfit, expected = (numbers != 0) & (numbers != 1) & ~np.isnan(numbers), "a zone's half is 0 or 1"
        elif role == "weights":
            unfit = np.isinf(numbers) | (numbers < 0)
            expected = "a weight is a finite number, and not negative"
        else:
            unfit, expected = np.isinf(numbers), "a matching score is finite"
        if unfit.any():
            row = int(unfit.argmax())
            raise InputError(
                f"'{self.names[index]}' holds {numbers[row]:g} in {batch.place(row)}, but {expected}. "
                "Mend the cell, or empty it to leave that examinee out."
            )
        return numbers

    def find_blank_codes(self, parts: Iterable[Part]) -> None:
        """A missing code is a blank in an outside score or a weight only beyond its range: 999, but not 9 of 40."""
        declared = set(missing_numbers(self.settings))
        for role in {"match", "weights"} & self.columns.keys():
            ends = _extremes((part[role] for part in parts), ())
            suspect = [code for code in ends if code in _USUAL_MISSING_CODES - declared and role == "match"]
            if not declared and not suspect:
                continue
            low, high = _extremes((part[role] for part in parts), [*declared, *suspect])
            self.blank_codes[role] = [
                code for code in declared if low <= high and not low - 1 <= code <= high + 1
            ]
            for code in suspect:
                if low < high and not 2 * low - high <= code <= 2 * high - low:
                    raise InputError(
                        f"'{self.names[self.columns[role]]}' holds {code:g}, far from its other values ({low:g} to "
                        f"{high:g}).",
                        *as_blank([int(code)], self.settings),
                    )

    def reasons(self, part: Part) -> dict[str, Bools]:
        """Return the examinees who cannot be analysed, by reason."""
        reasons = {reason: is_blank(part[role]) for role, reason in _LACKING.items() if role in part}
        for role, codes in self.blank_codes.items():
            reasons[_LACKING[role]] |= np.isin(part[role], codes)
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
        for role, labels in self.labels.items():
            labels.count(part[role][kept])
        if self.replicates:
            survey.check_replicates(replicates := part["replicates"][kept], self.settings)
            if (blank := np.isnan(replicates).any(axis=0)).any():
                name = self.names[self.replicates[blank.argmax()]]
                raise InputError(
                    f"'{name}' is blank for an examinee who has a weight. Fill in every replicate."
                )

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
        groups = [self.labels[role] for role in self.groups]
        for column in groups if self.settings.missing_codes else ():
            coded = set(map(label_key, column.labels)) & set(map(label_key, self.settings.missing_codes))
            for code in sorted(coded):
                self.notes.append(
                    f"'{column.name}' has a group {code}: --missing-codes does not apply to groups."
                )
        sizes = {role: len(labels.labels) for role, labels in self.labels.items()}
        per_zone = 2 if self.settings.replicate_method == "jk2-full" else 1
        replicates = len(self.replicates) or per_zone * sizes.get("zone", 0)
        sampled = "weights" in self.columns or "cluster" in self.columns
        design = survey.describe(self.settings, sizes.get("cluster", 0), replicates) if sampled else None
        return {
            "groupings": groupings(groups, self.kept, self.settings),
            "n_examinees": self.kept,
            "forms": self.labels["form"].labels if "form" in self.labels else (),
            "matched_on": OutsideScore() if "match" in self.columns else OWN_SCORE,
            "survey": design,
            "left_out": tuple(sorted(left_out)),
        }

    def relabelled(self, part: Part) -> Part:
        """Return a part with its labels' final numbers."""
        return part | {role: labels.final(part[role]) for role, labels in self.labels.items()}

    def chunk(self, part: Part) -> Chunk:
        """Return the chunk of a relabelled part."""
        scores, weight, replicates = part["scores"], part.get("weights"), part.get("replicates")
        if weight is not None and "zone" in part:
            zones, both = len(self.labels["zone"].labels), self.settings.replicate_method == "jk2-full"
            replicates = survey.jackknife_weights(weight, part["zone"], part["half"], zones, both)
        if len(self.groups) == 1:
            groups = part[self.groups[0]][:, None]
        else:
            groups = np.array([part[role] for role in self.groups], np.int16).reshape(-1, len(scores)).T
        return Chunk(
            scores,
            groups,
            form=part.get("form"),
            match=part.get("match"),
            weight=np.ones(len(scores)) if weight is None and "cluster" in part else weight,
            replicate_weights=replicates,
            cluster=part.get("cluster"),
            answers=part.get("answers"),
        )


def is_blank(values: Array) -> Bools:
    """Return where an array from `Examinees.read` has no value."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def _extremes(columns: Iterable[Floats], ignored: Sequence[float]) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for column in columns:
        values = column[~np.isin(column, ignored)] if ignored else column
        low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
    return low, high


def without(part: Part, reasons: dict[str, Bools]) -> Part:
    """Return the part without the examinees for whom there is a reason."""
    masks = [mask for mask in reasons.values() if mask.any()]
    if not masks:
        return part
    kept = np.flatnonzero(~np.logical_or.reduce(masks))
    return {name: array.take(kept, axis=0) for name, array in part.items()}


def _columns(table: CellTable, settings: ReadSettings) -> dict[str, int]:
    """Return the column that plays each role: group0, group1, form, match, weights, cluster, zone, half."""
    groups = [i for text in settings.group for i in select([text], table.names, "group")]
    columns = {f"group{k}": i for k, i in enumerate(dict.fromkeys(groups))}
    for role in ("form", "match", "weights", "cluster"):
        if (name := getattr(settings, role)) is not None:
            columns[role] = find(name, table.names, role)
            if role in ("form", "match") and columns[role] in groups:
                raise InputError(
                    f"--group and --{role} both name '{name}', so no two groups could be compared at the same "
                    f"{'form' if role == 'form' else 'score'}. Name another column."
                )
    for role, name in zip(("zone", "half"), settings.jackknife_zones, strict=False):
        columns[role] = find(name, table.names, "jackknife_zones")
    return columns


def _as_numbers(batch: RowBatch, index: int, name: str, settings: ReadSettings) -> Floats:
    column = batch.column(index)
    if isinstance(column, pl.Series) and (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return column.cast(pl.Float64).to_numpy()
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, np.float64)
    texts = as_texts(column)
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        texts = texts.str.strip_chars()
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        blanks = BLANK_SPELLINGS | {code.lower() for code in settings.missing_codes}
        unread = numbers.is_null() & ~texts.str.to_lowercase().is_in(list(blanks))
        with_comma = texts.filter(texts.str.contains(",", literal=True))
        # Beside 987, the comma of 1,234 may as well separate thousands.
        if len(with_comma) < numbers.count() and with_comma.str.contains(_GROUPED_THOUSANDS).all():
            unread |= texts.str.contains(",", literal=True)
        if unread.any():
            row = unread.arg_true()[0]
            raise InputError(
                f"'{name}' holds '{as_text(texts[row])[:40]}' in {batch.place(row)}, which is not a plain number. "
                "Write numbers without units or separators of thousands, and leave a missing one empty."
            )
    return numbers.to_numpy()
