"""Compares the `llm` program with `transformers`, on real weights and on each device that is named."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

MODEL = "distilbert/distilgpt2"
PROMPTS = ["The capital of France is", "In a café in 東京, a long time ago, two old friends sat down and"]
# More tokens than attend at once.
TEXT = "".join(f"On day {day} the river rose by {day * 7 % 13} inches.\n" for day in range(25))
TOKENS = 32
TOLERANCE = 1e-3


def numbers(path: Path) -> torch.Tensor:
    return torch.tensor([float(line) for line in path.read_text().splitlines()])


def require_close(what: str, found: torch.Tensor, expected: torch.Tensor, tolerance: float) -> None:
    error = (found - expected).abs().max().item()
    print(f"{what}: off by at most {error:.2g}", flush=True)
    if not error <= tolerance:
        raise SystemExit(f"{what}: that is more than {tolerance}")


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("devices", nargs="+")
    options = parser.parse_args()

    def run(device: str, *arguments: str | Path) -> str:
        command = [options.program, "--model", MODEL, *arguments]
        environment = os.environ | {"KERNEL_DEVICE": device}
        return subprocess.check_output(command, env=environment, stdin=subprocess.DEVNULL, encoding="utf-8")

    # The program comes first, so that on a new machine it is the one that downloads.
    run("cpu", "--tokens", "0", PROMPTS[0])
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), GPT2LMHeadModel.from_pretrained(MODEL)
    prompts = [tokenizer(prompt, return_tensors="pt") for prompt in PROMPTS]
    logits = torch.cat([model(**prompt).logits[0, -1] for prompt in prompts])
    answers = [model.generate(**prompt, max_new_tokens=TOKENS, do_sample=False)[0] for prompt in prompts]
    expected = "".join(tokenizer.decode(answer, skip_special_tokens=True) + "\n" for answer in answers)
    text = torch.tensor([tokenizer.eos_token_id, *tokenizer.encode(TEXT)])
    losses = torch.nn.functional.cross_entropy(model(text[None, :-1]).logits[0], text[1:], reduction="none")

    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "text.txt"), Path(folder, "numbers.txt")
        source.write_text(TEXT)
        for device in options.devices:
            found = run(device, "--greedy", "--tokens", str(TOKENS), "--dump-logits", out, *PROMPTS)
            require_close(f"logits on {device}", numbers(out), logits, TOLERANCE)
            if found != expected:
                raise SystemExit(f"on {device} the text is {found!r}, and not {expected!r}")
            print(f"{TOKENS} greedy tokens on {device}: the same")
            run(device, "serve", source, "--out", out)
            require_close(f"losses on {device}", numbers(out), losses, TOLERANCE)


if __name__ == "__main__":
    main()
