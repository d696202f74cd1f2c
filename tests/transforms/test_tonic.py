import pickle

import numpy as np
import pytest

import pyevdtl as ev
from pyevdtl import transforms

tonic = pytest.importorskip("tonic")

SENSOR = (24, 18, 2)
CASES = [
    ("ToFrame", {"time_window": 7000}),
    ("ToFrame", {"time_window": 7000.5, "overlap": 1200, "include_incomplete": True}),
    ("ToFrame", {"time_window": 7000, "start_time": 3000, "end_time": 40_000}),
    ("ToFrame", {"event_count": 700, "overlap": 100}),
    ("ToFrame", {"event_count": 700, "include_incomplete": True}),
    ("ToFrame", {"event_count": 10**6}),
    ("ToFrame", {"n_time_bins": 7}),
    ("ToFrame", {"n_time_bins": 7, "overlap": 0.3}),
    ("ToFrame", {"n_event_bins": 7}),
    ("ToFrame", {"n_event_bins": 7, "overlap": 0.3}),
    ("ToImage", {}),
    ("ToVoxelGrid", {"n_time_bins": 4}),
    ("ToTimesurface", {"dt": 9000, "tau": 20_000}),
    ("ToTimesurface", {"dt": 9000.3, "tau": 2000}),
    ("ToAveragedTimesurface", {}),
    ("ToAveragedTimesurface", {"surface_size": 3, "cell_size": 7, "decay": "lin", "tau": 900}),
    ("Denoise", {"filter_time": 900}),
    ("RefractoryPeriod", {"delta": 3000}),
    ("DropPixel", {"coordinates": [(3, 4), (0, 17), (99, 99)]}),
    ("DropPixel", {"hot_pixel_frequency": 150}),
]
every_case = pytest.mark.parametrize(("name", "settings"), CASES, ids=[f"{n}{s}" for n, s in CASES])


def structured(x, y, t, p, polarity="i1"):
    rows = np.empty(len(x), [("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", polarity)])
    rows["x"], rows["y"], rows["t"], rows["p"] = x, y, t, p
    return rows


def random_rows(seed=0, count=3000):
    random = np.random.default_rng(seed)
    x, y, p = (random.integers(0, limit, count) for limit in SENSOR)
    return structured(x, y, np.sort(random.integers(0, 5000, count)) * 10, p)


def build(module, name, settings, sensor=SENSOR):
    return getattr(module, name)(*[sensor] * name.startswith("To"), **settings)


def assert_same(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
    else:
        np.testing.assert_array_equal(ours, theirs)


@every_case
def test_it_gives_tonics_result_and_changes_nothing(name, settings):
    rows = random_rows()
    rows.flags.writeable = False
    ours = tonic.transforms.Compose([pickle.loads(pickle.dumps(build(transforms, name, settings)))])
    assert_same(ours(rows), build(tonic.transforms, name, settings)(rows.copy()))


@every_case
def test_on_a_real_recording(shared_data, name, settings):
    events = ev.read(shared_data / "slider_depth")[:6000]
    rows = structured(events.x, events.y, events.t, events.p)
    assert_same(
        *(build(m, name, settings, (240, 180, 2))(rows) for m in (transforms, tonic.transforms))
    )


@every_case
def test_every_kind_of_input_agrees(convert, name, settings):
    rows, transform = random_rows(), build(transforms, name, settings)
    expected, (x, y, t, p) = transform(rows), (rows[field] for field in "xytp")
    events = convert(ev.Events(x, y, t, p, SENSOR[1::-1], window=(-5, 10**6)))
    results = [transform(events), transform(ev.collate([events[:900], events]))[1]]
    if name.startswith("To"):
        results += [
            transform(structured(x, y, t, p, "?")),
            transform(structured(x, y, t, 2 * p - 1)),
        ]
    else:
        results = [structured(r.x, r.y, r.t, r.p) for r in (r.numpy() for r in results)]
    for result in results:
        assert_same(np.asarray(result), expected)


@every_case
def test_no_events(name, settings):
    transform = build(transforms, name, settings)
    empty, full = transform(random_rows()[:0]), transform(random_rows())
    assert (empty.shape[1:], empty.dtype, np.count_nonzero(empty)) == (
        full.shape[1:],
        full.dtype,
        0,
    )


def test_other_sensors():
    rows = random_rows()
    one, audio = rows[rows["p"] == 1], rows[["x", "t", "p"]]
    for events, sensor in ((rows, None), (one, None), (one, (24, 18, 1)), (audio, (24, 1, 2))):
        pair = (
            m.ToFrame(sensor, n_time_bins=3)(events.copy()) for m in (transforms, tonic.transforms)
        )
        assert_same(*pair)


def test_pixels_are_dropped_from_a_copy_of_frames():
    frames = transforms.ToFrame(SENSOR, n_time_bins=3)(random_rows())
    ours = transforms.DropPixel(hot_pixel_frequency=9)(frames)
    assert ours.sum() < frames.sum()
    assert_same(ours, tonic.transforms.DropPixel(hot_pixel_frequency=9)(frames))


def test_counts_saturate_and_one_instant_is_finite():
    rows = structured(*np.zeros((4, 40_000), int))
    assert transforms.ToImage(SENSOR)(rows)[0, 0, 0] == 32_767
    assert transforms.ToVoxelGrid(SENSOR, 2)(rows)[:, 0, 0, 0].tolist() == [-40_000, 0]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (transforms.ToFrame(SENSOR), "give one of"),
        (transforms.ToFrame(SENSOR, time_window=5, overlap=5), "cannot overlap"),
        (transforms.ToFrame(SENSOR, time_window=1e-6), "limit"),
        (transforms.ToImage((18, 24, 2)), "swapped"),
        (transforms.ToImage((24, 18, 1)), "there must be 2"),
        (transforms.ToAveragedTimesurface(SENSOR, 4), "must be odd"),
    ],
)
def test_bad_settings(transform, message):
    with pytest.raises(ValueError, match=message):
        transform(random_rows())


def test_inside_tonics_data_set(tmp_path, monkeypatch):
    rows, folder = random_rows(), tmp_path / "NMNIST" / "Test" / "7"
    rows["t"] -= rows["t"][0]
    t, on = rows["t"].astype(int), (rows["p"] > 0) * 128
    folder.mkdir(parents=True)
    records = np.stack([rows["x"], rows["y"], on | t >> 16, t >> 8 & 255, t & 255], 1)
    records.astype(np.uint8).tofile(folder / "0.bin")
    monkeypatch.setattr(tonic.datasets.NMNIST, "_check_exists", lambda _: True)
    samples = []
    for module in (transforms, tonic.transforms):
        steps = [module.Denoise(10_000), module.ToFrame((34, 34, 2), n_time_bins=3)]
        data = tonic.datasets.NMNIST(tmp_path, False, transform=tonic.transforms.Compose(steps))
        samples.append(pickle.loads(pickle.dumps(data))[0][0])
    assert samples[0].sum() > 100
    assert_same(*samples)
