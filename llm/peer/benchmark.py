"""Times `llm bench` beside PyTorch on one NVIDIA card and on the CPU, and checks that their results agree.

Both get seeded random weights of GPT-2's shapes, so nothing is downloaded.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import fmean, median
from typing import Any

import timeline
import torch
from pytorch import Decoder, Model, captured
from transformers import GPT2Config, GPT2LMHeadModel

# As in `llm bench`.
PROMPT, BATCH, PAUSE = 32, 8, 0.002
LENGTH, CPU_LENGTH, BATCHES = 256, 32, 12
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
# Of a logit or a loss, from that of `transformers` in f32.
TOLERANCES = {"f32": 1e-3, "bf16": 0.1}

Sharing = dict[str, Any]


def text(length: int) -> list[int]:
    return [(at * at * 31 + at * 7919) % GPT2Config.vocab_size for at in range(length)]


def windows() -> tuple[torch.Tensor, torch.Tensor]:
    tokens = torch.tensor(text(BATCH * GPT2Config.n_positions + 1), device="cuda")
    return tokens[:-1].view(BATCH, -1), tokens[1:].view(BATCH, -1)


def timed(work: Callable[[], object], pause: float = 0) -> float:
    start = time.perf_counter() + pause
    while time.perf_counter() < start:
        pass
    work()
    return time.perf_counter() - start


def load(folder: Path, dtype: str, device: str) -> Any:
    return GPT2LMHeadModel.from_pretrained(folder, dtype=DTYPES[dtype]).to(device).eval()


def eager(source: Any, length: int) -> tuple[torch.Tensor, list[int], float]:
    """The prompt's logits, the greedy tokens and the time for one, from `transformers`."""
    out = source(torch.tensor([text(PROMPT)], device=source.device))
    logits, tokens = out.logits[0, -1].float().cpu(), [int(out.logits[0, -1].argmax())]

    def step() -> None:
        nonlocal out
        out = source(torch.tensor([tokens[-1:]], device=source.device), past_key_values=out.past_key_values)
        tokens.append(int(out.logits[0, -1].argmax()))

    return logits, tokens, median(timed(step) for _ in range(length))


class Job:
    """Batches on a stream of the lowest priority."""

    def __init__(self, model: Model) -> None:
        self.stream, self.inputs = torch.cuda.Stream(priority=0), windows()
        self.batch = captured(lambda: model.losses(*self.inputs), self.stream)

    def start(self, batches: int = BATCHES) -> None:
        for _ in range(batches):
            self.batch()

    def run(self, batches: int = BATCHES) -> None:
        self.start(batches)
        self.stream.synchronize()


@torch.inference_mode()
def other_process(pipe: Connection) -> None:
    """Loads each model that it is sent, and runs the job for each `None`."""
    pipe.send(torch.zeros(1, device="cuda").item())
    while True:
        if request := pipe.recv():
            job = Job(Model(load(*request)))
        else:
            job.run()
        pipe.send(None)


def share(decoder: Decoder, start: Callable[[], object], is_finished: Callable[[], bool]) -> Sharing:
    def run(meanwhile: Callable[[], object]) -> None:
        start()
        while not is_finished():
            meanwhile()

    busy: list[float] = []
    alone = timed(lambda: run(lambda: None))
    shared = timed(lambda: run(lambda: busy.append(timed(decoder.next, PAUSE))))
    return {"alone": alone, "shared": shared, "busy": busy, "idle": [timed(decoder.next, PAUSE) for _ in busy]}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def sharing_row(name: str, found: Sharing) -> None:
    idle, busy = (sorted(found[which]) for which in ("idle", "busy"))
    times = [1e3 * own[int(part * len(own))] for own in (idle, busy) for part in (0.5, 0.99)]
    room = found["shared"] - len(busy) * fmean(idle)
    throughput = f"{found['alone'] / room:.0%}"
    row(name, *(f"{own:.2f}" for own in times), f"{times[3] / times[1]:.2f}", throughput, len(busy))


def compare(what: str, found: list[float], expected: torch.Tensor, tolerance: float) -> bool:
    error = (torch.tensor(found) - expected).abs().max().item()
    print(f"{what}: off by at most {error:.2g}, where {tolerance} is allowed")
    return error <= tolerance


def same_tokens(what: str, found: list[int], expected: list[int]) -> bool:
    are_same = found[:32] == expected[:32]
    print(f"{what}: 32 greedy tokens, {len(set(found[:32]))} different ones, are the same: {are_same}")
    return are_same


@torch.inference_mode()
def measure(program: Path, folder: Path, picture: Path, pipe: Connection) -> bool:
    def ours(dtype: str, device: str, length: int, batches: int, trace: str = "") -> Any:
        command = [program, "bench", f"--model={folder}", f"--dtype={dtype}", f"--length={length}"]
        environment = os.environ | {"KERNEL_DEVICE": device, "KERNEL_TRACE": trace}
        return json.loads(subprocess.check_output([*map(str, command), f"--batches={batches}"], env=environment))

    def ask(request: tuple[Path, str, str] | None) -> None:
        while pipe.poll():
            pipe.recv()
        pipe.send(request)

    # With the usual 0.02 the model would only repeat one token.
    torch.manual_seed(0)
    GPT2LMHeadModel(GPT2Config(initializer_range=0.04)).save_pretrained(folder)
    pipe.recv()
    checks, speeds, shares = [], [], []
    for dtype in DTYPES:
        found, source = ours(dtype, "cuda", LENGTH, BATCHES), load(folder, dtype, "cuda")
        own_logits, own_tokens, eager_time = eager(source, LENGTH)
        if dtype == "f32":
            logits, tokens, (inputs, targets) = own_logits, own_tokens, windows()
            every = source(inputs).logits.flatten(0, 1)
            losses = torch.nn.functional.cross_entropy(every, targets.flatten(), reduction="none").cpu()
        checks.append(compare(f"{dtype} logits", found["logits"], logits, TOLERANCES[dtype]))
        checks.append(compare(f"{dtype} losses", found["batch"]["losses"], losses, TOLERANCES[dtype]))
        model = Model(source)
        decoder, job = Decoder(model, text(PROMPT), LENGTH, torch.cuda.Stream(priority=-100)), Job(model)
        graphed = [decoder.first, *(decoder.next() for _ in range(LENGTH))]
        if dtype == "f32":
            checks += [same_tokens("ours", found["tokens"], tokens), same_tokens("the graph", graphed, tokens)]
        graph_time = median(timed(decoder.next) for _ in range(LENGTH))
        speeds.append((f"a token, {dtype}", median(found["decoding"]), graph_time, eager_time))
        batch_time = median(timed(lambda job=job: job.run(1)) for _ in range(5))  # type: ignore[misc]
        speeds.append((f"{BATCH} x 1,024 tokens, {dtype}", median(found["batch"]["times"]), batch_time, 0))
        shares.append((f"ours, {dtype}", found["sharing"]))
        shares.append((f"PyTorch with stream priorities, {dtype}", share(decoder, job.start, job.stream.query)))
        ask((folder, dtype, "cuda"))
        pipe.recv()
        shares.append((f"PyTorch as two processes, {dtype}", share(decoder, lambda: ask(None), pipe.poll)))

    ours("f32", "cuda", CPU_LENGTH, 1, trace=str(folder / "trace.json"))
    picture.write_text(timeline.draw(json.loads((folder / "trace.json").read_text())))
    found, source = ours("f32", "cpu", CPU_LENGTH, 0), load(folder, "f32", "cpu")
    checks.append(compare("f32 logits on the CPU", found["logits"], logits, TOLERANCES["f32"]))
    decoder = Decoder(Model(source), text(PROMPT), CPU_LENGTH, None)
    fewest = median(timed(decoder.next) for _ in range(CPU_LENGTH))
    speeds.append(("a token on the CPU, f32", median(found["decoding"]), fewest, eager(source, CPU_LENGTH)[2]))

    print(f"\n{torch.cuda.get_device_name()}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}\n")
    row("work", "ours (ms)", "PyTorch (ms)", "`transformers` (ms)", "ours / PyTorch")
    for name, *times in speeds:
        row(name, *(f"{1e3 * own:.3g}" if own else "" for own in times), f"{times[0] / times[1]:.2f}")
    print()
    row("a token (ms)", "idle p50", "idle p99", "busy p50", "busy p99", "p99 ratio", "the job", "tokens")
    for name, sharing in shares:
        sharing_row(name, sharing)
    return all(checks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("picture", type=Path, help="where the shared card's timeline goes, as SVG")
    options, (pipe, other_end) = parser.parse_args(), multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=other_process, args=[other_end], daemon=True).start()
    other_end.close()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as folder:
        if not measure(options.program.resolve(), Path(folder), options.picture, pipe):
            raise SystemExit("the results differ")


if __name__ == "__main__":
    main()
