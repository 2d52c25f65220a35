"""Notice a continuous covariate that its mean and SD do not describe."""

from collections.abc import Iterator

import numpy as np

from difkit.arrays import Floats
from difkit.cautions import Caution
from difkit.data.responses import Responses
from difkit.errors import Remedy
from difkit.settings.analysis import AnalyzeSettings

# Values this many SDs from the mean decide a slope by themselves once they hold this share of the variance.
FAR, DECISIVE = 6, 0.2


def lopsided(responses: Responses, mean: Floats, sd: Floats, settings: AnalyzeSettings) -> Iterator[Caution]:
    """Yield a caution for each such covariate. The chunks hold them standardized, by `mean` and `sd`."""
    for c, covariate in enumerate(responses.covariates):
        if covariate.labels is not None:
            continue
        z = np.concatenate([np.asarray(chunk.covariates)[:, c] for chunk in responses.people()])
        far = z[np.abs(z) > FAR]
        if stops := bool(far @ far > DECISIVE * (z @ z)):
            text = (
                f"In {len(far):,} of the rows, '{covariate.name}' is over {FAR} SD from its mean, and those would "
                "decide its effects. Mend them if they are mistakes, or else take its logarithm."
            )
        elif z.any() and (z.min() > -1 or z.max() < 1):
            text = f"'{covariate.name}' is so skewed that one of the two values at which it is compared never occurs."
        else:
            continue
        thirds = np.quantile(mean[c] + sd[c] * z, [1 / 3, 2 / 3])
        cuts = dict.fromkeys(f"{cut:.4g}" for cut in thirds if cut > mean[c] + sd[c] * z.min())
        bands = f"{covariate.name}={','.join(cuts or [f'{mean[c]:.4g}'])}"
        yield Caution(text, (), (Remedy("Compare bands of it", {"bands": (*settings.bands, bands)}),), stops)
