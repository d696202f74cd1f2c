"""Lenses against OpenCV, calibration files, and `rectify`."""

import json

import cv2
import numpy as np
import pytest
from cases import random_events
from hypothesis import given
from hypothesis import strategies as st

import pyevdtl as ev
from pyevdtl.geometry.calibration import pixel_grid

K = np.array([[199.1, 0, 132.2], [0, 198.8, 110.7], [0, 0, 1]])
RADTAN = (-0.368, 0.151, -0.0003, -0.0008, 0.01)
FISHEYE = (-0.04, 0.02, -0.01, 0.002)
LENSES = [("radtan", RADTAN), ("radtan", (*RADTAN, 0.02, 0.01, 0.003)), ("fisheye", FISHEYE)]


def project(ideal, model, coefficients):
    rays, still = np.append(ideal, np.ones_like(ideal[..., :1]), -1).reshape(1, -1, 3), np.zeros(3)
    function = cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    return function(rays, still, still, K, np.array(coefficients))[0].reshape(ideal.shape)


@pytest.mark.parametrize(("model", "coefficients"), LENSES)
def test_every_pixel_against_opencv(model, coefficients):
    camera, pixels = ev.Calibration(K, coefficients, model), pixel_grid((180, 240))
    np.testing.assert_allclose(
        project(camera.normalize_points(pixels), model, coefficients), pixels, atol=1e-6
    )
    np.testing.assert_allclose(
        camera.distort_points(camera.rectify_map((180, 240))), pixels, atol=1e-3
    )


@given(st.floats(-0.3, 0.3), st.floats(0.05, 0.2), st.floats(-0.7, 0.7), st.floats(-0.7, 0.7))
def test_undistorting_inverts_any_usual_lens(k1, k2, x, y):
    ideal, coefficients = np.array([[x, y]]), (k1, k2, 0.001, -0.002)
    found = ev.Calibration(K, coefficients).normalize_points(project(ideal, "radtan", coefficients))
    np.testing.assert_allclose(found, ideal, atol=1e-8)


def test_a_pixel_without_a_ray_lands_outside():
    camera = ev.Calibration((40, 40, 50, 50), (-0.4, 0, 0, 0))
    assert np.isnan(camera.undistort_points([[99, 99]])).all()
    events = ev.Events([99, 50], [99, 50], [0, 1], [1, 1], (100, 100))
    assert ev.histogram(ev.rectify(events, camera)).nonzero()[2:] == ([50], [50])


def test_images_against_opencv():
    image = cv2.GaussianBlur(np.random.default_rng(0).random((180, 240), np.float32), (0, 0), 2)
    expected = cv2.undistort(image, K, np.array(RADTAN))
    np.testing.assert_allclose(
        ev.Calibration(K, RADTAN).undistort_image(image), expected, atol=3e-3
    )


KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [199.1, 198.8, 132.2, 110.7]
  distortion_model: equidistant
  distortion_coeffs: [-4e-2, 0.02, -0.01, 0.002]
  resolution: [240, 180]
"""
ROS = f"""image_width: 240
image_height: 180
camera_matrix: {{rows: 3, cols: 3, data: {K.ravel().tolist()}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {list(RADTAN)}}}
"""
ROW = [199.1, 198.8, 132.2, 110.7, *RADTAN]


@pytest.mark.parametrize(
    ("name", "text", "distortion", "size"),
    [
        ("calib.txt", " ".join(map(str, ROW)), RADTAN, None),
        (
            "CALIB.CSV",
            f"My camera\n\n{';'.join(map(str, ROW))}\r\n".replace(".", ","),
            RADTAN,
            None,
        ),
        (
            "named.csv",
            ",K3,K2,K1,P1,P2,rms,CX,CY,FX,FY\n0,.01,.151,-.368,-3e-4,-8e-4,.2,132.2,110.7,199.1,198.8",
            RADTAN,
            None,
        ),
        (
            "wide.txt",
            f"fx fy cx cy k1 k2 k3 k4\n{' '.join(map(str, [*ROW[:4], *FISHEYE]))}",
            FISHEYE,
            None,
        ),
        (
            "radial.txt",
            "fx fy cx cy k1 k2\n199.1 198.8 132.2 110.7 -0.3 0.1",
            (-0.3, 0.1, 0, 0),
            None,
        ),
        ("windows.yaml", "\ufeff" + KALIBR.replace("\n", "\r\n"), FISHEYE, (180, 240)),
        (
            "tabs.json",
            json.dumps({"Camera Matrix": K.tolist(), "dist_coeff": RADTAN}, indent="\t"),
            RADTAN,
            None,
        ),
        ("chain.yaml", KALIBR, FISHEYE, (180, 240)),
        ("ros.yaml", ROS, RADTAN, (180, 240)),
        ("a.json", json.dumps({"K": K.tolist(), "dist": [RADTAN]}), RADTAN, None),
    ],
)
def test_files(tmp_path, name, text, distortion, size):
    (tmp_path / name).write_bytes(text.encode())
    camera = ev.Calibration.read(tmp_path / name)
    assert (camera.matrix.tolist(), camera.distortion, camera.size) == (
        K.tolist(),
        distortion,
        size,
    )
    assert camera.model == ("fisheye" if distortion == FISHEYE else "radtan")


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_opencvs_own_files(tmp_path, suffix):
    path = tmp_path / f"camera.{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", np.array([FISHEYE]))
    storage.release()
    with pytest.raises(ValueError, match="could be radtan or fisheye"):
        ev.Calibration.read(path)
    camera = ev.Calibration.read(path, model="fisheye")
    assert (camera.matrix.tolist(), camera.distortion) == (K.tolist(), FISHEYE)


def test_the_real_eds_file_has_two_cameras(shared_data):
    path = shared_data / "tracks" / "eds_calib.yaml"
    with pytest.raises(ValueError, match="'cam0', 'cam1'; pick one"):
        ev.Calibration.read(path)
    assert ev.Calibration.read(path, "cam1").matrix[0, 0] == pytest.approx(560.852, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "1 2 3 4 5", "5 columns"),
        ("a.txt", "0 200 3 4", "positive focal"),
        ("a.txt", "fx fy cx cy d0 d1 d2 d3\n1 2 3 4 0 0 0 0", "among the columns d0, d1"),
        ("a.txt", "cx cy f1 f2\n1 2 3 4", "among the columns cx, cy"),
        (
            "a.json",
            '{"K": [1, 2, 3, 4], "k1": 0.1}',
            "one list of distortion coefficients; found k1",
        ),
        ("a.yaml", "a:\n\tb: 1", "not valid YAML or JSON: line 2"),
        ("a.yaml", "a: 1", "found no camera"),
        ("a.xml", "<a", "cannot parse"),
        ("a.yaml", KALIBR.replace("pinhole", "omni"), "omni camera model"),
        ("a.yaml", KALIBR.replace("equidistant", "fov"), "fov lens model"),
        ("a.yaml", KALIBR.replace("0.02", "two"), "more than numbers"),
    ],
)
def test_bad_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        ev.Calibration.read(tmp_path / name)


@pytest.mark.parametrize("rounded", [False, True])
def test_rectify_by_a_map(convert, rounded):
    samples = [random_events(count, seed=count).replace(window=(0, 10**5)) for count in (90, 0, 7)]
    table = np.random.default_rng(0).uniform(-4, 19, (13, 17, 2)).astype(np.float32)
    batch = ev.rectify(convert(ev.collate(samples)), table, rounded).numpy()
    for sample, moved in zip(samples, batch, strict=True):
        places = np.rint(table[sample.y, sample.x]) if rounded else table[sample.y, sample.x]
        kept = ((places >= 0) & (places < (17, 13))).all(1) | (not rounded)
        np.testing.assert_array_equal(np.stack([moved.x, moved.y], 1), places[kept])
        assert (moved.t.tolist(), moved.window) == (sample.t[kept].tolist(), (0, 10**5))


def test_rectify_refuses_what_would_be_wrong():
    events, camera = random_events(9), ev.Calibration(K, RADTAN)
    with pytest.raises(ValueError, match="rectified already"):
        ev.rectify(ev.rectify(events, camera), camera)
    with pytest.raises(ValueError, match=r"\(13, 17, 2\), got \(17, 13, 2\)"):
        ev.rectify(events, np.zeros((17, 13, 2)))
    with pytest.raises(ValueError, match=r"for a size of \(180, 240\)"):
        ev.rectify(events, ev.Calibration(K, size=(180, 240)))
