"""What the groups are called in a report."""

from collections import Counter

from difkit.analysis.followups.agreement import KEYS
from difkit.analysis.record import AnalysisRecord

# What a pooled reference is called.
REST = "everyone else"
_VAGUE_LABELS = ("yes", "no", "true", "false", "low", "high", "other", "others")


def group_names(record: AnalysisRecord) -> dict[tuple[str, str], str]:
    """Return, by column and label, a name that stands on its own: "female", but "sex 1" and "income low"."""
    compared = record.comparisons.select(KEYS).rows()
    pairs = {(group, label) for group, *labels in compared for label in labels}
    uses, continuous = Counter(label for _, label in pairs), continuous_columns(record)
    names = {
        (group, label): f"{group} {label}" if _is_code(label) or uses[label] > 1 else label
        for group, label in pairs
    }
    for group, reference, focal in compared:
        if group in continuous:
            names[group, reference], names[group, focal] = f"lower {group}", f"higher {group}"
        elif record.settings.pooled:
            names[group, reference] = REST
    return names


def continuous_columns(record: AnalysisRecord) -> set[str]:
    """Return the continuous covariates: the columns that the published methods did not run on."""
    if "continuous" not in record.procedure.steps:
        return set()
    verdict, published = (set(record.items.drop_nulls(name)["group"]) for name in ("effect", "beta2"))
    return verdict - published


def _is_code(label: str) -> bool:
    letter = len(label) < 2 and label.isascii()
    band = label[:1].isdigit() or label.startswith("under ")
    return letter or band or not any(map(str.isalpha, label)) or label.lower() in _VAGUE_LABELS


def comparison_titles(record: AnalysisRecord) -> dict[tuple[str, ...], str]:
    """Return each comparison's title, by its keys."""
    names = group_names(record)
    return {
        (group, reference, focal): f"{names[group, focal]} against {names[group, reference]}"
        for group, reference, focal in record.comparisons.select(KEYS).iter_rows()
    }
