"""The interface between the benchmark and a Python peer, and the timing that those share.

The peer prints a line with the names of its kernels. Each request is then a line with a name, the number of
samples, whether the output is wanted, the numbers, `|` and the buffers' sizes, followed by the buffers' bytes.
The answer is a line of microseconds, followed by the last buffer after the first run if that is wanted. Or
else it is a line that starts with `error`.
"""

import sys
import time
from collections.abc import Callable, Mapping
from itertools import pairwise

import torch

WARM_UP_SECONDS = 0.1

#: Runs the work once, and gives its output.
Launch = Callable[[], torch.Tensor]
#: Takes the buffers, as bytes on the device, and the numbers.
Kernel = Callable[[list[torch.Tensor], list[int]], Launch]


def floats(buffer: torch.Tensor, *shape: int) -> torch.Tensor:
    """A buffer's `f32` elements, in this shape."""
    return buffer.view(torch.float32).view(*shape)


def receive(size: int) -> torch.Tensor:
    buffer = torch.empty(size, dtype=torch.uint8)
    if sys.stdin.buffer.readinto(buffer.numpy()) != size:  # type: ignore[union-attr]
        raise EOFError("the request ends early")
    return buffer


def measure(launch: Launch, count: int) -> list[float]:
    """By the device's clock, with the launches queued back to back."""
    started = time.monotonic()
    while time.monotonic() - started < WARM_UP_SECONDS:
        launch()
        torch.cuda.synchronize()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    for event in events:
        launch()
        event.record()
    torch.cuda.synchronize()
    return [1e3 * earlier.elapsed_time(later) for earlier, later in pairwise(events)]


def answer(line: str, output: torch.Tensor | None = None) -> None:
    sys.stdout.buffer.write(line.replace("\n", " ").encode() + b"\n")
    if output is not None:
        sys.stdout.buffer.write(output.numpy())
    sys.stdout.buffer.flush()


def serve(kernels: Mapping[str, Kernel]) -> None:
    """Answers requests until there are no more."""
    torch.cuda.init()
    answer(" ".join(kernels))
    while request := sys.stdin.buffer.readline().decode():
        start, sizes = request.split("|")
        name, count, wants_output, *numbers = start.split()
        buffers = [receive(int(size)) for size in sizes.split()]
        try:
            launch = kernels[name]([buffer.cuda() for buffer in buffers], [int(each) for each in numbers])
            output = launch().contiguous().view(-1).view(torch.uint8).cpu()
            if wants_output == "true" and len(output) != len(buffers[-1]):
                raise ValueError(f"it gave {len(output)} bytes for {len(buffers[-1])}")
            samples = measure(launch, int(count))
        except Exception as error:  # noqa: BLE001 (the row shows it, and the others go on)
            answer(f"error: {error}")
        else:
            answer(" ".join(map(str, samples)), output if wants_output == "true" else None)
        torch.cuda.empty_cache()
