"""Feature Age, and the track files that it reads."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyevdtl.io.tracks import Track, read_points, read_tracks, write_tracks
from pyevdtl.tracker import score


def still(seconds, x=0.0):
    seconds = np.asarray(seconds, float)
    return Track(seconds, np.stack([np.broadcast_to(x, seconds.shape), 0 * seconds], 1))


TRUTH = {0: still(range(6))}


@pytest.mark.parametrize("protocol", ["strict", "authors"])
def test_the_authors_scores(shared_data, protocol):
    folder = shared_data / "tracks"
    for clip, cases in json.loads((folder / "expected.json").read_text()).items():
        truth = read_tracks(folder / "truth" / f"{clip}.gt.txt")
        frozen = {i: Track(t[0] + np.array([0, 9]), xy[[0, 0]]) for i, (t, xy) in truth.items()}
        for case, expected in cases.items():
            tracks = frozen if case == "never_moves" else folder / "predicted" / f"{clip}.txt"
            wanted = expected["fa"], expected["efa"], expected["inlier_ratio"]
            assert score(tracks, truth, protocol)[:3] == pytest.approx(wanted, abs=1e-9, rel=0)


def test_a_folder_of_clips(shared_data, command):
    folder = shared_data / "tracks"
    facts = json.loads(command("tracker score --json", folder / "predicted", folder / "truth"))
    assert facts["feature_age"] == pytest.approx(0.81439328, abs=1e-8)
    assert facts["expected_feature_age"] == pytest.approx(0.80765502, abs=1e-8)
    assert (len(facts["clips"]), len(facts["clips_without_predictions"])) == (5, 4)


@pytest.mark.parametrize(("failure", "age"), [*enumerate([0, 0, 0.2, 0.4, 0.6, 1], 1)])
def test_the_age_stops_two_samples_before_the_failure(failure, age):
    wrong = still(range(6), 99.0 * (np.arange(6) >= failure))
    assert score({0: wrong}, TRUTH).expected_feature_age == pytest.approx(age)


def test_an_error_on_a_threshold_passes_it():
    result = score({0: still(range(6), 3)}, TRUTH)
    assert result[:3] == pytest.approx([29 / 31] * 3)


@pytest.mark.parametrize(("end", "strict"), [(4.01, 1), (4, 0.6), (3.5, 0.4), (0.5, 0)])
def test_giving_up_fails_there(end, strict):
    tracks = {0: still([0, end]), 1: TRUTH[0]}
    truth = TRUTH | {1: TRUTH[0]}
    assert score(tracks, truth).expected_feature_age == pytest.approx((1 + strict) / 2)
    assert score(tracks, truth, "authors").expected_feature_age == 1


def test_a_missing_track_scores_0_and_an_extra_one_nothing():
    tracks, truth = {0: TRUTH[0], 9: still([2, 3], 50)}, TRUTH | {1: TRUTH[0]}
    assert score(tracks, truth)[:4] == (1, 0.5, 0.5, 2)
    assert score(tracks, truth, "authors")[:4] == (1, 1, 1, 1)


def test_a_shift_in_time_is_reported(command):
    write_tracks("truth.txt", TRUTH)
    write_tracks("late.csv", {0: still(np.arange(6) + 0.044)})
    assert "shifted by -0.044000 s" in command("tracker score late.csv truth.txt")


@given(st.lists(st.floats(0, 40), min_size=1, max_size=9))
def test_against_a_plain_loop(errors):
    times, ages = np.arange(len(errors) + 1.0) ** 1.5, []
    for threshold in range(1, 32):
        failure = next((k for k, error in enumerate(errors, 1) if error > threshold), None)
        ages.append(1 if failure is None else times[max(failure - 2, 0)] / times[-1])
    # The prediction runs on, so that its last sample is not extrapolated.
    predicted = still([*times, 99], [0, *errors, 0])
    assert score({0: predicted}, {0: still(times)})[1] == pytest.approx(np.mean(ages), abs=0.033)


@pytest.mark.parametrize(
    "text",
    [
        "7 0.5 1.25 2\n7 0.75 3 4\n",
        "7.0 0.75 3 4\r\n\r\n7.0 0.5 1.25 2\r\n7 0.5 1.25 2",
        "\ufeffMy tracks\nID;Seconds;X;Y\n7;0,5;1,25;2\n;;;\n7;0,75;3;4\n",
        "id,seconds,x,y,confidence\n7,0.5,1.25,2,1\n7,0.75,3,4,0.5\n",
        ",y,x,time [ms],track_id\n0,2,1.25,500,7\n1,4,3,750,7\n",
        '# id t x y\n"7"\t"0.5"\t1.25\t2\n7\t0.75\t3\t4  # last\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "tracks.txt").write_text(text, newline="")
    ((number, (seconds, positions)),) = read_tracks(tmp_path / "tracks.txt").items()
    assert (number, seconds.tolist(), positions.tolist()) == (7, [0.5, 0.75], [[1.25, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no rows"),
        ("0 0 1 2\n0 1 nan 2\n", "line 2"),
        ("0 0 1 2\n0 1 2\n", "line 2"),
        ("0 0 1 2\n0 1 2 3 4\n", "line 2"),
        ("0.5 0 1 2\n", "id 0.5 is not a whole number"),
        ("0 0 1 2\n0 0 1 3\n", "two positions at 0.0 s"),
        ("0 0 1 2 3 4\n", "6 columns"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "tracks.txt").write_text(text)
    with pytest.raises(ValueError, match=f"tracks.txt: .*{message}"):
        read_tracks(tmp_path / "tracks.txt")


def test_points_are_the_earliest_rows_in_file_order(tmp_path):
    path = tmp_path / "points.txt"
    path.write_text("5 1644768488.628753 1 2\n5 1644768489 9 9\n2 1644768488.628753 3 4\n")
    points = read_points(path)
    assert (points.ids.tolist(), points.time) == ([5, 2], 1644768488628753)
    path.write_text("x,y\n1,2\n3,4\n")
    assert (read_points(path).positions.tolist(), read_points(path).time) == (
        [[1, 2], [3, 4]],
        None,
    )
