"""The simulated exam of `difkit demo` and of the app."""

from typing import Any

import polars as pl

from difkit.api.simulation import Simulation, simulate

GROUP = "field"
# The English exam of Fidalgo, Alavi and Amirian (2014) had 75 multiple-choice items, a reliability of .90,
# and 200 candidates from each of two fields, about 0.2 SD apart.
REFERENCE, FOCAL = "science", "humanities"
EXAM: dict[str, Any] = {
    "items": 75,
    "group_size": 200,
    "model": "3pl",
    "a": "lognormal(-0.35,0.2)",
    "b": "normal(0,0.8)",
    "gap": 0.2,
    "dif": [
        "uniform,item=Q6,a=1.2,b=-0.6,shift=1",
        "nonuniform,item=Q24,a=1.8,b=0,a_ratio=0.15",
        "uniform,item=Q40,a=1,b=-0.3,shift=0.7",
        "uniform,item=Q55,a=1.1,b=0.4,shift=0.9,favors=focal",
        "mixed,item=Q69,a=1.5,b=-0.7,shift=0.9,a_ratio=0.4",
    ],
}


def demo_exam() -> tuple[Simulation, pl.DataFrame]:
    """Return the simulation, and its responses with the groups named."""
    exam = simulate(**EXAM)
    field = pl.col("group").replace({"reference": REFERENCE, "focal": FOCAL})
    return exam, exam.responses.select(field.alias(GROUP), pl.exclude("group"))
