"""GPT-2 as the fewest PyTorch calls, which a CUDA graph can hold. It is faster than `transformers`."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from transformers import GPT2LMHeadModel
from transformers.pytorch_utils import Conv1D

Attention = Callable[[int, Tensor], Tensor]


class Model:
    """The weights of a `GPT2LMHeadModel`, on its device and in its precision."""

    def __init__(self, source: GPT2LMHeadModel) -> None:
        self.config, self.parts = source.config, source.transformer
        self.embeddings: Tensor = self.parts.wte.weight
        # A row for each output, as `torch.nn.Linear` has it.
        layers = [layer for layer in self.parts.h.modules() if isinstance(layer, Conv1D)]
        self.matrices = {layer: layer.weight.T.contiguous() for layer in layers}

    def linear(self, layer: Conv1D, x: Tensor) -> Tensor:
        return functional.linear(x, self.matrices[layer], layer.bias)

    def logits(self, tokens: Tensor, positions: Tensor, attend: Attention) -> Tensor:
        x = self.parts.wte(tokens) + self.parts.wpe(positions)
        for index, block in enumerate(self.parts.h):
            fresh = self.linear(block.attn.c_attn, block.ln_1(x)).unflatten(-1, (3, self.config.n_head, -1))
            mixed = attend(index, fresh.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)
            x = x + self.linear(block.attn.c_proj, mixed)
            hidden = functional.gelu(self.linear(block.mlp.c_fc, block.ln_2(x)), approximate="tanh")
            x = x + self.linear(block.mlp.c_proj, hidden)
        return functional.linear(self.parts.ln_f(x), self.embeddings)

    def losses(self, tokens: Tensor, targets: Tensor) -> Tensor:
        def attend(_: int, fresh: Tensor) -> Tensor:
            return functional.scaled_dot_product_attention(fresh[0], fresh[1], fresh[2], is_causal=True)

        logits = self.logits(tokens, torch.arange(tokens.shape[1], device=tokens.device), attend)
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")


def captured(work: Callable[[], object], stream: torch.cuda.Stream | None) -> Callable[[], object]:
    """What replays `work` on a stream as a CUDA graph. Without a stream, it is `work` itself."""
    if stream is None:
        return work
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
    with torch.cuda.graph(graph, stream=stream):
        work()

    # The graph holds only addresses, so the tensors that `work` refers to must be kept alive.
    def replay(_work: object = work) -> None:
        with torch.cuda.stream(stream):
            graph.replay()

    return replay


class Decoder:
    """Decodes greedily with a cache of fixed size. The token and its position stay on the device."""

    def __init__(
        self, model: Model, prompt: list[int], length: int, stream: torch.cuda.Stream | None
    ) -> None:
        config, like = model.config, model.embeddings
        self.start, self.end, self.stream = len(prompt), len(prompt) + length, stream
        shape = (config.n_layer, 2, 1, config.n_head, self.end, config.n_embd // config.n_head)
        cache, places = like.new_zeros(shape), torch.arange(self.end, device=like.device)
        self.token, self.position = places.new_zeros((1, 1)), places.new_zeros(1)

        def step() -> None:
            mask = like.new_zeros((1, 1, 1, self.end)).masked_fill_(places > self.position, -torch.inf)

            def attend(block: int, fresh: Tensor) -> Tensor:
                keys, values = cache[block].index_copy_(3, self.position, fresh[1:])
                return functional.scaled_dot_product_attention(fresh[0], keys, values, mask)

            self.token.copy_(model.logits(self.token, self.position, attend).argmax(-1))
            self.position += 1

        self.step = captured(step, stream)
        with torch.cuda.stream(stream):
            self.position.zero_()
            for token in prompt:
                self.token.fill_(token)
                self.step()
            self.first, self.length = int(self.token.item()), self.start

    def next(self) -> int:
        with torch.cuda.stream(self.stream):
            if self.length == self.end:
                self.length = self.start
                self.position.fill_(self.start)
            self.step()
            self.length += 1
            return int(self.token.item())
