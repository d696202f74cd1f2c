"""Small data sets in the layouts of the real ones."""

import pickle
import shutil

import h5py
import hdf5plugin
import numpy as np
import pytest
from PIL import Image

import pyevdtl as ev
from pyevdtl import dtl
from pyevdtl.dtl.data import Span, open_data, usable

RANDOM = np.random.default_rng(0)


def design(**settings):
    made = dtl.Design(**settings)
    made.check()
    return made


def png(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(image, np.uint8)).save(path)


def columns(size, count=4000, duration=400_000):
    y, x, p = (RANDOM.integers(0, limit, count) for limit in (*size, 2))
    return x, y, np.arange(count) * (duration // count), p


def checked(root, labels=None, **settings):
    made = design(**settings)
    train, test, _ = open_data(root, made, labels)
    return [pickle.loads(pickle.dumps(usable(part, made, True, True))) for part in (train, test)]


def assert_events(events, wanted, kept):
    for name, column in zip("xytp", wanted, strict=True):
        np.testing.assert_array_equal(getattr(events, name), column[kept])


@pytest.fixture
def ev_segnet(tmp_path):
    root = tmp_path / "dataset_our_codification"
    for split, numbers in (("train", (100, 9, 10)), ("test", (5,))):
        (root / "events" / split).mkdir(parents=True)
        for number in numbers:
            name = f"{split}/rec1487339175_export_{number}"
            np.save(root / "events" / name, np.full((200, 346, 6), np.arange(6.0) + number))
            png(root / "images" / f"{name}.png", np.full((200, 346), number))
            png(root / "labels" / f"{name}.png", np.full((200, 346), number % 6))
    return root


def test_ev_segnet(ev_segnet):
    train, test = checked(ev_segnet.parent, encoding="six_channel")
    assert [item.name.rpartition("_")[2] for item in train + test] == ["9", "10", "100", "5"]
    item = train[2]
    assert item.stored()[:, 7, 7].tolist() == [100, 101, 102, 103, 104, 105]
    assert (item.frame()[0, 0], item.target()[0, 0]) == (np.float32(100 / 255), 4)
    with pytest.raises(ValueError, match="must be counts or six_channel, not voxel"):
        checked(ev_segnet, encoding="voxel")


@pytest.mark.parametrize(
    ("folder", "missing"), [("labels", "label"), ("images", "image"), ("events", "event image")]
)
def test_unpaired_files(ev_segnet, folder, missing):
    next((ev_segnet / folder / "train").glob("*_10.*")).unlink()
    with pytest.raises(ValueError, match=f"there is no {missing} for rec1487339175_export_10$"):
        checked(ev_segnet)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.full((200, 346), 6), "has the label 6, but the classes are 0 to 5"),
        (np.full((20, 34), 1), r"size \(20, 34\), not \(200, 346\)"),
        (np.full((200, 346, 3), (128, 64, 128)), "holds colours"),
    ],
)
def test_bad_labels(ev_segnet, labels, message):
    png(ev_segnet / "labels/train/rec1487339175_export_10.png", labels)
    with pytest.raises(ValueError, match=message):
        checked(ev_segnet)


def test_labels_with_a_palette_or_equal_channels(ev_segnet):
    image = Image.fromarray(np.full((200, 346), 3, np.uint8))
    image.convert("RGB").save(ev_segnet / "labels/train/rec1487339175_export_9.png")
    image.putpalette([9, 8, 7, 200, 1, 1] * 128)
    image.save(ev_segnet / "labels/train/rec1487339175_export_10.png")
    assert [item.target()[0, 0] for item in checked(ev_segnet)[0][:2]] == [3, 3]


def test_pairs(tmp_path):
    pair = np.concatenate([np.full((20, 30, 4), (255, 51, 0, 255)), np.full((20, 30, 4), 102)], 1)
    for split in ("train", "test"):
        png(tmp_path / "images" / split / "a.png", pair)
        png(tmp_path / "labels" / split / "a.png", np.ones((20, 30)))
    (item,), _ = checked(tmp_path)
    np.testing.assert_allclose(item.stored(), np.full((30, 20, 3), (1, 0.2, 0)).T)
    np.testing.assert_allclose(item.frame(), np.full((20, 30), 0.4), rtol=1e-6)


def test_the_authors_real_pairs(shared_data):
    (first,), (second,), _ = open_data(shared_data / "ddd17_pairs", design())
    levels = [np.unique(np.rint(channel * 255)).tolist() for channel in first.stored()]
    assert levels == [[0, 50, 102, 153, 204, 255], [0, 63, 127, 191, 255], [0]]
    assert second.frame().shape == (200, 346)


def write_ess(root, ticks, prefix="segmentation"):
    x, y, t, p = wanted = columns((260, 346))
    for folder in (root / "dir0", root / "dir1", root / "dir5"):
        (folder / "index").mkdir(parents=True)
        (t * ticks).astype(np.int64).tofile(folder / "events.dat.t")
        np.stack([x, y, p], 1).astype(np.int16).tofile(folder / "events.dat.xyp")
        stops = np.arange(1, 8) * 500 - 100
        np.save(
            folder / "index/index_50ms.npy", np.stack([t[stops] * ticks, stops, stops - 500], 1)
        )
        for number in (1, 7):
            png(folder / f"segmentation_masks/{prefix}_{number:08d}.png", np.full((200, 346), 2))
            png(folder / f"imgs/img_{number:08d}.png", np.full((260, 346), number))
    return wanted


@pytest.mark.parametrize(("ticks", "prefix"), [(1000, "segmentation"), (1, "img")])
def test_ess(tmp_path, ticks, prefix):
    wanted = write_ess(tmp_path, ticks, prefix)
    train, test = checked(tmp_path)
    assert [item.sequence for item in train + test] == ["dir0", "dir0", "dir1", "dir1"]
    numbers, top = np.arange(4000), wanted[1] < 200
    for item, span, first, stop in [
        (train[0], Span(50_000), 0, 400),
        (train[1], Span(50_000), 2900, 3400),
        (train[1], Span(250_000), 900, 3400),
        (train[1], Span(50_000, 70), 3330, 3400),
    ]:
        assert_events(item.events(span), wanted, top & (numbers >= first) & (numbers < stop))
    assert (train[1].frame().shape, train[1].frame()[0, 0]) == ((200, 346), np.float32(7 / 255))


def test_ess_in_an_unknown_unit(tmp_path):
    write_ess(tmp_path, 0.001)
    with pytest.raises(ValueError, match="neither nanoseconds nor microseconds"):
        checked(tmp_path)


@pytest.fixture
def mvsec(tmp_path):
    x, y, t, p = columns((260, 346))
    epoch = 1_504_645_177
    for name in ("outdoor_day1", "outdoor_day2"):
        with h5py.File(tmp_path / f"{name}_data.hdf5", "w") as file:
            left = file.create_group("davis/left")
            left["events"] = np.stack([x, y, epoch + t / 1e6, 2 * p - 1], 1)
            frames = np.arange(4, dtype=np.uint8)[:, None, None] * np.ones((260, 346), np.uint8)
            left.create_dataset("image_raw", data=frames, compression="lzf", chunks=(1, 260, 346))
            left["image_raw_ts"] = epoch + np.array([0.01, 0.09, 0.12, 0.31])
        with h5py.File(tmp_path / f"{name}_gt.hdf5", "w") as file:
            metres = np.full((3, 260, 346), np.nan, np.float32)
            metres[:, 5, 5] = 10, 20, 30
            file["davis/left/depth_image_raw"] = metres
            file["davis/left/depth_image_raw_ts"] = epoch + np.array([0.1, 0.2, 0.3])
    return x, y, t + epoch * 10**6, p


def test_mvsec_depth_takes_the_nearest_frame_if_there_is_one(mvsec, tmp_path):
    train, test = checked(tmp_path, task="depth")
    assert (train[0].sequence, test[0].sequence) == ("outdoor_day2_data", "outdoor_day1_data")
    assert [(round(i.frame()[0, 0] * 255), i.target()[5, 5]) for i in train] == [(1, 10), (3, 30)]
    assert_events(train[1].events(Span(50_000)), mvsec, slice(2500, 3000))
    assert_events(train[1].events(Span(50_000, 2100)), mvsec, slice(900, 3000))
    (tmp_path / "outdoor_day1_gt.hdf5").unlink()
    with pytest.raises(ValueError, match=r"outdoor_day1_gt\.hdf5: the depth is missing"):
        checked(tmp_path, task="depth")


def test_mvsec_with_a_teachers_labels(mvsec, tmp_path, command, segformer):
    assert "8 model-labelled" in command("dtl label . -o made --teacher", segformer)
    train, _ = checked(tmp_path, tmp_path / "made")
    teacher = dtl.load_teacher(segformer, design())
    frame = ev._arrays.to_tensor(train[1].frame())[None, None]
    assert [item.name for item in train] == [f"frame_0000000{n}" for n in (1, 2, 3)]
    np.testing.assert_array_equal(train[1].target(), teacher(frame).argmax(1)[0])


@pytest.mark.parametrize(
    ("labels", "times"),
    [
        ("11classes", "{}_semantic_timestamps.txt"),
        ("semantic/left/11classes/data", "semantic/timestamps.txt"),
        ("semantic/11classes/data", "semantic/timestamps.txt"),
        ("semantic/left", "semantic/timestamps.txt"),
    ],
)
def test_dsec(tmp_path, labels, times):
    (x, y, t, p), offset = columns((480, 640)), 49_599_300_523
    for folder in (tmp_path / "train/zurich_city_00_a", tmp_path / "test/zurich_city_13_a"):
        (folder / "events/left").mkdir(parents=True)
        with h5py.File(folder / "events/left/events.h5", "w") as file:
            for name, column, kind in zip(
                "xytp", (x, y, t, p), ("u2", "u2", "u4", "u1"), strict=True
            ):
                file.create_dataset(
                    f"events/{name}", data=column.astype(kind), **hdf5plugin.Blosc()
                )
            file["t_offset"], file["ms_to_idx"] = offset, np.arange(400, dtype="u8") * 10
        with h5py.File(folder / "events/left/rectify_map.h5", "w") as file:
            file["rectify_map"] = np.stack(np.indices((480, 640))[::-1], -1) + np.float32(
                [0.25, -3]
            )
        for number in range(2):
            png(folder / labels / f"{number:06d}.png", np.full((440, 640), 9 + number))
            png(folder / f"images/left/ev_inf/{number:06d}.png", np.zeros((480, 640, 3)))
        (folder / times.format(folder.name)).write_text(
            f"{offset + 100_000}\r\n{offset + 150_000}\r\n"
        )
    train, test = checked(tmp_path, classes="dsec")
    assert (len(train), test[0].sequence, train[1].target()[0, 0]) == (2, "zurich_city_13_a", 10)
    events = train[1].events(Span(50_000))
    assert events.size == (440, 640)
    assert_events(events, (x + 0.25, y - 3, t + offset, p), (t >= 1e5) & (t < 1.5e5) & (y < 443))


def test_one_recording_holds_out_its_last_fifth_of_labelled_frames(drives, tmp_path):
    shutil.copytree(drives / "train/d0", tmp_path / "own")
    for number in (5, 6):
        (tmp_path / f"own/labels/frame_0000000{number}.png").unlink()
    train, test = checked(tmp_path / "own")
    assert ([i.name[-1] for i in train], [i.name[-1] for i in test]) == (["1", "2", "3"], ["4"])
    whole = ev.read(tmp_path / "own")
    assert_events(
        test[0].events(Span(10_000)), (whole.x, whole.y, whole.t, whole.p), whole.t // 10_000 == 19
    )
    png(tmp_path / "own/labels/stray.png", np.zeros((48, 64)))
    with pytest.raises(ValueError, match=r"there is no frame .* for stray"):
        checked(tmp_path / "own")


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_wrong_time_unit(drives, tmp_path, factor):
    events = ev.read(shutil.copytree(drives / "train/d0", tmp_path / "own"))
    (tmp_path / "own/events.h5").unlink()
    t = (events.t * factor).astype(np.int64)
    np.savez(tmp_path / "own/events.npz", x=events.x, y=events.y, t=t, p=events.p)
    with pytest.raises(ValueError, match="is a time unit wrong"):
        checked(tmp_path / "own")
    assert open_data(tmp_path / "own", design(), time_unit="ns" if factor > 1 else "ms").train


def test_recordings_of_one_name_keep_their_own_labels(drives, files, command, tmp_path):
    shutil.copytree(drives / "train/d0", "data/train/same")
    shutil.copytree(drives / "test/d3", "data/test/same")
    command("dtl label data -o made --teacher", files["teacher"])
    teacher = dtl.load(files["teacher"])
    for item, *_ in checked("data", "made"):
        frame = ev._arrays.to_tensor(item.frame()).expand(1, 3, -1, -1)
        assert (item.target() == teacher(frame).argmax(1)[0].numpy()).mean() > 0.999
    ev.io.convert(ev.open("data/test/same"), "data/test/same.h5")
    with pytest.raises(ValueError, match="2 recordings named same"):
        checked("data")
