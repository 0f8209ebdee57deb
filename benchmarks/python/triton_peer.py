"""Some of the textbook loops in Triton, by the methods of its tutorials: a program for each tile of a product,
for each row of a softmax or a layer norm, and for each block of queries. Products are IEEE's, as ours are."""

import torch
import triton
import triton.language as tl

from peer import Kernel, Launch, floats, serve

#: So many tiles down a column run before the next column's, so that their operands stay in the cache.
GROUP = 8


@triton.jit
def product_tile(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    k: int,
    a_row: int,
    a_step: int,
    b_step: int,
    b_column: int,
    SIDE: tl.constexpr,
    DEPTH: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    tile, batch, across = tl.program_id(0), tl.program_id(1), tl.cdiv(n, SIDE)
    top = tile // (GROUP * across) * GROUP
    height, within = tl.minimum(tl.cdiv(m, SIDE) - top, GROUP), tile % (GROUP * across)
    rows = (top + within % height) * SIDE + tl.arange(0, SIDE)
    columns = within // height * SIDE + tl.arange(0, SIDE)
    steps = tl.arange(0, DEPTH)
    left = a + batch * m * k + (rows % m)[:, None] * a_row + steps[None, :] * a_step
    right = b + batch * k * n + steps[:, None] * b_step + (columns % n)[None, :] * b_column
    sums = tl.zeros((SIDE, SIDE), tl.float32)
    for first in range(0, k, DEPTH):
        x = tl.load(left + first * a_step, steps[None, :] < k - first, 0.0)
        y = tl.load(right + first * b_step, steps[:, None] < k - first, 0.0)
        sums = tl.dot(x, y, sums, input_precision="ieee")
    is_inside = (rows < m)[:, None] & (columns < n)[None, :]
    tl.store(c + (batch * m + rows[:, None]) * n + columns[None, :], sums, is_inside)


@triton.jit
def softmax_row(a: tl.tensor, y: tl.tensor, k: int, WIDTH: tl.constexpr) -> None:
    steps = tl.arange(0, WIDTH)
    places = tl.program_id(0) * k + steps
    row = tl.load(a + places, steps < k, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + places, powers / tl.sum(powers, 0), steps < k)


@triton.jit
def layer_norm_row(a: tl.tensor, gains: tl.tensor, y: tl.tensor, k: int, WIDTH: tl.constexpr) -> None:
    steps = tl.arange(0, WIDTH)
    places = tl.program_id(0) * k + steps
    row = tl.load(a + places, steps < k, 0.0)
    centred = tl.where(steps < k, row - tl.sum(row, 0) / k, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred, 0) / k + 1e-5)
    tl.store(y + places, centred * scale * tl.load(gains + steps, steps < k), steps < k)


@triton.jit
def attention_block(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, n: int, SIDE: tl.constexpr, SIZE: tl.constexpr
) -> None:
    """For a number of tokens that `SIDE` divides."""
    start, elements = tl.program_id(1) * n * SIZE, tl.arange(0, SIZE)[None, :]
    rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)
    queries = tl.load(q + start + rows[:, None] * SIZE + elements) * (SIZE**-0.5)
    most, total = tl.full((SIDE,), -float("inf"), tl.float32), tl.zeros((SIDE,), tl.float32)
    sums = tl.zeros((SIDE, SIZE), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * SIDE, SIDE):
        columns = first + tl.arange(0, SIDE)
        places = start + columns[:, None] * SIZE + elements
        scores = tl.dot(queries, tl.trans(tl.load(k + places)), input_precision="ieee")
        scores = tl.where(columns[None, :] <= rows[:, None], scores, -float("inf"))
        greater = tl.maximum(most, tl.max(scores, 1))
        fade, weights = tl.exp(most - greater), tl.exp(scores - greater[:, None])
        sums = tl.dot(weights, tl.load(v + places), sums * fade[:, None], input_precision="ieee")
        most, total = greater, total * fade + tl.sum(weights, 1)
    tl.store(out + start + rows[:, None] * SIZE + elements, sums / total[:, None])


def product(turn_a: bool, turn_b: bool) -> Kernel:
    def kernel(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
        (m, n, k, count), side = numbers, 128
        a, b, c = (floats(buffer, -1) for buffer in buffers)
        strides = (*((1, m) if turn_a else (k, 1)), *((1, k) if turn_b else (n, 1)))
        grid = (triton.cdiv(m, side) * triton.cdiv(n, side), count)

        def launch() -> torch.Tensor:
            product_tile[grid](a, b, c, m, n, k, *strides, side, 16, GROUP, num_warps=8)
            return c

        return launch

    return kernel


def over_rows(program: triton.JITFunction, has_gains: bool) -> Kernel:
    def kernel(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
        (m, k), (a, gains, y) = numbers, (floats(buffer, -1) for buffer in buffers)
        width, tensors = triton.next_power_of_2(k), (a, gains, y) if has_gains else (a, y)

        def launch() -> torch.Tensor:
            program[(m,)](*tensors, k, width, num_warps=min(max(width // 256, 1), 16))
            return y

        return launch

    return kernel


def attention(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
    (heads, n, size), side = numbers, 64
    q, k, v, out = (floats(buffer, -1) for buffer in buffers)

    def launch() -> torch.Tensor:
        attention_block[(n // side, heads)](q, k, v, out, n, side, size, num_warps=8)
        return out

    return launch


KERNELS: dict[str, Kernel] = {
    "product": product(False, False),
    "product_tn": product(True, False),
    "product_nt": product(False, True),
    "softmax": over_rows(softmax_row, has_gains=False),
    "layer_norm": over_rows(layer_norm_row, has_gains=True),
    "attention": attention,
}

if __name__ == "__main__":
    serve(KERNELS)
