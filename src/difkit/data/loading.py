"""Turn a table in memory or a plain file into responses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from difkit.data.arguments import data_paths
from difkit.data.names import find, fold, select
from difkit.data.responses import BLANK, Chunk, Grouping, Responses, Survey
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings


def load_responses(
    data: Any, settings: ReadSettings, columns: Mapping[str, Any] | None = None, *, keep_answers: bool = False
) -> Responses:
    """Read and score `data`."""
    if paths := data_paths(data):
        read = (
            pl.read_parquet if paths[0].suffix == ".parquet" else lambda p: pl.read_csv(p, null_values="NA")
        )
        data = pl.concat([read(path) for path in paths])
    if hasattr(data, "columns"):
        table = {str(name): data[name].to_numpy() for name in data.columns}
    else:
        table = {f"Q{j}": column for j, column in enumerate(np.asarray(data).T, 1)}
    table.update({name: np.asarray(values) for name, values in (columns or {}).items()})
    names = list(table)

    def one(option: str) -> Any:
        name = getattr(settings, option)
        return None if name is None else table.pop(names[find(name, names, option)])

    labelled = [_labels(table.pop(names[find(name, names, "group")])) for name in settings.group]
    match, form, weight, cluster = one("match"), one("form"), one("weights"), one("cluster")
    replicates = [table.pop(names[i]) for i in select(settings.replicate_weights, names, "replicate_weights")]
    excluded = select(settings.exclude, names, "exclude")
    items = [names[i] for i in select(settings.items or ["*"], names, "items") if i not in excluded]
    items = [name for name in items if name in table]
    values = np.column_stack([table[name] for name in items]).astype(float)
    values[np.isin(values, np.array(settings.missing_codes, float))] = np.nan
    lowest = int(np.nanmin(values))
    scores = np.nan_to_num(values - lowest, nan=0 if settings.missing == "wrong" else BLANK).astype(np.int8)
    groupings = []
    for name, (labels, codes) in zip(settings.group, labelled, strict=True):
        sizes = np.bincount(codes + 1, minlength=len(labels) + 1)
        ref = (
            find(settings.reference[0], labels, "reference")
            if settings.reference
            else int(sizes[1:].argmax())
        )
        focal = select(settings.focal, labels, "focal") or [i for i in range(len(labels)) if i != ref]
        if not focal:
            raise InputError(f"'{name}' holds one group only. Name another column with --group.")
        groupings.append(Grouping(name, labels, tuple(sizes[1:].tolist()), ref, tuple(focal), int(sizes[0])))
    forms, form = ((), None) if form is None else _labels(form)
    clusters, cluster = ((), None) if cluster is None else _labels(cluster)
    if weight is None and clusters:
        weight = np.ones(len(scores))
    r = len(replicates)
    factors = {"fay": 1 / max(r, 1) / (1 - settings.fay) ** 2, "brr": 1 / max(r, 1), "jk1": 1 - 1 / max(r, 1)}
    factor = {**factors, "jk2-full": 0.5}.get(settings.replicate_method or "", 1.0)
    chunk = Chunk(
        np.ascontiguousarray(scores),
        np.array([codes for _, codes in labelled], int).reshape(-1, len(scores)).T,
        form,
        None if match is None else match.astype(float),
        None if weight is None else weight.astype(float),
        np.column_stack(replicates).astype(float) if r else None,
        cluster,
    )
    return Responses(
        tuple(items),
        np.full(len(items), max(int(scores.max()), 1)),
        tuple(groupings),
        len(scores),
        lambda: [chunk],
        bool(scores.min() < 0),
        forms,
        match is not None,
        None if weight is None else Survey(len(clusters), r, factor),
        lowest,
    )


def _labels(values: Any) -> tuple[tuple[str, ...], Any]:
    labels, codes = np.unique(
        ["" if v is None or v != v else fold(str(v)) for v in values], return_inverse=True
    )
    blank = int(labels[0] == "")
    return tuple(labels[blank:].tolist()), codes - blank
