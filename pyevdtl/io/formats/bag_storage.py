"""The containers of ROS 1 and ROS 2, opened through rosbags: topics, and their messages' bytes."""

from __future__ import annotations

import errno
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PosixPath
from typing import Any, NamedTuple

from pyevdtl._optional import require
from pyevdtl.io.source import FormatError

# A message's place in its topic: when it was logged, and how many were logged then before it.
Position = tuple[int, int]


class Topic(NamedTuple):
    name: str
    type: str
    definition: str
    """In the .msg language. Empty in bags from before ROS 2 Iron."""
    messages: int


class _CappedFile(io.BufferedReader):
    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self.length = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self.length))


class _CappedPath(PosixPath):
    """rosbags asks for any length that a record states, and Python would allocate it."""

    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if mode == "rb":
            return _CappedFile(self)
        return super().open(mode, *arguments, **options)


class Storage:
    """Opening a bag reads its whole index, so readers are kept, apart for each process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: defaultdict[int, list[Any]] = defaultdict(list)
        self.signature = b""
        if not path.is_dir():
            with path.open("rb") as file:
                self.signature = file.read(5)
        self.ros1 = self.signature == b"#ROSB"
        with self._reader() as reader:
            used = [connection for connection in reader.connections if connection.msgcount]
            names = sorted({connection.topic for connection in used})
            self.topics = [_topic([c for c in used if c.topic == name]) for name in names]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": defaultdict(list)}

    def close(self) -> None:
        idle = self._idle[os.getpid()]
        while idle:
            idle.pop().close()

    __del__ = close

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        rosbag = require("rosbags.rosbag1" if self.ros1 else "rosbags.rosbag2", extra="io")
        idle, reader = self._idle[os.getpid()], None
        try:
            try:
                reader = idle.pop()
            except IndexError:
                reader = self._open(rosbag.Reader)
            yield reader
        except FormatError:
            raise
        # On a damaged bag, rosbags raises whatever its parsing and its codecs run into.
        except Exception as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            reason = " ".join(str(error).split()) or type(error).__name__
            raise FormatError(f"the bag is truncated, damaged or unsupported: {reason}") from error
        finally:
            if reader is not None:
                idle.append(reader)

    def _open(self, kind: Any) -> Any:
        if not self.ros1 and self.signature:  # rosbags would go by the extension
            kind = kind.STORAGE_PLUGINS[".mcap" if self.signature == b"\x89MCAP" else ".db3"]
        reader = kind(_CappedPath(self.path))
        reader.open()
        return reader

    def messages(self, topic: Topic, first: Position | None = None) -> Iterator[Any]:
        """Yield (position, bytes) in the order of logging, from the start or from `first`."""
        latest, repeats = None, 0
        with self._reader() as reader:
            connections = [c for c in reader.connections if c.topic == topic.name]
            with closing(reader.messages(connections, first and first[0])) as found:
                for _, time, data in found:
                    if latest is not None and time < latest:
                        raise FormatError("the bag's files overlap in time; open them one by one")
                    latest, repeats = time, repeats + 1 if time == latest else 0
                    if first is None or (time, repeats) >= first:
                        yield (time, repeats), memoryview(data)

    def message(self, topic: Topic, position: Position | None = None) -> memoryview:
        for _, data in self.messages(topic, position):
            return data
        raise FormatError(f"the bag is damaged: its index lists messages that {topic.name} lacks")


def _topic(connections: list[Any]) -> Topic:
    first, messages = connections[0], sum(connection.msgcount for connection in connections)
    definition = first.msgdef.data if first.msgdef.format.name == "MSG" else ""
    return Topic(first.topic, first.msgtype.replace("/msg/", "/"), definition, int(messages))
