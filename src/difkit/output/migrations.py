"""Read a saved result of any version. An old one says what its release did, whatever today's does."""

from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from difkit.analysis.followups.agreement import KEYS
from difkit.analysis.procedure import Procedure, published_steps
from difkit.analysis.record import AnalysisRecord
from difkit.output.exports import record_type
from difkit.stored import record_tables

_PROCEDURE_1 = Procedure(
    matched_on="total",
    limits={
        "ets": (0.426, 0.638),
        "ets_delta": (1.0, 1.5),
        "ets_ordered": (0.17, 0.25),
        "jodoin_gierl": (0.035, 0.070),
        "zumbo_thomas": (0.13, 0.26),
    },
    crossing_share_of_alpha=0.1,
    fewest_examinees=20,
    steps={},
)


def from_json(saved: dict[str, Any], result_type: type) -> Any:
    """Return the record of a parsed file. Only analyses have changed since version 1."""
    adapter: TypeAdapter[Any] = TypeAdapter(record_type(result_type))
    if saved["format_version"] == 1 and saved["kind"] == "analysis":
        return _from_version_1(adapter.validate_python(saved["result"] | {"procedure": _PROCEDURE_1}))
    return adapter.validate_python(saved["result"])


def _from_version_1(record: AnalysisRecord) -> AnalysisRecord:
    """Return an analysis with the decisions that version 1 did not record, inferred from its tables."""
    fell_back = (pl.col("anchor_verdict") != pl.col("anchor_lr")).any()
    anchor = pl.when(fell_back).then(pl.lit("typical_half")).otherwise(pl.lit("purified"))
    anchors = record.items.group_by(KEYS).agg(verdict_anchor=anchor)
    comparisons = record.comparisons.join(anchors, KEYS, "left", maintain_order="left")
    matched_on = "total" if record.settings.match is None else "outside"
    steps = published_steps(record.settings, record_tables(record), record.missing, bool(record.survey))
    if record.settings.verdict == "corrected" and matched_on == "total":
        steps["verdict_true_score"] = ("DeMars, 2009",)
    elif record.settings.verdict == "corrected":
        steps["verdict_outside_score"] = ()
    if "typical_half" in comparisons["verdict_anchor"]:
        steps["typical_half"] = ()
    procedure = replace(_PROCEDURE_1, matched_on=matched_on, steps=steps)
    return replace(record, comparisons=comparisons, procedure=procedure)
