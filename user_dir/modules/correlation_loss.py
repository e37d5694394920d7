"""DIST (Huang et al., 2022): the student matches how the teacher's probabilities vary."""

from torch import Tensor
from torch.nn import functional as F


def correlation_loss(logits: Tensor, teacher_logits: Tensor, temperature: float) -> Tensor:
    """For logits [N, V]: 1 - Pearson's r over the dictionary, plus the same over the tokens.

    It is scaled as a sum over the N tokens. The second term needs the whole batch at once, so
    this loss is not fused.
    """
    student, teacher = (
        (each.float() / temperature).softmax(1) for each in (logits, teacher_logits)
    )

    def distance(dim: int) -> Tensor:
        ours, theirs = (each - each.mean(dim, keepdim=True) for each in (student, teacher))
        return 1 - F.cosine_similarity(ours, theirs, dim=dim).mean()

    return len(logits) * (distance(1) + distance(0))
