import json
import subprocess
import sys
import tarfile

import pytest

from tests.miniature import ROOT


@pytest.mark.slow
def test_the_benchmark_makes_every_measurement(reference_data, tmp_path):
    with tarfile.open(ROOT / "tests/stored/version-1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    command = [sys.executable, "-m", "benchmarks.quality.documents", f"--model={tmp_path}/int8"]
    command += [f"--data_dir={reference_data}/data", f"--doc2dial_dir={reference_data}/more_data"]
    output = subprocess.check_output(
        [*command, "--limit=2", "--words=20000", "--search=keywords"], cwd=ROOT
    )
    assert [json.loads(line).get("questions") for line in output.splitlines()] == [
        None,
        2,
        2,
        2,
        2,
    ]
