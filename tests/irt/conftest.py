import numpy as np
import pytest

from difkit.data.responses import Chunk, Comparisons, Grouping, Responses
from difkit.methods.latent.method import latent_tests
from difkit.settings.methods import MethodSettings
from difkit.tables.matching import Matching


@pytest.fixture(scope="session")
def compare():
    """Return a function from scores and group codes to the comparisons of 0 with 1, 2 with 3, and so on."""

    def comparisons(scores, codes, chunk_rows=None):
        scores, codes = np.ascontiguousarray(scores, np.int8), np.asarray(codes, int)
        sizes, rows = np.bincount(codes), chunk_rows or len(scores)
        whole = Chunk(scores, codes[:, None])
        responses = Responses(
            items=tuple(f"Q{j + 1}" for j in range(scores.shape[1])),
            top=np.maximum(scores.max(axis=0), 1).astype(int),
            groupings=(
                Grouping("group", tuple(map(str, range(len(sizes)))), tuple(sizes.tolist()), 0, (1,)),
            ),
            n_examinees=len(scores),
            chunks=lambda: (whole.rows(slice(start, start + rows)) for start in range(0, len(scores), rows)),
            has_blanks=bool(scores.min() < 0),
        )
        return Comparisons(responses, np.arange(len(sizes)).reshape(-1, 2))

    return comparisons


@pytest.fixture(scope="session")
def latent(compare):
    """Return a function that gives one comparison's columns, without `irt_`, with the `free` items unanchored."""

    def columns(scores, focal, free=(), chunk_rows=None, **options):
        anchors = ~np.isin(range(scores.shape[1]), free)
        found = latent_tests(
            Matching.of(compare(scores, focal, chunk_rows), anchors), MethodSettings(**options)
        )
        return {name.removeprefix("irt_"): values[0] for name, values in found.items()}

    return columns
