"""Writers for each format, one event at a time and straight from the formats' descriptions.

An event is a row (x, y, t, p).
"""

import struct

import bag_files as bags
import h5py
import numpy as np

SIZE = (48, 64)


def random_rows(count, seed=0, start=1000, jitter=0):
    random = np.random.default_rng(seed)
    t = start + np.cumsum(random.integers(0, 9, count)) + random.integers(0, jitter + 1, count)
    x, y = random.integers(0, SIZE[1], count), random.integers(0, SIZE[0], count)
    return np.stack([x, y, t, random.integers(0, 2, count)], axis=1)


def rows_of(*streams):
    columns = [np.concatenate([getattr(events, name) for events in streams]) for name in "xytp"]
    return np.stack(columns, axis=1).tolist()


def raw(path, version, words, header="% geometry 64x48\n"):
    data = np.array(words, "<u2" if version == "3.0" else "<u4").tobytes()
    path.write_bytes(f"% evt {version}\n{header}".encode() + data)
    return path


def evt2(path, rows):
    words, high = [], None
    for x, y, t, p in np.asarray(rows).tolist():
        if t >> 6 != high:
            high = t >> 6
            words.append(0x80000000 | high % 2**28)
        words.append(p << 28 | t % 64 << 22 | x << 11 | y)
    return raw(path, "2.0", words)


def evt3_words(rows):
    words, high, low, row = [], None, None, None
    for x, y, t, p in np.asarray(rows).tolist():
        if t >> 12 != high:
            high, low = t >> 12, None
            words.append(0x8000 | high % 4096)
        if t % 4096 != low:
            low = t % 4096
            words.append(0x6000 | low)
        if y != row:
            row = y
            words.append(y)
        words.append(0x2000 | p << 11 | x)
    return words


def evt3(path, rows, **options):
    return raw(path, "3.0", evt3_words(rows), **options)


def widened(reading, previous, period):
    """A wrapping clock's next time. Only a step under 1/256 of a period undoes a wrap."""
    step = reading - previous % period
    if step < -period // 2:
        return previous + step + period
    back = step > period - period // 256 and previous >= period
    return previous + step - period * back


def decode_evt3(words):
    rows, high, low, y, base, sign = [], 0, 0, None, 0, 0
    for kind, value in (divmod(word, 4096) for word in words):
        t = high * 4096 + low
        if kind == 0:
            y = value % 2048
        elif kind == 2:
            rows.append([value % 2048, y, t, value // 2048])
        elif kind == 3:
            sign, base = divmod(value, 2048)
        elif width := {4: 12, 5: 8}.get(kind):
            rows += [[base + bit, y, t, sign] for bit in range(width) if value >> bit & 1]
            base = min(base + width, 32767 - 12)
        elif kind == 6:
            low = value
        elif kind == 8 and value != high % 4096:
            high, low = widened(value, high, 4096), 0
    return [row for row in rows if row[1] is not None]


def dat(path, rows, header="% Version 2\n% Height 48\n% Width 64\n"):
    rows = np.asarray(rows).tolist()
    data = b"".join(struct.pack("<II", t % 2**32, p << 28 | y << 14 | x) for x, y, t, p in rows)
    path.write_bytes(f"% Data file containing CD events.\n{header}".encode() + b"\x0c\x08" + data)
    return path


def jaer(path, words, chip="eu.seebetter.ini.chips.davis.DAVIS240C"):
    data = b"".join(struct.pack(">II", address, t % 2**32) for address, t in words)
    path.write_bytes(f"#!AER-DAT2.0\r\n# AEChip: {chip}\r\n".encode() + data)
    return path


def aedat2(path, rows):
    rows = np.asarray(rows).tolist()
    return jaer(path, [((179 - y) << 22 | x << 12 | p << 11, t) for x, y, t, p in rows])


def _flatbuffer(identifier, fields, vector, item):
    """A root table of packed `fields`, then one vector of `item`-byte elements."""
    offsets = np.cumsum([4, *map(len, fields)]).tolist()
    layout = struct.pack(f"<{len(offsets) + 2}H", 2 * len(offsets) + 4, offsets[-1] + 4, *offsets)
    table = struct.pack("<i", len(layout)) + b"".join(fields)
    body = struct.pack("<I", 8 + len(layout)) + identifier + layout + table
    body += struct.pack("<II", 4, len(vector) // item) + vector
    return struct.pack("<I", len(body)) + body


def aedat4(path, rows, cameras=("left",)):
    """Uncompressed. Each camera after the first sees the events one column further right."""
    nodes = "".join(
        f'<node name="{number}"><attr key="typeIdentifier">EVTS</attr><node name="info">'
        f'<attr key="sizeX">64</attr><attr key="sizeY">48</attr><attr key="source">{name}</attr>'
        "</node></node>"
        for number, name in enumerate(cameras)
    )
    description = f'<dv><node name="outInfo">{nodes}</node></dv>'.encode()
    fields = [struct.pack("<i", 0), struct.pack("<q", -1)]
    parts = [b"#!AER-DAT4.0\r\n", _flatbuffer(b"IOHE", fields, description, 1)]
    rows = np.asarray(rows).tolist()
    for first in range(0, len(rows), 5000):
        for number in range(len(cameras)):
            events = rows[first : first + 5000]
            data = b"".join(struct.pack("<qhhB3x", t, x + number, y, p) for x, y, t, p in events)
            packet = _flatbuffer(b"EVTS", [], data, 16)
            parts += [struct.pack("<ii", number, len(packet)), packet]
    path.write_bytes(b"".join(parts))
    return path


def nmnist(path, rows):
    rows = np.asarray(rows).tolist()
    path.write_bytes(b"".join(bytes([x, y]) + (p << 23 | t).to_bytes(3) for x, y, t, p in rows))
    return path


def text(path, rows):
    rows = np.asarray(rows).tolist()
    lines = (f"{t // 10**6}.{t % 10**6:06d}000 {x} {y} {p}\n" for x, y, t, p in rows)
    path.write_text("".join(lines))
    return path


def columns_of(rows):
    return dict(zip("xytp", np.asarray(rows, np.int64).reshape(-1, 4).T, strict=True))


def datasets(path, arrays, attributes=None, **storage):
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes or {})
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **(storage if np.ndim(array) else {}))
    return path


def hdf5(path, rows):
    return datasets(path, columns_of(rows))


def npy(path, rows):
    np.save(path, np.asarray(rows))
    return path


def npy_by_column(path, rows):
    return npy(path, np.asfortranarray(rows))


def npz(path, rows):
    np.savez(path, **columns_of(rows))
    return path


def npz_compressed(path, rows):
    np.savez_compressed(path, **columns_of(rows))
    return path


def ros1_bag(path, rows):
    return bags.write(path, {"/dvs/events": bags.event_arrays(rows, SIZE)})


def ros2_packets(path, rows):
    """A bare .db3 or .mcap, whose packets end anywhere in the stream of words."""
    folder = path.with_suffix("")
    topics = {"/camera/events": bags.event_packets(evt3_words(rows), SIZE)}
    bags.write(folder, topics, storage=path.suffix)
    return next(folder.glob(f"*{path.suffix}")).rename(path)


WRITERS = {
    "evt2.raw": evt2,
    "evt3.raw": evt3,
    "td.dat": dat,
    "davis.aedat": aedat2,
    "dv.aedat4": aedat4,
    "arrays.bag": ros1_bag,
    "packets.db3": ros2_packets,
    "packets.mcap": ros2_packets,
    "digit.bin": nmnist,
    "events.txt": text,
    "plain.h5": hdf5,
    "rows.npy": npy,
    "fortran.npy": npy_by_column,
    "stored.npz": npz,
    "deflated.npz": npz_compressed,
}
