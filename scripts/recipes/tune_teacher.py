"""Fine-tunes a teacher for one pass over the first LINES of the target text.

usage: tune_teacher.py MODEL TRAIN_TEXT DEV_TEXT LINES OUT

A teacher that recites the training targets has nothing to add to them. It shows as a perplexity
on the tuned lines that falls much further than the one on dev.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from priormt.modules.allocator import keep_freed_memory
from priormt.modules.precision import device_for
from priormt.prior import hub
from priormt.text.lines import read_lines

BLOCK = 256  # tokens in an update
LEARNING_RATE = 1e-4
MEASURED_LINES = 250


def blocks(tokenizer: Any, lines: list[str]) -> list[torch.Tensor]:
    """Lines as the prior shows them to a teacher: each with a space before and a newline after."""
    ids = tokenizer([f" {line}\n" for line in lines], add_special_tokens=False)["input_ids"]
    stream = torch.tensor([token for line in ids for token in line])
    return [block[None] for block in stream.split(BLOCK) if len(block) > 1]


def loss(model: Any, block: torch.Tensor) -> torch.Tensor:
    return model(block.to(model.device), labels=block.to(model.device), use_cache=False).loss


@torch.no_grad()
def perplexity(model: Any, text: list[torch.Tensor]) -> float:
    total = sum(loss(model, block).item() * (block.numel() - 1) for block in text)
    return torch.tensor(total / sum(block.numel() - 1 for block in text)).exp().item()


def tune(model: Any, text: list[torch.Tensor]) -> None:
    model.base_model.requires_grad_(True)
    model.get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 10, 1 - step / len(text))
    )
    for block in tqdm(text, "tuning", unit=" updates"):
        loss(model, block).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def main(name: str, train_text: str, dev_text: str, count: str, out: str) -> None:
    keep_freed_memory()
    tokenizer = hub.load_tokenizer(name)
    model = hub.load_model(name, torch.float32).to(device_for(cpu=False))
    lines = list(read_lines(Path(train_text)))[: int(count)]
    measured = {
        "tuned lines": blocks(tokenizer, lines[:: max(len(lines) // MEASURED_LINES, 1)]),
        "dev": blocks(tokenizer, list(read_lines(Path(dev_text)))[:MEASURED_LINES]),
    }
    before = {label: perplexity(model, text) for label, text in measured.items()}
    tune(model, blocks(tokenizer, lines))
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)
    for label, text in measured.items():
        after = perplexity(model, text)
        print(f"perplexity on {label}: {before[label]:.1f} before, {after:.1f} after")


if __name__ == "__main__":
    main(*sys.argv[1:])
