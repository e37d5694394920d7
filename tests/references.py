"""Plain versions of the fast paths, written for reading."""

import torch
from torch.nn import functional as F


def shaw_attention(module, x, *, causal):
    """Equations 3 to 5 of Shaw et al. (2018) for one sentence [T, D], one pair at a time."""
    queries, keys, values = module.qkv(x).view(len(x), 3, module.heads, -1).unbind(1)
    clip = len(module.relative_keys) // 2
    outputs = []
    for i in range(len(x)):
        seen = range(i + 1 if causal else len(x))
        rows = [max(-clip, min(clip, j - i)) + clip for j in seen]
        for head in range(module.heads):
            query = queries[i, head]
            scores = [query @ (keys[j, head] + module.relative_keys[rows[j]]) for j in seen]
            weights = (torch.stack(scores) / len(query) ** 0.5).softmax(0)
            output = sum(weights[j] * values[j, head] for j in seen)
            if module.relative_values is not None:
                output = output + sum(weights[j] * module.relative_values[rows[j]] for j in seen)
            outputs.append(output)
    return module.out(torch.cat(outputs).view(x.shape))


def prior_loss(
    logits, targets, teacher_logits, known, *, smoothing, weight, tau, reverse, taught=1
):
    """The total, the smoothed cross-entropy, the nll and the KL, each summed over tokens."""
    log_probs = logits.log_softmax(-1)
    wanted = torch.full_like(log_probs, smoothing / (log_probs.size(-1) - 1))
    wanted.scatter_(1, targets[:, None], 1 - smoothing)
    smoothed = -(wanted * log_probs).sum()

    model = (logits[:, known] / tau).log_softmax(-1)
    teacher = (teacher_logits[:, known] / tau).log_softmax(-1)
    first, second = (model, teacher) if reverse else (teacher, model)
    kl = ((first.exp() * (first - second)).sum(-1) * taught).sum()
    nll = F.nll_loss(log_probs, targets, reduction="sum")
    return smoothed + weight * tau**2 * kl, smoothed, nll, kl


@torch.no_grad()
def teacher_logits(model, tokenizer, context_lines, line):
    """The logits that predict each token of the line and its newline, from one direct call."""

    def ids(lines):
        return tokenizer(
            "".join(f" {each}\n" for each in lines), add_special_tokens=False
        ).input_ids

    before = [tokenizer.bos_token_id, *ids(context_lines)]
    tokens = [tokenizer.bos_token_id, *ids([*context_lines, line])]
    return model(torch.tensor([tokens])).logits[0, len(before) - 1 : -1], tokens[len(before) :]
