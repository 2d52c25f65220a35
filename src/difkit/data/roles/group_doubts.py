"""Doubt a column that is named as groups: it may be a measurement, an identifier, or hardly filled in."""

from collections.abc import Sequence

import numpy as np
from scipy.special import pdtr

from difkit.arrays import Floats, Ints
from difkit.cautions import Caution
from difkit.data.formats.table import CellTable
from difkit.data.limits import MOST_GROUPS
from difkit.data.responses import Grouping
from difkit.data.roles.labels import Labels
from difkit.data.values import BLANK_SPELLINGS, as_number, as_text, as_texts, plain, spell_blanks
from difkit.errors import InputError, Remedy
from difkit.settings.base import flag
from difkit.settings.reading import ReadSettings

_SOME_LABELS = 10
_MANY_LABELS = 20
_THIN = 20
_CHANCE = 0.02
# A short run of numbers that begins lower may be grades or regions, and one that begins higher years.
_AGES = 10, 100


def past_the_limit(column: Labels, labels: Sequence[str], settings: ReadSettings) -> InputError:
    """Return the refusal of a column with more labels than the limit."""
    sample = [label for label in labels[:: len(labels) // MOST_GROUPS] if plain(label) not in BLANK_SPELLINGS]
    cause, remedies = _described(column, f"over {MOST_GROUPS:,}", _numbers(sample), None, settings)
    return InputError(f"{cause} The limit is {MOST_GROUPS:,}.", *remedies)


def doubt_groups(column: Labels, settings: ReadSettings) -> list[Caution]:
    """Doubt a counted column whose labels are too many for groups. Refuse it if hardly anybody shares one."""
    present = np.flatnonzero(column.sizes)
    if len(present) <= _SOME_LABELS:
        return []
    sizes, numbers = column.sizes[present], _numbers([column.spelling(number) for number in present.tolist()])
    hopeless = len(present) > _MANY_LABELS and np.median(sizes) <= 2
    # Groups that the user picks by name are meant.
    picked = column.option != "by" and any(column.find(label) is not None for label in settings.focal)
    if not hopeless and (picked or numbers is None or not _is_measured(numbers, sizes)):
        return []
    cause, remedies = _described(column, str(len(present)), numbers, sizes, settings)
    if hopeless:
        raise InputError(cause, *remedies)
    return [Caution(cause, remedies=remedies, stops=True)]


def hardly_labelled(grouping: Grouping, table: CellTable) -> Caution | None:
    """Doubt labels that stand only at the head of each group or class, as when merged cells were saved as text."""
    labelled = sum(grouping.sizes)
    thin = max(grouping.sizes) < _THIN and grouping.unlabelled >= 5 * labelled
    if not (thin or (grouping.unlabelled >= labelled and _only_at_heads(table, grouping.name))):
        return None
    return Caution(
        f"'{grouping.name}' is blank in most rows. If a label stands for the rows below it too, as in merged "
        "cells, fill it in on each of them, or save the merged sheet as .xlsx. If it comes from --join, check "
        "that the identifiers match.",
        stops=True,
    )


def _only_at_heads(table: CellTable, name: str) -> bool:
    """Say whether the first row has a label, and labels follow each other far less often than by chance."""
    if name not in table.names:
        return False
    blank = spell_blanks(as_texts(table.head.column(table.names.index(name))))
    labelled = ~blank.fill_null(True).to_numpy()
    share, together = labelled.mean(), np.count_nonzero(labelled[1:] & labelled[:-1])
    expected = share * labelled.sum()
    return bool(labelled[0] and together <= expected / 3 and share * pdtr(together, expected) < _CHANCE)


def _numbers(labels: Sequence[str]) -> Floats | None:
    numbers = [as_number(plain(label)) for label in labels]
    return None if None in numbers else np.array(numbers)


def _is_measured(numbers: Floats, sizes: Ints) -> bool:
    """Tell ages and scores from the numbers of schools or countries, which start at 1 or lie far apart."""
    uneven = sizes.max() > 3 * sizes.min()
    low, high = np.quantile(numbers, [0.1, 0.9])
    in_a_run = high - low < 1.5 * len(numbers) and numbers.min() % 100 > 1
    if len(numbers) <= _MANY_LABELS:
        return bool(in_a_run and (_AGES[0] <= numbers.min() < _AGES[1] or (uneven and sizes.min() < _THIN)))
    return bool(in_a_run or (numbers % 1).any() or (uneven and np.median(sizes) < _THIN))


def _described(
    column: Labels, count: str, numbers: Floats | None, sizes: Ints | None, settings: ReadSettings
) -> tuple[str, tuple[Remedy, ...]]:
    cause = f"{flag(column.option)} names '{column.name}', which has {count} different values and looks "
    if numbers is None or column.option in ("form", "jackknife_zones"):
        return f"{cause}like an identifier. Name another column.", ()
    order = numbers.argsort()
    below = np.cumsum(np.ones(len(order)) if sizes is None else sizes[order])
    cut = as_text(numbers[order[min(below.searchsorted(below[-1] / 2) + 1, len(order) - 1)]])
    halves = Remedy(
        f"Cut it in two at {cut}, near its median, or write your own cuts",
        {"bands": [*settings.bands, f"{column.name}={cut}"]},
    )
    keeping = "" if column.option == "by" else " To test it uncut, name it with --covariate instead."
    return f"{cause}continuous, so each value would be a group.{keeping}", (halves,)
