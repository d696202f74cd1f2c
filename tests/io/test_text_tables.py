"""The other text inputs: inertial samples, poses, tracks, points, settings and a clip's facts."""

import numpy as np
import pytest

from pyevdtl import io
from pyevdtl.io.poses import read_poses
from pyevdtl.io.tracks import read_points, read_tracks


@pytest.fixture
def write(tmp_path):
    (tmp_path / "events.txt").write_text("0.000001 2 3 1\n")

    def written(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    "text",
    [
        "1700000000.000001499 9.80665 0 -1 0 0.5 3.14159265\n",
        "sep=;\r\nGZ;GY;GX;AZ;AY;AX;Time;\r\n3,14159265;0,5;0;\u22121;0;9,80665;1700000000,000001;\r\n",
        "#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],"
        "a_RS_S_x [m s^-2],a_RS_S_y [m s^-2],a_RS_S_z [m s^-2]\n"
        "1700000000000001499,0,0.5,3.14159265,9.80665,0,-1\n",
        "# id timestamp ang_vel_x ang_vel_y ang_vel_z lin_acc_x lin_acc_y lin_acc_z\n"
        "0 1700000000.000001 0 0.5 3.14159265 9.80665 0 -1\n",
        "t,gyro_x,gyro_y,gyro_z,AccX,AccY,AccZ\nus,rad/s,rad/s,deg/s,g,g,m/s2\n"
        "1700000000000001,0,0.5,180,1,0,-1\n",
    ],
)
def test_inertial_samples(write, text):
    (imu,) = io.open(write("imu.txt", text).parent).imu
    assert imu["t"] == 1_700_000_000_000_001
    values = [*imu["acceleration"], *imu["angular_velocity"]]
    np.testing.assert_allclose(values, [9.80665, 0, -1, 0, 0.5, np.pi], rtol=1e-8)


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1 2 3 0 0.6 0 0.8\n1.5 1 2 4 0 0 0 1\n",
        "# timestamp tx ty tz qx qy qz qw\n0.5 1 2 3 0 0.6 0 0.8\n1.5 1 2 4 0 0 0 1\n",
        ",Time,X,Y,Z,QW,QX,QY,QZ\n0,0.5,1,2,3,0.8,0,0.6,0\n1,1.5,1,2,4,1,0,0,0\n",
        "t_ms,pos.x,pos.y,pos.z [mm],rot.w,rot.x,rot.y,rot.z\n"
        "500,1,2,3000,0.8,0,0.6,0\n1500,1,2,4000,1,0,0,0\n",
        "t_ms a b c d e f g\n500 1 2 3 0 0.6 0 0.8\n1500 1 2 4 0 0 0 1\n",
    ],
)
def test_poses(write, text):
    poses = read_poses(write("poses.txt", text))
    assert poses.times.tolist() == [500_000, 1_500_000]
    np.testing.assert_allclose(poses.positions, [[1, 2, 3], [1, 2, 4]])
    np.testing.assert_allclose(poses.quaternions, [[0, 0.6, 0, 0.8], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "index,id,t,x,y\n0,7,0.5,1.25,2\n",
        "Unnamed: 0,V,U,Track,Time (ms),Note\n0,2,1.25,7,500,first\n",
        "id,t,x,y,confidence\n7,0.5,1.25,2,\n",
        "# id t x y\n7 0.5 1.25 2 0.9\n",
        "# Tracked feature points, listed\n7 0.5 1.25 2\n",
        "7.0e+00 5.0e-01 1.25e+00 2.0e+00\n",
    ],
)
def test_tracks(write, text):
    ((number, (seconds, positions)),) = read_tracks(write("tracks.txt", text)).items()
    assert (number, seconds.tolist(), positions.tolist()) == (7, [0.5], [[1.25, 2]])


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("1,5 2,5\n3 4\n", None),
        ("1.5, 2.5\n3, 4\n", None),
        ("Count,2\n\n,Y,X\n0,2.5,1.5\n1,4,3\n", None),
        ("x,y,score\n1.5,2.5,9\n3,4,8\n", None),
        ("t,x,y\n0.25,1.5,2.5\n0.25,3,4\n", 250_000),
    ],
)
def test_points(write, text, time):
    points = read_points(write("points.csv", text))
    assert (points.ids.tolist(), points.time) == ([0, 1], time)
    assert points.positions.tolist() == [[1.5, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("read", "text", "fault"),
    [
        (read_poses, "t x y z w a b c\n0 1 2 3 1 0 0 0\n", "cannot tell .* among the columns t, x"),
        (read_poses, "0 (1) (2) (3) 0 0 0 1\n1 1 2 3 0 0 0 1\n", r"line 1, column 2: '\(1\)'"),
        (read_poses, "1700000000000000000 1 2 3 0 0 0 1\n", "do not look like seconds.*t_ns"),
        (read_tracks, "x,y,when,id\n1,2,3,4\n", "among the columns x, y, when, id"),
        (read_tracks, "x y t id\n0 1 2 3 4\n", "names x, y, t, id, but line 2 has 5 columns"),
        (read_tracks, "id,t [min],x,y\n1,2,3,4\n", "'min' is unknown"),
        (read_tracks, "0 0 1 2\n0 10000 1 2\n", "do not look like seconds"),
        (read_tracks, "0,7,0.5,20,30\n", "fifth column is not a confidence"),
        (read_tracks, "0,1,2,3\n7,0.5,1,2\n", "pandas's numbers"),
        (read_points, "NaN,2\n3,4\n", "line 1, column 1: 'NaN'"),
        (read_points, "x;y\n1,5;1.208,07\n", "line 2, column y: .*no thousands separators"),
        (read_points, "x,y\n1e999,2\n", "line 2, column x: '1e999' is too large"),
    ],
)
def test_faults_and_ambiguities_are_named(write, read, text, fault):
    with pytest.raises(ValueError, match=rf"a\.txt: .*{fault}"):
        read(write("a.txt", text))


def test_excels_unicode_text_is_named_as_the_cause(write):
    with pytest.raises(ValueError, match=r"a\.txt: .*UTF-16.*save it as UTF-8"):
        read_points(write("a.txt", "x\ty\r\n1\t2\r\n", "utf-16"))


@pytest.fixture
def settings(write, tmp_path):
    config = pytest.importorskip("pyevdtl.training.config")
    return lambda text: config.read_config(
        config.RunConfig, [str(write("a.yaml", text))], tmp_path / "presets", []
    )


def test_settings_from_windows(settings):
    found = settings("\ufeffout: 'C:\\runs\\new'\r\nlearning_rate: 3e-4  # \xb5\r\n")
    assert (found.out, found.learning_rate) == ("C:\\runs\\new", 3e-4)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('out: "C:\\runs\\new"', "single quotes"),
        ("out: a\n\tsteps: 5", "line 2"),
        ("out: a\nlearning_rate: 0,001", "learning_rate: .*0,001"),
        ("out: a\nsteps: 5\nsteps: 6", "line 3: .*duplicate"),
        ("5", "lines of key: value"),
    ],
)
def test_faults_in_settings_name_the_file(settings, text, fault):
    with pytest.raises(ValueError, match=rf"a\.yaml: .*{fault}"):
        settings(text)


def test_a_clips_facts(write):
    clip = pytest.importorskip("pyevdtl.tracker.clip").Clip
    assert clip(write("clip.json", '\ufeff{"period": 2000}\r\n').parent).period == 2000
    for text in ("[]", '{"period": "2000"}', '{"period": 0}', '{"sequence": null}', "{"):
        with pytest.raises(ValueError, match=r"clip\.json: "):
            clip(write("clip.json", text).parent)
