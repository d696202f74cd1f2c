"""Text as people and spreadsheets save it, and folders with a list of frames."""

import numpy as np
import pytest
import recording_files as files
from PIL import Image
from recording_files import random_rows, rows_of

from pyevdtl import io
from pyevdtl.io.formats.folder import events_file

ROWS = [[96, 133, 3811, 0], [127, 171, 1_003_820, 1]]
SAME_EVENTS = {
    "event camera dataset": "0.003811000 96 133 0\n1.003820001 127 171 1\n",
    "aligned, no last newline": "  0.003811   96\t133  -1 \n  1.00382   127\t171  +1",
    "windows": "\ufefft,x,y,p\r\n3811,96,133,0\r\n1003820,127,171,1\r\n\r\n",
    "old mac": "t,x,y,p\r3811,96,133,0\r1003820,127,171,1\r",
    "any order and case": "Polarity, Y, X, Timestamp\n0, 133, 96, 3811\n1, 171, 127, 1003820\n",
    "unit in header": "x y time [ms] p\n96 133 3.811 0\n127 171 1003.82 1\n",
    "commented header": "# x y t_ns p\n96 133 3811000 0\n# gap\n127 171 1003820000 1 # last\n",
    "microsecond decimals": "x,y,t,p\n96,133,0.003811,0\n127,171,1.003820,1\n",
    "titles": "My run of today\n2024-05-01;;;\n\nt;x;y;p\n3811;96;133;0\n;;;\n1003820;127;171;1\n",
    "quotes": '"t","x","y","p"\n"3811","96","133","0"\n"1003820","127","171","1"\n',
    "decimal commas": "t;x;y;p\n0,003811;96;133;0\n1,00382;127;171;1\n",
    "quoted decimal commas": 't,x,y,p\n"0,003811","96",133,0\n"1,00382","127",171,1\n',
    "pandas": ",t,x,y,p\n0,3811,96,133,False\n1,1003820,127,171,True\n",
    "padded columns": ",t,x,y,p,,\n,3811,96,133,0,,\n,1003820,127,171,1,,\n",
    "extra column": 'note,t,x,y,p\n"a, b",3811,96,133,0\n,1003820,127,171,1\n',
    "savetxt": "3.811e-03 9.6e+01 1.33e+02 0.0e+00\n1.00382e+00 1.27e+02 1.71e+02 1.0e+00\n",
    "excel's separator line": "sep=;\r\nt;x;y;p;\r\n3811;96;133;0;\r\n1003820;127;171;1;\r\n",
    "row of units": "time,x,y,p\nms,px,px,-\n3.811,96,133,0\n1003.82,127,171,1\n",
    "units in brackets": "t x y p\n[ns] [px] [px] [-]\n3811000 96 133 0\n1003820000 127 171 1\n",
    "unit in a title": "% Timestamps are in ms\n% t x y p\n3.811 96 133 0\n1003.82 127 171 1\n",
    "labelled header": "# Columns: y, x, p, t\n133 96 0 3811\n171 127 1 1003820\n",
    "units of all": "t (us),x (px),y (px),p (bool)\n3811,96,133,0\n1003820,127,171,1\n",
    "numbers above the header": "Sensor,240,180,1\nt,x,y,p\n3811,96,133,0\n1003820,127,171,1\n",
    "some exponents": "t,x,y,p\n3.811E+03,96,133,0\n1003820,1.27E+02,171,1\n",
    "typographic": "0.003811\xa096\xa0133\xa0\u22121\n1.00382\xa0127\xa0171\xa01\n",
    "joined by copy": "0.003811 96 133 0\r\n\ufeff1.00382 127 171 1\r\n\x1a",
    "tabs, then spaces": "0.003811\t96\t133\t0\n1.00382 127 171 1\n",
    "decimal commas and spaces": "0,003811 96 133 0\n1,00382 127 171 1\n",
    "numbered note": "note,t,x,y,p\nrun #3,3811,96,133,0\nb,1003820,127,171,1 # a, b\n",
    "last cells left out": "t,x,y,p,note\n3811,96,133,0\n1003820,127,171,1,last\n",
    "size line": "240 180\n0.003811 96 133 0\n1.003820 127 171 1\n",
}
FAULTS = {
    "0.1 1 2 1\n0.2 3 4\n": "line 2 has too few cells, unlike line 1",
    "0.1 1 2 1\n\n0.2 3 4 1 9\n": "line 3 has too many cells",
    "0.1 1 2\n0.2 3 4 1\n": "line 1 has too few cells, unlike line 2",
    "0.1 1 two 1\n0.2 3 4 1\n": "line 1, column 3: 'two' is not a number",
    "0.1 nan nan 1\n0.2 3 4 1\n": "line 1, column 2: 'nan'",
    "t,x,y,p\n1,2,3,1\n2,,3,1\n": "line 3, column x: the cell is empty",
    "t,x,y,p\n1,?,?,1\n2,2,3,1\n": "line 2, column x",
    "t,x,y,p\n1,2,3,1\nTotal,2,3,1\n": "line 3, column t: 'Total'",
    "t,x,y,p\n0.5,2,3,1\nnan,2,3,1\n": "line 3, column t: 'nan'",
    "t,x,y,p\n1,2,3,1\n2,65534,3,1\n": "event 1 .x=65534",
    "t,x,y,p\n1,2,3,4294967295\n": "p=4294967295",
    "t_s,x,y,p\n1e13,2,3,1\n": "line 2, column t_s: '1e13' is too large",
    "t,x,y,p\n1700000000000000000,2,3,1\n": "too large for microseconds.*time_unit=",
    "t,x,y,p\n1700000000000.125,2,3,1\n": "time_unit=",
    "time [min],x,y,p\n1,2,3,1\n": "'min' is unknown.*time_unit=",
    "t,x,y,p\nticks,px,px,\n1,2,3,1\n": "'ticks' is unknown.*time_unit=",
    "".join(f"{t * 1.007:.3f} 2 3 1\n" for t in range(40)): "time_unit=",
    "".join(f"{t * 1007:f} 2 3 1\n" for t in range(40)): "time_unit=",
    't,x,y,p\n1,"1,276.5",3,1\n': "line 2, column x: .*no thousands separators",
    "t,x,y,p\n0,1,2,3,1\n": "names t, x, y, p, but line 2 has 5 columns.*columns=",
    ",0,1,2,3\n0,3811,96,133,0\n": "line 1, .* pandas's numbers",
    "x,y,t,p\n1,2,3.5,1\n": "time_unit=",
    "t,x,y,p\n1000.0,2,3,1\n": "time_unit=",
    "t;x;y;p\n3,811;2;3;1\n": "thousands or decimals",
    "t;x;y;p\n0,003811;1.276;3;1\n": "thousands or decimals",
    "t,x,y,p\n#DIV/0!,2,3,1\n2,2,3,1\n": "line 2, column t: .#DIV/0!",
    "t,x,y,p\n1,2,3,1\n#N/A,2,3,1\n": "line 3, column t: .#N/A",
    "t,x,y,p\n1,2,3,1\n####,2,3,1\n": "line 3, column t",
    "when,x,y,p\n1,2,3,1\n": "among the columns when, x, y, p.*columns=",
    "1 2 3 1\n": "order=",
    "1 2 3 1 5\n": "5 unnamed columns.*columns=",
    "Dear reader\n": "found no rows of events",
}


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.CSV").write_bytes(text.encode(encoding))
    return tmp_path / "a.CSV"


@pytest.mark.parametrize("name", SAME_EVENTS)
def test_spellings_of_one_table_read_the_same(tmp_path, name):
    events = io.read(written(tmp_path, SAME_EVENTS[name]))
    assert (rows_of(events), events.x.dtype) == (ROWS, np.int16)


@pytest.mark.parametrize("text", FAULTS)
def test_faults_and_ambiguities_are_named(tmp_path, text):
    with pytest.raises(ValueError, match=rf"a\.CSV: .*{FAULTS[text]}"):
        io.read(written(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(ValueError, match=r"a\.CSV: .*UTF-16.*save it as UTF-8"):
        io.read(written(tmp_path, "t [\xb5s]\tx\ty\tp\r\n1\t2\t3\t1\r\n", encoding))


def test_a_title_in_another_encoding_changes_nothing(tmp_path):
    events = io.read(written(tmp_path, "Messung M\xfcnchen\r\nt;x;y;p\r\n1;2;3;1\r\n", "cp1252"))
    assert (events.t.tolist(), events.x.tolist()) == ([1], [2])


def test_a_first_line_of_width_and_height_gives_the_size(tmp_path):
    assert io.read(written(tmp_path, SAME_EVENTS["size line"])).size == (180, 240)


def test_columns_by_name_or_position(tmp_path):
    path = written(tmp_path, "a,b,c,d,e\n9,1,2,3,1\n")
    events = io.read(path, columns={"x": "C", "y": "b", "t": 3, "p": 4}, time_unit="ms")
    assert rows_of(events) == [[2, 1, 3000, 1]]


def test_unix_seconds_and_nanoseconds_are_exact(tmp_path):
    seconds = io.read(written(tmp_path, "1700000000.000001 1 2 1\n1700000000.000002 1 2 1\n"))
    nanoseconds = io.read(written(tmp_path, "t_ns x y p\n1700000000000001499 1 2 1\n"))
    assert seconds.t.tolist() == [1_700_000_000_000_001, 1_700_000_000_000_002]
    assert nanoseconds.t.tolist() == [1_700_000_000_000_001]


@pytest.mark.parametrize(
    ("line", "fault"), [("1.0 2\n", "line 140001 "), ("1.5 2 3 1\n", r"1\.5.*time_unit=")]
)
def test_a_fault_deep_in_the_file_is_found(tmp_path, line, fault):
    rows = random_rows(140_000, start=10**9)
    text = "".join(f"{t} {x} {y} {p}\r\n" for x, y, t, p in rows.tolist())
    with pytest.raises(ValueError, match=fault):
        io.read(written(tmp_path, text + line))


@pytest.fixture
def folder(tmp_path):
    files.text(tmp_path / "events.txt", ROWS)
    (tmp_path / "images").mkdir()
    for name, shade in (("frame 9.png", 10), ("frame 10.png", 20)):
        Image.new("L", (240, 180), shade).save(tmp_path / "images" / name)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("images.txt", "0.0 images/frame 9.png\n0.0385 images/frame 10.png\n"),
        ("Images.TXT", "\ufeff0\timages\\frame 9.png\r\n\r\n0.0385\timages\\frame 10.png"),
        ("images.txt", 'Run 1\nt;file\n0;"images/frame 9.png"\n;\n0,0385;"images/frame 10.png"\n'),
        ("images.txt", "file,time (ms)\nimages/frame 9.png,0\nimages/frame 10.png,38.5\n"),
        ("images.csv", "0,images/frame 9.png,sharp\n0.0385,images/frame 10.png,see a.png\n"),
        ("images.txt", "Run 1\n0\t./images/frame 9.png\n3.85E-02 images/frame 10.png blurred\n"),
        ("images.txt", "0,0 images/frame 9.png\n0,0385 'images/frame 10.png'\n"),
        ("images.txt", "images/frame 9.png 0\nimages/frame 10.png 0.0385\n"),
        (
            "images.txt",
            "# id timestamp image_name\n9 0 images/frame 9.png\n10 .0385 images/frame 10.png",
        ),
        ("images.txt", "Exposure 5 ms\n0 images/frame 9.png\n0.0385 images/frame 10.png\n"),
        ("images.txt", "# timestamps in ms\n0 images/frame 9.png\n38.5 images/frame 10.png\n"),
        (
            "images.csv",
            "#timestamp [ns],filename\n0,images/frame 9.png\n38500000,images/frame 10.png",
        ),
        (
            "images.csv",
            ",File,Gain,Time\n0,images/frame 9.png,2,0\n1,images/frame 10.png,2,0.0385\n",
        ),
        ("images.csv", "0,images/frame 9.png,1 of 2\n0.0385,images/frame 10.png,2 of 2,,7\n"),
        ("images.csv", ",t\n0,0.0\n1,0.0385\n"),
        ("images.txt", "Run 1\n0,0\n0,0385\n"),
        ("images.txt", "0.0\n0.0385\n"),
        ("images_timestamps.txt", "0.000000000000000000e+00\n3.850000000000000000e+04\n"),
        ("images_timestamps.txt", "0\n38500\n"),
    ],
)
def test_spellings_of_one_frame_list_read_the_same(folder, name, text):
    (folder / name).write_bytes(text.encode())
    recording = io.open(folder)
    assert (recording.size, recording.size_source) == ((180, 240), "frames")
    assert rows_of(recording.read()) == ROWS
    frames = [(frame.t, frame.exposure, frame.image[0, 0]) for frame in recording.frames]
    assert frames == [(0, None, 10), (38_500, None, 20)]
    assert recording.frames[1:][-1].t == 38_500


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("0.0 images/frame 9.png\noops\n", r"images\.txt: line 2"),
        ("zero images/frame 9.png\n0.1 images/frame 10.png\n", r"images\.txt: line 1"),
        ("0.0 images/gone.png\n", r"cannot read the frame .*gone\.png"),
        ("#N/A,images/frame 9.png\n0.1,images/frame 10.png\n", r"images\.txt: line 1"),
        ("0.0 images/frame 9.pgn\n0.1 images/frame 10.png\n", r"images\.txt: line 1"),
        ("0 images/frame 9.png\n38500 images/frame 10.png\n", "do not look like seconds.*t_us"),
        ("1700000000000000 images/frame 9.png\n", "do not look like seconds"),
        ("7 0.5 images/frame 9.png\n", "several numbers; name the time's column"),
        ("0.0\n", "lists 1 times, but the images folder has 2"),
    ],
)
def test_faults_in_a_frame_list_are_named(folder, text, fault):
    (folder / "images.txt").write_text(text)
    with pytest.raises(ValueError, match=fault):
        io.open(folder)


def test_microsecond_lists_refuse_seconds(folder):
    (folder / "images_timestamps.txt").write_text("0.0\n0.0385\n")
    with pytest.raises(ValueError, match=r"do not look like microseconds.*t_s"):
        io.open(folder)


def test_a_path_may_hold_any_sign(folder):
    name = "Caf\xe9 #2; 1, 2.PNG"
    (folder / "images" / "frame 9.png").rename(folder / name)
    (folder / "images.txt").write_bytes(f'1700000000.0000015 "{name}"\n'.encode())
    (frame,) = io.open(folder).frames
    assert (frame.t, frame.image[0, 0]) == (1_700_000_000_000_002, 10)


def test_a_bag_is_the_events_file_unless_there_is_another(tmp_path):
    (tmp_path / "run.bag").touch()
    assert events_file(tmp_path).name == "run.bag"
    (tmp_path / "run.h5").touch()
    assert events_file(tmp_path).name == "run.h5"


def test_a_folder_needs_exactly_one_events_file(folder):
    files.npz(folder / "events.npz", ROWS)
    with pytest.raises(ValueError, match=r"several events files: events\.npz, events\.txt"):
        io.open(folder)
    with pytest.raises(ValueError, match="no events file"):
        io.open(folder / "images")
