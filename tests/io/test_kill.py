"""A process that is killed leaves its old output, and nothing else."""

import os
import signal
import subprocess
import sys
import time

import pytest
import recording_files as files

# Stops once the events are written, when the IMU samples are asked for.
CONVERT = """
io.Recording.imu = property(lambda _: wait())
io.convert(io.open("in.raw"), "out.h5")
"""
FILL_FOLDER = """
with output.whole_folder(pathlib.Path("clip")) as folder:
    (folder / "images.txt").touch()
    wait()
"""


@pytest.mark.parametrize(
    ("work", "number"),
    [(CONVERT, signal.SIGKILL), (CONVERT, signal.SIGTERM), (FILL_FOLDER, signal.SIGKILL)],
    ids=["kill", "terminate", "folder"],
)
def test_a_signal_to_the_whole_job(tmp_path, work, number):
    folder = tmp_path / "it's $HOME *"
    folder.mkdir()
    files.evt3(folder / "in.raw", files.random_rows(99))
    (folder / "out.h5").write_text("old")
    code = "import pathlib; from pyevdtl import io; from pyevdtl.io import output\n"
    code += f"import os; os.chdir({str(folder)!r}); wait = lambda: input('ready')\n{work}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as job:
        assert job.stdout.read(5) == b"ready"
        assert len(os.listdir(folder)) == 3
        os.killpg(job.pid, number)
        assert job.wait() == -number
    deadline = time.monotonic() + 30
    while len(os.listdir(folder)) > 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert sorted(os.listdir(folder)) == ["in.raw", "out.h5"]
    assert (folder / "out.h5").read_text() == "old"
