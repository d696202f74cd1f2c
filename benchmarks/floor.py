"""The memory floor: each input read once and each fresh output written once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

_helper = ThreadPoolExecutor(1)


def floor(inputs, outputs, threads):
    """A function that does only that. `outputs` are arrays of the sizes to write."""
    read = [np.ravel(array, order="K").view(np.uint8) for array in inputs]
    sizes = [array.nbytes for array in outputs]

    def touch(sources, targets):
        for source in sources:
            source.max()
        for target in targets:
            target.fill(0)

    def half(arrays, which):
        return [array[len(array) // 2 :] if which else array[: len(array) // 2] for array in arrays]

    def run():
        written = [np.empty(size, np.uint8) for size in sizes]
        if threads == 1:
            return touch(read, written)
        other = _helper.submit(touch, half(read, 1), half(written, 1))
        touch(half(read, 0), half(written, 0))
        return other.result()

    return run
