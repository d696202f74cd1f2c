"""The cameras' own formats: Prophesee RAW and DAT, AEDAT 2 and 4, N-MNIST."""

import datetime
import struct

import numpy as np
import pytest
import recording_files as files
from hypothesis import given, settings
from hypothesis import strategies as st
from recording_files import SIZE, random_rows, rows_of

from pyevdtl import io
from pyevdtl.io import decoding
from pyevdtl.io.source import BLOCK


@pytest.mark.parametrize(
    ("write", "edge"),
    [
        (files.evt3, 2**12),
        (files.evt3, 2**24),
        (files.evt2, 2**34),
        (files.dat, 2**31),
        (files.dat, 2**32),
        (files.aedat2, 2**31),
        (files.aedat2, 2**32),
    ],
)
def test_each_clock_rollover_counts_once(tmp_path, write, edge):
    rows = [[1, 2, t, 1] for t in (edge - 1, edge, edge - 2, edge + 1, edge + 5000)]
    assert rows_of(io.read(write(tmp_path / "a", rows))) == rows


@pytest.mark.parametrize(("write", "period"), [(files.evt3, 2**24), (files.dat, 2**32)])
def test_rollovers_carry_across_blocks_and_seeks(tmp_path, write, period):
    rows = random_rows(2 * BLOCK + 50)
    rows[:, 2] = np.linspace(period - 9, 4 * period, len(rows))
    recording = io.open(write(tmp_path / "a", rows))
    assert rows_of(recording.window(rows[-20, 2], 5 * period)) == rows[-20:].tolist()
    assert rows_of(recording.read()) == rows.tolist()


def test_time_is_not_rebased(tmp_path):
    assert io.read(files.evt3(tmp_path / "a", [(0, 0, 6_437_104, 1)])).t.tolist() == [6_437_104]


def test_evt3_steps_over_uncommon_words_and_offers_triggers(tmp_path):
    words = [0x8001, 0x6005, 3, 0x2804, 0xA201, 0xE014, 0xF123, 0x7005, 0x8001, 0x2005, 0xA200]
    recording = io.open(files.raw(tmp_path / "a", "3.0", words))
    assert rows_of(recording.read()) == [[4, 3, 4101, 1], [5, 3, 4101, 0]]
    assert recording.triggers.tolist() == [(4101, 2, 1), (4101, 2, 0)]


def test_evt2_steps_over_uncommon_words_and_offers_triggers(tmp_path):
    words = [0x80000002, 0xA0000301 | 7 << 22, 0xE0000014, 0xF0000001, 9 << 22 | 4 << 11 | 3]
    recording = io.open(files.raw(tmp_path / "a", "2.0", words))
    assert rows_of(recording.read()) == [[4, 3, 137, 0]]
    assert recording.triggers.tolist() == [(135, 3, 1)]


def test_evt3_vectors_advance_their_base(tmp_path):
    words = [0x8000, 0x6001, 7, 0x3802, 0x4801, 0x5F81, 0x2000, 0x4002]
    events = io.read(files.raw(tmp_path / "a", "3.0", words))
    assert events.x.tolist() == [2, 13, 14, 21, 0, 23]
    assert events.p.tolist() == [1, 1, 1, 1, 0, 1]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32), block=st.sampled_from([1, 2, 7, 1000]))
def test_evt3_matches_a_word_by_word_decoder_wherever_buffers_end(tmp_path_factory, seed, block):
    random = np.random.default_rng(seed)
    kinds = random.choice([0, 2, 2, 3, 4, 4, 5, 6, 7, 8, 10, 14, 15], 80)
    values = random.integers(0, np.where(kinds == 8, 3, 4096))
    words = [0x8000, 0, *(kinds * 4096 + values).tolist()]
    path = files.raw(tmp_path_factory.mktemp("evt3") / "a", "3.0", words, header="")
    expected = files.decode_evt3(words)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_BLOCK_BYTES", 2 * block)
        recording = io.open(path, (4096, 4096))
        assert rows_of(recording.read()) == rows_of(recording.window(0, 10**5)) == expected
        assert rows_of(recording.window(5000, 10**5)) == [r for r in expected if r[2] >= 5000]


def test_events_before_the_first_time_or_row_are_left_out(tmp_path):
    words = [5, 0x2001, 0x8B00, 0x2002, 6, 0x2003]
    assert rows_of(io.read(files.raw(tmp_path / "a", "3.0", words))) == [[3, 6, 0xB00000, 0]]


def test_data_may_begin_with_a_percent_sign(tmp_path):
    rows = [[1, 10, 0x25 << 12, 1]]
    assert rows_of(io.read(files.evt3(tmp_path / "a", rows))) == rows


@pytest.mark.parametrize(
    ("header", "size", "source"),
    [
        ("% format EVT3;height=320;width=300\n% end\n", (320, 300), "header"),
        ("% plugin_name hal_plugin_gen41_evk3\n", (720, 1280), "camera"),
        ("% plugin_name hal_plugin_gen31_fx3\r\n", (480, 640), "camera"),
        ("% plugin_name other\n", (3, 2), "inferred"),
    ],
)
def test_raw_size(tmp_path, header, size, source):
    recording = io.open(files.evt3(tmp_path / "a", [(1, 2, 3, 1)], header=header))
    assert (recording.size, recording.size_source) == (size, source)


@pytest.mark.parametrize("header", [b"% evt 2.1\n", b"% format EVT21;height=720;width=1280\n"])
def test_evt21_is_refused(tmp_path, header):
    (tmp_path / "a.raw").write_bytes(header + bytes(16))
    with pytest.raises(ValueError, match=r"EVT2\.1 encoding is not supported"):
        io.open(tmp_path / "a.raw")


def test_first_version_dat_packs_its_fields_tighter(tmp_path):
    record = struct.pack("<II", 77, 1 << 17 | 239 << 9 | 303)
    (tmp_path / "a.dat").write_bytes(b"% Version 1\n\x00\x08" + record)
    assert rows_of(io.read(tmp_path / "a.dat")) == [[303, 239, 77, 1]]


def test_nmnist_overflow_records_move_the_clock(tmp_path):
    path = files.nmnist(tmp_path / "a.BIN", [(1, 2, 8000, 1), (0, 240, 0, 0), (3, 4, 5, 0)])
    assert rows_of(io.read(path)) == [[1, 2, 8000, 1], [3, 4, 8197, 0]]


def test_dvs128_is_mirrored_and_inverted_as_in_jaer(tmp_path):
    path = files.jaer(tmp_path / "a", [(3 << 8 | 5 << 1, 9), (0x8000, 10)], chip="retina.DVS128")
    assert rows_of(io.read(path)) == [[122, 124, 9, 1]]
    assert io.open(path).triggers["t"].tolist() == [10]


def test_aedat2_separates_events_imu_and_triggers(tmp_path):
    counts = [4096, -8192, 0, 340, 16384, 0, -16384]
    sample = [(0x80000C00 | i << 28 | count % 2**16 << 12, 20) for i, count in enumerate(counts)]
    words = [*sample[4:], (179 << 22 | 7 << 12 | 0x800, 10), *sample, (0x403, 30), (0x402, 31)]
    recording = io.open(files.jaer(tmp_path / "a", words))
    assert rows_of(recording.read()) == [[7, 0, 10, 1]]
    (imu,) = recording.imu
    assert (imu["t"], imu["temperature"]) == (20, 36)
    assert imu["acceleration"] == pytest.approx([9.80665, -19.6133, 0])
    assert imu["angular_velocity"] == pytest.approx(np.radians([500, 0, -500]))
    assert recording.triggers.tolist() == [(30, 0, 1), (31, 0, 0)]


@pytest.mark.parametrize("rolling", [False, True])
def test_aedat2_frames_are_reset_minus_signal(tmp_path, rolling):
    images = np.random.default_rng(0).integers(0, 900, (4, 3, 5))
    reads = [(signal, x, y) for signal in (0, 1) for x in range(4, -1, -1) for y in range(3)]
    if rolling:
        reads.sort(key=lambda read: -read[1])
    words = [
        (1 << 31 | (2 - y) << 22 | x << 12 | s << 10 | 1000 - s * image[y, x], 5000 * k + 100 * s)
        for k, image in enumerate(images)
        for s, x, y in reads
    ]
    path = files.jaer(tmp_path / "a", words[7:-2], chip="Homemade")
    with pytest.raises(ValueError, match="unknown chip Homemade; give size="):
        io.open(path)
    frames = io.open(path, (3, 5)).frames
    assert frames.times.tolist() == [5050, 10_050]
    assert np.array_equal([frame.image for frame in frames], images[1:3] * 64)


def test_two_cameras_need_a_choice(tmp_path):
    path = files.aedat4(tmp_path / "a", [(1, 2, 3, 1)], cameras=("left", "right"))
    with pytest.raises(ValueError, match=r"stream=.*0 \(left\), 1 \(right\)"):
        io.open(path)
    assert rows_of(io.read(path, stream="right")) == [[2, 2, 3, 1]]


@pytest.mark.parametrize("compression", ["NONE", "LZ4", "LZ4_HIGH", "ZSTD"])
def test_aedat4_from_the_vendors_writer(tmp_path, compression):
    dv = pytest.importorskip("dv_processing")
    rows = random_rows(3000, start=1_700_000_000_000_000)
    start = int(rows[0, 2])
    image = np.random.default_rng(0).integers(0, 256, (*SIZE, 3), np.uint8)
    kind = getattr(dv.CompressionType, compression)
    config = dv.io.MonoCameraWriter.DAVISConfig("camera", SIZE[::-1], kind)
    writer = dv.io.MonoCameraWriter(str(tmp_path / "a.aedat4"), config)
    store = dv.EventStore()
    for x, y, t, p in rows.tolist():
        store.push_back(t, x, y, bool(p))
    writer.writeEvents(store)
    frame = dv.Frame(start, image)
    frame.exposure = datetime.timedelta(microseconds=400)
    writer.writeFrame(frame)
    writer.writeImu(dv.IMU(start, 25, 1, 0, -2, 180, 0, 90, 4, 5, 6))
    writer.writeTrigger(dv.Trigger(start + 5, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE))
    del writer

    recording = io.open(tmp_path / "a.aedat4")
    assert (rows_of(recording.read()), recording.size) == (rows.tolist(), SIZE)
    (frame,) = recording.frames
    assert (frame.t, frame.exposure) == (start + 200, 400)
    assert np.array_equal(frame.image, image[..., ::-1])
    (imu,) = recording.imu
    assert imu["acceleration"] == pytest.approx([9.80665, 0, -19.6133])
    assert imu["angular_velocity"] == pytest.approx([np.pi, 0, np.pi / 2])
    assert (imu["temperature"], *imu["magnetic_field"]) == (25, 4, 5, 6)
    assert recording.triggers.tolist() == [(start + 5, 0, 0)]
