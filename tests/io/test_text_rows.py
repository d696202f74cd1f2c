"""The native parser against Python's own numbers, and every text reader on damaged files."""

import os
import random
import re
import tracemalloc
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from recording_files import random_rows, rows_of

import pyevdtl as ev
from pyevdtl.io.delimited import Column, Table
from pyevdtl.io.formats.folder import frames_in
from pyevdtl.io.formats.text import Text
from pyevdtl.io.poses import read_poses
from pyevdtl.io.source import Options
from pyevdtl.io.tracks import read_points, read_tracks

ROUNDS = int(os.environ.get("PYEVDTL_FUZZ_ROUNDS", "1"))
# Around and between the cells, the decimal mark, and the line end.
STYLES = [
    ("", " ", "", ".", "\n"),
    ("", ",", "", ".", "\r\n"),
    ("7,", ", ", ",", ".", "\r"),
    ("", ";", ";note", ",", "\n"),
    ('"', '","', '"', ",", "\n"),
    ("  ", " \t", " ", ".", "\n\n"),
]
DAMAGE = [*'0123456789-+.,;|eE"#% \t\r\n\0', "9" * 20, "e999", "nan", "\xa0", "\ufeff", "[", "]"]


def number(chance, digits, decimals):
    """Mostly of about these lengths, so that similar rows follow each other."""
    whole = str(chance.randrange(10 ** chance.randint(max(digits - 2, 1), digits)))
    fraction = "".join(
        chance.choices("0459", k=chance.randint(max(decimals - 2, 1), decimals or 1))
    )
    text = f"{whole}.{fraction}" if decimals else whole
    if chance.random() < 0.004:
        text = chance.choice([f"{text}E-2", f"0{text}", whole, f".{fraction}", f"{whole}."])
    return chance.choice(["", "", "-"]) + text


def random_table(chance):
    """The text, its table, the wanted columns, and their values."""
    power = chance.choice([6, 3, 0, -3])
    time, real = (
        (chance.randint(1, 16 - power), chance.randint(0, 12)),
        chance.choices(range(1, 11), k=2),
    )
    zeros = chance.choice(["", "", ".0", ".000000"])
    rows = [
        (
            number(chance, *time),
            number(chance, *real),
            f"{chance.randrange(-9, 1280)}{zeros}",
            chance.choice(["0", "1", "-1"]),
            str(chance.randrange(10 ** chance.randint(17, 18))),
        )
        for _ in range(chance.choice([3, 60, 700]))
    ]
    before, between, after, mark, end = chance.choice(STYLES)
    lines = [before + between.join(row).replace(".", mark) + after for row in rows]
    text = (end.join(lines) + chance.choice(["", end])).encode()
    separator = between.strip('" ').replace("\t", "") or " "
    table = Table(text, 5, lambda _: None, "numbers", separator)
    table.decimal_mark = mark
    kinds = [("int64", power), ("float64",), ("int16",), ("int8",), ("int64",)]
    wanted = [Column(place, *kind) for place, kind in enumerate(kinds, before.count(","))]
    t, reals, *integers = zip(*rows, strict=True)
    times = [int(Decimal(f"{Decimal(c):f}E{power}").to_integral_value(ROUND_HALF_UP)) for c in t]
    whole = [[int(Decimal(cell)) for cell in column] for column in integers]
    return text, table, wanted, [times, list(map(float, reals)), *whole]


def outcome(table, text, wanted):
    try:
        return [column.tolist() for column in table.parse(text, wanted)[0]]
    except ValueError as error:
        return re.match(r"line \d+|the file is binary", str(error))[0]


def damaged(chance, text, count):
    text = bytearray(text)
    for _ in range(count):
        at = chance.randrange(len(text) + 1)
        piece = chance.choice(DAMAGE).encode() if chance.random() < 0.97 else chance.randbytes(1)
        text[at : at + chance.choice([0, 0, 1, 1, 4])] = piece * chance.choice([0, 1, 1, 1, 1, 3])
    return bytes(text)


def test_numbers_are_exact(simd):
    chance = random.Random(0)
    for _ in range(60 * ROUNDS):
        text, table, wanted, expected = random_table(chance)
        assert outcome(table, text, wanted) == expected


def test_a_damaged_row_reads_as_it_would_alone(simd):
    chance = random.Random(1)
    for _ in range(12 * ROUNDS):
        sound, table, wanted, _ = random_table(chance)
        for _ in range(20):
            text = damaged(chance, sound, 1)
            # A comment on each line keeps it from being read along with similar ones.
            apart = re.sub(rb"\r\n?|\n", rb" # \g<0>", text)
            if not re.search(rb"[#\x80-\xff]", text) and text.count(b'"') % 2 == 0:
                assert outcome(table, text, wanted) == outcome(table, apart, wanted)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\n# gap\n"])
def test_a_long_file_reads_alike_in_every_way(tmp_path, end):
    rows = random_rows(90_000, start=1_700_000_000_000_000)
    lines = (f"{t // 10**6}.{t % 10**6:06d} {x} {y} {p}" for x, y, t, p in rows.tolist())
    (path := tmp_path / "a.txt").write_text(end.join(lines), newline="")
    for threads in (1, 3):
        ev.set_num_threads(threads)
        events = ev.read(path)
        np.testing.assert_array_equal(np.stack([events.x, events.y, events.t, events.p], 1), rows)
    np.testing.assert_array_equal(np.stack(Text(path, Options()).whole()[:4], 1), rows)
    window = ev.open(path).window(rows[-9, 2], rows[-1, 2] + 1)
    assert rows_of(window) == rows[rows[:, 2] >= rows[-9, 2]].tolist()


@pytest.mark.parametrize(
    ("last", "x"), [("1 2 3 1\n" * 20_000, 2), ("1 2.5 3 1\n", 2.5)], ids=["shorter", "fractional"]
)
def test_rows_unlike_the_first_ones_are_read(tmp_path, last, x):
    (path := tmp_path / "a.txt").write_text("t x y p\n" + f"{'0' * 80}1 2 3 1\n" * 1000 + last)
    events = ev.read(path)
    assert (len(events), events.x[-1]) == (1000 + last.count("\n"), x)


def test_blank_lines_take_no_room(tmp_path):
    (path := tmp_path / "a.txt").write_text("0 0 0 0 0 0 0 1\n1 0 0 0 0 0 0 1" + "\n" * 10**6)
    tracemalloc.start()
    try:
        assert len(read_poses(path).times) == 2
        assert tracemalloc.get_traced_memory()[1] < 12 * 10**6
    finally:
        tracemalloc.stop()


def read_imu(path):
    (path.parent / "events.txt").write_text("0.000001 2 3 1\n")
    return ev.open(path.parent).imu


SAMPLES = [
    ("a.txt", ev.read, "240 180\n" + "0.003811 96 133 1\n1.003820 127 171 -1\n" * 9),
    ("a.csv", ev.read, "Run\n,time [ms],x,y,p\n" + '0,"3,8115",96,133,True\n' * 3),
    ("a.csv", ev.read, "t;x;y;p\nus;px;px;\n3811;96,5;133;0\n3812;97,25;133;1\n"),
    ("images.txt", lambda path: frames_in(path.parent), '# t file\n0.5 a b.png\n0.75 "c.png" x\n'),
    (
        "images.csv",
        lambda path: frames_in(path.parent),
        "id,File,t_ms\n0,a.png,5\n1,b\\c.png,7.5\n",
    ),
    ("imu.txt", read_imu, "t ax ay az[g] gx gy gz\n0.5 1 2 3 4 5 6\n1.5 1 2 3 4 5 -6\n"),
    ("a.txt", read_poses, "0.5 1 2 3 0 0.6 0 0.8\n1.5 1 2 4 0 0 0 1\n"),
    ("a.csv", read_tracks, "id,seconds,x,y,confidence\n7,0.5,1.25,2,1\n7,0.75,3,4,0.5\n"),
    ("a.txt", read_points, "1.5 2.5\n3 4\n"),
    ("a.txt", read_points, "7 0.5 1.25 2\n8 0.5 3 4\n"),
    ("a.csv", ev.Calibration.read, "fx,fy,cx,cy,k1,k2,p1,p2,k3\n199,198,132,110,-0.3,0.1,0,0,0\n"),
    (
        "a.yaml",
        ev.Calibration.read,
        "a:\n  K: [9, 9, 3, 3]\n  D: [0, 0, 0, 0, 0]\n  resolution: [8, 6]",
    ),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "read", "text"), SAMPLES, ids=range(len(SAMPLES)))
def test_damage_gives_a_result_or_a_message(tmp_path, name, read, text):
    chance, path, messages = random.Random(2), tmp_path / name, []
    for count in [0, *[1, 1, 2, 5] * 40 * ROUNDS]:
        path.write_bytes(damaged(chance, text.encode(), count))
        try:
            read(path)
        except ValueError as error:
            assert count, error  # noqa: PT017
            messages.append(str(error))
    assert messages
    assert all(name in message and "\n" not in message for message in messages)
