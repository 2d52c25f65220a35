"""Make polars warn of its unstable features, here and in subprocesses. pyproject.toml makes that an error."""

import os

os.environ["POLARS_WARN_UNSTABLE"] = "1"
