"""The module on NumPy's arrays, and so on the CPU."""

import multiprocessing
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import example_kernels as kernels


def floats(count: int) -> NDArray[np.float32]:
    return np.arange(count, dtype=np.float32)


def test_a_kernel_writes_in_place_and_lets_go_of_its_arrays() -> None:
    x, y = floats(1001), floats(1003)
    x.flags.writeable = False
    references = sys.getrefcount(x)
    kernels.saxpy(2.0, x, y[1:-1])
    assert sys.getrefcount(x) == references
    assert y.tolist() == [0, *(3 * i + 1 for i in range(1001)), 1002]
    kernels.saxpy(2.0, x[:0], y[:0])


def test_an_element_takes_the_last_axes_and_a_result_comes_back() -> None:
    image = np.random.default_rng(1).integers(256, size=(40, 50, 3), dtype=np.uint8)
    assert kernels.count_bright(image[1:], 400) == (image[1:].sum(axis=2) >= 400).sum()
    with pytest.raises(ValueError, match=r"must end in \[3\]"):
        kernels.count_bright(image.reshape(3, -1), 400)


class BeforeVersion1:
    """An array of a library that has only unversioned capsules."""

    def __init__(self, array: NDArray[np.float32] | kernels.Lent) -> None:
        self.array = array

    def __dlpack__(self, *, stream: None = None) -> Any:  # noqa: ANN401
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.array.__dlpack_device__()


def test_a_lent_result_is_shared_and_outlives_its_holder() -> None:
    matrix = floats(6).reshape(2, 3)
    lent = kernels.transpose(BeforeVersion1(matrix))
    first, second = np.from_dlpack(lent), np.from_dlpack(BeforeVersion1(lent))
    kernels.saxpy(1.0, floats(6), lent)
    lent.__dlpack__()
    with pytest.raises(BufferError):
        lent.__dlpack__(dl_device=(2, 0))
    del lent
    assert np.shares_memory(first, second)
    assert np.array_equal(first, matrix.T + floats(6).reshape(3, 2))


def test_a_fault_is_an_exception_with_its_place() -> None:
    with pytest.raises(kernels.KernelFault, match="the len is 3 but the index is 3") as raised:
        kernels.saxpy(1.0, floats(3), floats(4))
    fault = raised.value
    source = (Path(__file__).parents[1] / fault.file).read_text().splitlines()
    assert (fault.kernel, source[fault.line - 1].strip()) == ("saxpy", "y[i] += a * x[i];")


def test_a_wrong_argument_is_refused_before_anything_is_written() -> None:
    x, y, frozen = floats(8), floats(8), floats(8)
    frozen.flags.writeable = False
    unaligned = np.zeros(33, np.uint8)[1:].view(np.float32)
    cases: list[tuple[Any, Any, type[Exception], str]] = [
        (x.astype(np.float64), y, TypeError, "holds float64, but float32 is needed\nwhile processing 'x'"),
        (x.tolist(), y, TypeError, "not a `list`"),
        (x, y[::2], ValueError, "must be contiguous"),
        (x[::-1], y, ValueError, "must be contiguous"),
        (x.reshape(2, 4).T, y, ValueError, "must be contiguous"),
        (unaligned, y, ValueError, "a multiple of 4"),
        (x, frozen, ValueError, "read-only"),
        (y, y, ValueError, "output `y` overlaps `x`"),
        (y[:5], y[4:], ValueError, "output `y` overlaps `x`"),
    ]
    for source, target, kind, words in cases:
        with pytest.raises(kind, match=words):
            kernels.saxpy(1.0, source, target)
    assert np.array_equal(y, floats(8))


def test_other_threads_run_meanwhile_an_urgent_call_overtakes_and_a_signal_cancels() -> None:
    # Python sets no handler if it starts with the signal ignored, as a shell's background job does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    values, y = np.full(100, 0.3), floats(4)

    def overtake() -> None:
        while values[0] == 0.3:
            pass
        kernels.saxpy(1.0, floats(4), y, priority=0)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=overtake, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        kernels.logistic_map(values, 3.9, 2**63)
    after = values.copy()
    kernels.logistic_map(np.full(100, 0.3), 3.9, 1000)
    assert np.array_equal(values, after)
    assert y.tolist() == [0, 2, 4, 6]


def doubled(count: int) -> list[float]:
    y = floats(count)
    kernels.saxpy(1.0, floats(count), y)
    return list(y)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_a_runtime_of_its_own() -> None:
    expected = doubled(100_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(doubled, [100_000]).get(timeout=60) == expected
