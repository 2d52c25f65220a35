"""Run the benchmarks, and print their tables.

python benchmarks/run.py headline                  the table of docs/speed.md
python benchmarks/run.py [small] [large] [huge]    every timing, beside its target

It needs the `test` extra. The comparisons with R need Rscript (or the RSCRIPT variable) with sirt and mirt.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    machine = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}")
    pattern = "headline.py" if "headline" in sys.argv[1:] else "speed_*.py"
    for script in sorted(Path(__file__).parent.glob(pattern)):
        print(f"\n## {script.stem.removeprefix('speed_').capitalize()}", flush=True)
        # A process each, so that one's memory does not slow the next.
        subprocess.run([sys.executable, script, *sys.argv[1:]], check=True)
