"""Make exam.xls, which no Python library here can write. Made with LibreOffice 7.4.7.

PYTHONPATH=tests python tests/references/formats/make_xls.py
"""

import subprocess
import tempfile
from pathlib import Path

from support import as_frame, exam

with tempfile.TemporaryDirectory() as folder:
    as_frame(*exam(60, 12)).write_excel(source := Path(folder) / "exam.xlsx")
    subprocess.run(
        ["soffice", "--headless", "--convert-to", "xls", "--outdir", Path(__file__).parent, source],
        check=True,
    )
