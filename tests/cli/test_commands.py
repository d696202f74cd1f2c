"""The commands, as a user runs them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from pyevdtl import io
from pyevdtl.cli import main

START = 5_000_000
SHAPES = {
    "histogram": (1, 2, 4, 8),
    "event_stack": (3, 4, 8),
    "voxel_grid": (5, 4, 8),
    "count_mean_std": (6, 4, 8),
    "time_surface": (2, 4, 8),
    "binned_time_surface": (5, 2, 4, 8),
    "tore": (2, 8, 4, 8),
}


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_recording(tmp_path, monkeypatch):
    """ON at the top left at 0 and 1 ms, then OFF at the bottom right at 25 ms."""
    monkeypatch.chdir(tmp_path)
    t = START + np.array([0, 1000, 25_000])
    np.savez("scene.npz", x=[0, 0, 7], y=[0, 0, 3], t=t, p=[1, 1, 0])


@pytest.fixture
def run(capsys):
    def succeed(command, *more):
        status = main([*command.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    return succeed


def test_info_as_json(run):
    facts = json.loads(run("info scene.npz --json"))
    expected = {"size": [4, 8], "size_source": "inferred", "count": 3, "on": 2, "steps_back": 0}
    assert facts.items() >= (expected | {"t_first": START, "t_last": START + 25_000}).items()


def test_info_labels_only_an_inferred_size(run):
    assert "4 high, 8 wide (inferred" in run("info scene.npz")
    assert "10 high, 20 wide (given)" in run("info scene.npz --size 10x20")


def test_reading_options_reach_the_reader(run):
    Path("a.csv").write_text("a,b,c,d\n2,1,0.5,1\n2,99,0.25,1\n3,1,0.125,0\n")
    options = "--time-unit s --size 4x4 --drop-outside --json"
    for layout in ("--order xytp", "--columns x=a,y=1,t=c,p=d"):
        facts = json.loads(run(f"info a.csv {layout} {options}"))
        assert (facts["count"], facts["t_last"], facts["steps_back"]) == (2, 500_000, 1)


def test_file_names_are_not_markup(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    Path("scene.npz").rename("[bold]a:smile:.npz")
    assert "[bold]a:smile:.npz" in run("info [bold]a:smile:.npz")
    assert "[bold]a:smile:.png" in run("render [bold]a:smile:.npz")


def test_render_draws_on_and_off_upright(run):
    run("render scene.npz")
    image = np.asarray(Image.open("scene.png")).astype(int)
    assert image.shape == (320, 640, 3)
    assert image[0, 0, 0] > image[0, 0, 2] + 100
    assert image[-1, -1, 2] > image[-1, -1, 0] + 100
    assert not image[0, -1].any()


@pytest.mark.parametrize("name", SHAPES)
def test_each_representation_renders_and_saves_its_tensor(run, name):
    run(f"render scene.npz -r {name} -o a.PNG --npy a.npy")
    assert np.load("a.npy").shape == SHAPES[name]
    assert Image.open("a.PNG").format == "PNG"


def test_all_on_one_sheet(run):
    run("render scene.npz -r all --npy a.npy")
    assert {name: np.load(f"a_{name}.npy").shape for name in SHAPES} == SHAPES


@pytest.mark.parametrize(
    ("window", "off_on"),
    [
        ("--start 5.001s --end 5025000us", [0, 1]),
        ("--start +0ms --duration 2ms", [0, 2]),
        ("--end +26ms --duration 2ms", [1, 0]),
        ("--start +1ms", [1, 1]),
        ("--duration 1ms", [0, 1]),
        ("--count 2", [0, 2]),
    ],
)
def test_window_options(run, window, off_on):
    run(f"render scene.npz --npy a.npy {window}")
    assert np.load("a.npy").sum(axis=(0, 2, 3)).tolist() == off_on


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv", "a.mov"])
def test_a_video_has_a_frame_for_every_window(run, name):
    run(f"render scene.npz -o {name} --duration 10ms --npy a.npy")
    assert np.load("a.npy").sum(axis=(1, 2, 3, 4)).tolist() == [2, 0, 1]
    video = cv2.VideoCapture(name)
    frames = [video.read()[1] for _ in range(4)]
    assert [frame[20, 20, 2] > 200 for frame in frames[:3]] == [True, False, False]
    assert frames[3] is None


def test_the_street_is_plain_to_see(run, shared_data):
    run("render", shared_data / "formats/street_evt3.raw")
    lit = np.asarray(Image.open("street_evt3.png")).max(axis=2) > 100
    assert lit.shape == (720, 1280)
    assert lit[290:400, 780:950].mean() > 0.2  # a parked car
    assert lit[:150, 450:550].mean() < 0.05  # the sky


def test_convert(run):
    assert "3 events" in run("convert scene.npz out.h5")
    assert io.read("out.h5").x.tolist() == [0, 0, 7]


def test_demo_needs_no_file(run):
    out = run("demo")
    assert "simulated" in out
    assert out.count("events/s") == 1 + len(SHAPES)
    for name in (*SHAPES, "all"):
        assert np.asarray(Image.open(f"pyevdtl-demo/{name}.png")).max() == 255
    assert float(out.partition("Expected Feature Age of ")[2][:4]) > 0.8
    assert Image.open("pyevdtl-demo/tracks.gif").n_frames == 50


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("info gone.raw", "gone.raw: No such file"),
        (
            "info floats.csv",
            "floats.csv: the times are floats such as 1.5 in no unit; give --time-",
        ),
        ("info scene.npz --size 2x2", "give --size, or use --drop-outside"),
        ("info scene.npz --size 99999x99999", "out of range"),
        ("info scene.npz --size big", "--size takes"),
        ("info scene.npz --columns x=1", "--columns takes"),
        ("info", "Missing argument"),
        ("info scene.npz --nonsense", "--nonsense"),
        ("render scene.npz -r cube", "no representation 'cube'"),
        ("render scene.npz --bins 999999999999 -o a.mp4 --npy a.npy", "bins"),
        ("render scene.npz -r time_surface --bins 2", "has no bins"),
        ("render scene.npz --duration 20", "a number and a unit"),
        ("render scene.npz --duration 0ms", "must be from 1us"),
        ("render scene.npz --start 9s", "outside the recording"),
        ("render scene.npz --start +5ms --end +2ms", "is not after"),
        ("render scene.npz --start 0s --duration 1us -o a.mp4", "over the limit"),
        ("render scene.npz -o a.doc", "must end in .png"),
        ("render scene.npz -o nowhere/a.png", "nowhere/a.png: No such file"),
        ("convert scene.npz scene.npz", "overwrite the input"),
        ("convert scene.npz a.txt", "must end in .h5"),
        ("convert scene.npz a.h5 --size 2x2", "lies outside"),
        ("demo -o scene.npz", "scene.npz: File exists"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(capfd, command, cause):
    Path("floats.csv").write_text("x,y,t,p\n1,2,1.5,1\n")
    assert main(command.split()) != 0
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert sorted(path.name for path in Path().iterdir()) == ["floats.csv", "scene.npz"]


def test_without_the_extra_the_command_says_what_to_install():
    code = "import runpy, sys; sys.modules['typer'] = None; "
    code += "runpy.run_module('pyevdtl', run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "[cli]" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_conversion_leaves_nothing(number):
    # The signal arrives once the events are written, when the IMU samples are asked for.
    code = f"""
import signal
from pyevdtl import cli, io
io.Recording.imu = property(lambda _: signal.raise_signal({int(number)}))
cli.main(["convert", "scene.npz", "out.h5"])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (-number, "")
    assert [path.name for path in Path().iterdir()] == ["scene.npz"]
