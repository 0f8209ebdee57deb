"""The module on PyTorch's and CuPy's arrays. It needs an NVIDIA GPU: `pytest -s tests/on_card.py`."""

import multiprocessing
import statistics
import time
from collections.abc import Callable

import cupy  # type: ignore[import-not-found]
import numpy as np
import pytest
import torch  # type: ignore[import-not-found]

import example_kernels as kernels


def test_tensors_are_used_in_place_at_any_offset() -> None:
    x, y = torch.rand(1_000_003, device="cuda"), torch.rand(1_000_003, device="cuda")
    expected = y.clone()
    expected[3:] += 2.0 * x[1:-2]
    kernels.saxpy(2.0, x[1:-2], y[3:])
    assert torch.equal(y, expected)
    pixels = torch.randint(256, (100_001, 3), dtype=torch.uint8, device="cuda")[1:]
    assert kernels.count_bright(pixels, 400) == (pixels.sum(1) >= 400).sum().item()


def test_a_call_waits_for_the_current_stream() -> None:
    x, y = torch.zeros(1000, device="cuda"), torch.zeros(1000, device="cuda")
    for number, stream in enumerate([torch.cuda.default_stream(), torch.cuda.Stream()], 1):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(100_000_000)
            x.fill_(1.0)
            kernels.saxpy(1.0, x, y)
            assert y.tolist() == [number] * 1000
            x.zero_()
        torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        ones, total = cupy.asarray(x), cupy.zeros(1000, "float32")
        ones += 0.5
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(100_000_000)
        ones += 0.5
        kernels.saxpy(1.0, ones, total)
        assert total.tolist() == [1] * 1000


def test_a_lent_result_is_not_reused_while_a_stream_needs_it() -> None:
    matrix = torch.rand(300, 500, device="cuda")
    other = torch.zeros_like(matrix)
    result = torch.from_dlpack(kernels.transpose(matrix))
    assert cupy.array_equal(cupy.from_dlpack(kernels.transpose(matrix)), cupy.asarray(matrix).T)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        copy = result.clone()
    del result
    kernels.transpose(other)
    torch.cuda.synchronize()
    assert torch.equal(copy, matrix.T)


def test_faults_and_wrong_devices_are_exceptions_and_the_card_goes_on() -> None:
    x = torch.ones(3, device="cuda")
    with pytest.raises(kernels.KernelFault, match="the len is 3 but the index is 3"):
        kernels.saxpy(1.0, x, torch.ones(4, device="cuda"))
    with pytest.raises(ValueError, match="`x` is on cuda, but `y` is on cpu"):
        kernels.saxpy(1.0, x, np.ones(3, np.float32))
    with pytest.raises(TypeError, match="holds bfloat16"):
        kernels.saxpy(1.0, x.bfloat16(), x)
    assert x.sum().item() == 3


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_told_that_cuda_is_gone() -> None:
    lent = kernels.transpose(torch.ones(2, 2, device="cuda"))

    def child() -> None:
        with pytest.raises(RuntimeError, match="forked"):
            kernels.transpose(lent)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(20)
    assert process.exitcode == 0


def microseconds(call: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        call()
        return 1e6 * (time.perf_counter() - began)

    return statistics.median([once() for _ in range(6000)][3000:])


def test_time_a_call() -> None:
    x, y = torch.ones(1, device="cuda"), torch.zeros(1, device="cuda")
    other_x, other_y = cupy.ones(1, "float32"), cupy.zeros(1, "float32")
    stream = torch.cuda.current_stream()
    print(f"\nsaxpy on PyTorch's tensors: {microseconds(lambda: kernels.saxpy(1.0, x, y)):.1f} us")
    print(f"on CuPy's arrays: {microseconds(lambda: kernels.saxpy(1.0, other_x, other_y)):.1f} us")
    print(f"PyTorch's add_ and wait: {microseconds(lambda: (y.add_(x), stream.synchronize())):.1f} us")
    assert (y.item(), other_y.item()) == (12_000, 6000)
