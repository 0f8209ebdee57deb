"""The textbook loops as PyTorch's own calls. Products of matrices do not use TF32."""

from collections.abc import Callable

import torch
from torch.nn import functional

from peer import Kernel, Launch, floats, serve


def product(turn_a: bool, turn_b: bool) -> Kernel:
    def kernel(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
        m, n, k, count = numbers
        a = floats(buffers[0], count, k, m).mT if turn_a else floats(buffers[0], count, m, k)
        b = floats(buffers[1], count, n, k).mT if turn_b else floats(buffers[1], count, k, n)
        return lambda: a @ b

    return kernel


def over_rows(work: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> Kernel:
    """For a matrix whose rows are as long as a vector."""

    def kernel(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
        m, k = numbers
        a, x = floats(buffers[0], m, k), floats(buffers[1], k)
        return lambda: work(a, x)

    return kernel


def over_columns(work: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> Kernel:
    """For a matrix whose columns are."""
    return over_rows(lambda a, x: work(a.view(len(x), -1), x))


def distances(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
    m, n, k, _ = numbers
    a, b = floats(buffers[0], m, k), floats(buffers[1], n, k)
    return lambda: torch.cdist(a, b)


def transpose(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
    a = floats(buffers[0], numbers[0], numbers[0])
    return lambda: a.T.contiguous()


def attention(buffers: list[torch.Tensor], numbers: list[int]) -> Launch:
    q, k, v = (floats(buffer, 1, *numbers) for buffer in buffers[:3])
    return lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def on_integers(work: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> Kernel:
    def kernel(buffers: list[torch.Tensor], _: list[int]) -> Launch:
        x, y = (buffer.view(torch.int32) for buffer in buffers)
        return lambda: work(x, y)

    return kernel


KERNELS: dict[str, Kernel] = {
    "product": product(False, False),
    "product_tn": product(True, False),
    "product_nt": product(False, True),
    "distances": distances,
    "transpose": transpose,
    "matrix_vector": over_rows(lambda a, x: a @ x),
    "matrix_long_vector": over_rows(lambda a, x: a @ x),
    "vector_matrix": over_columns(lambda a, x: x @ a),
    "long_vector_matrix": over_columns(lambda a, x: x @ a),
    "row_sums": over_rows(lambda a, _: a.sum(1)),
    "column_sums": over_columns(lambda a, _: a.sum(0)),
    "layer_norm": over_rows(lambda a, gains: functional.layer_norm(a, gains.shape, gains)),
    "softmax": over_rows(lambda a, _: a.softmax(1)),
    "attention": attention,
    "fill": on_integers(lambda _, y: y.fill_(7)),
    "copy_from_slice": on_integers(lambda x, y: y.copy_(x)),
    "integer_sum": on_integers(lambda x, _: x.sum(dtype=torch.int32)),
    "integer_min": on_integers(lambda x, _: x.min()),
}

if __name__ == "__main__":
    serve(KERNELS)
