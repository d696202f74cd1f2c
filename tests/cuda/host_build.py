"""Builds the extension over the shim, from a copy of the sources that a test may then break."""

import ctypes
import filecmp
import importlib.util
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class HostBuild:
    def __init__(self, folder):
        import pybind11

        self.sources, self.build = Path(folder) / "sources", Path(folder) / "build"
        for name in ("csrc", "cuda"):
            shutil.copytree(
                ROOT / name, self.sources / name, copy_function=_update, dirs_exist_ok=True
            )
        settings = {
            "SOURCES": self.sources,
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
        }
        options = [f"-D{name}={value}" for name, value in settings.items()]
        _cmake("-GNinja", "-S", Path(__file__).parent / "shim", "-B", self.build, *options)
        self.versions = 0

    def load(self):
        """The module, with the shim's own functions as its `shim`."""
        _cmake("--build", self.build)
        # A library is loaded once per path.
        self.versions += 1
        path = self.build / f"loaded{self.versions}.so"
        path.unlink(missing_ok=True)
        shutil.copy(next(self.build.glob("_core*.so")), path)
        spec = importlib.util.spec_from_file_location(f"host{self.versions}._core", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.shim = ctypes.CDLL(str(path))
        module.shim.shim_take_calls.restype = ctypes.c_char_p
        return module

    @contextmanager
    def edited(self, name, old, new):
        path = self.sources / name
        text = path.read_text()
        assert text.count(old) == 1
        path.write_text(text.replace(old, new))
        try:
            yield self.load()
        finally:
            path.write_text(text)


def _update(source, target):
    """Leaves an unchanged file's time alone, so that a kept build stays current."""
    if not (Path(target).exists() and filecmp.cmp(source, target, shallow=False)):
        shutil.copy(source, target)


def _cmake(*arguments):
    result = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
