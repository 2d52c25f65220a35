"""Parts go into one record and come out as they were."""

import json

from polars.testing import assert_frame_equal

from difkit.analysis.parts.joining import join, split
from difkit.analysis.parts.names import PartName
from difkit.analysis.record import AnalysisRecord
from difkit.output.exports import as_json
from difkit.output.migrations import from_json
from difkit.stored import record_tables

from support import analysed, exam


def test_unlike_parts_come_back_whole_from_json():
    parts = [
        (PartName("Maths"), analysed(*exam(), methods="std", screen=True)),
        (PartName("Mood", scale="worry"), analysed(*exam(categories=4), adjust="bh")),
    ]
    whole = join(parts, parts[0][1].settings)
    assert whole.items.columns[:3] == ["test", "scale", "item"]
    assert whole.n_examinees == 1600
    assert whole.notes == ("(Mood) The items were read as ordered scores from 0 to 3.",)

    loaded = from_json(json.loads(as_json(whole, "analysis")), AnalysisRecord)
    for (name, alone), (found, part) in zip(parts, split(loaded), strict=True):
        assert found == name
        assert (part.settings, part.notes, part.procedure) == (alone.settings, alone.notes, alone.procedure)
        assert (part.screening is None) == (alone.screening is None)
        assert record_tables(part).keys() == record_tables(alone).keys()
        for title, table in record_tables(alone).items():
            assert_frame_equal(getattr(part, title), table)
