"""The parameter file and the docs' tables come from the settings' declarations."""

import subprocess
import sys

from support import ROOT


def test_the_parameter_file_and_the_docs_tables_are_current():
    result = subprocess.run(
        [sys.executable, ROOT / "tools" / "write_reference.py", "--check"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
