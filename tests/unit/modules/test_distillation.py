import numpy as np
import pytest
import torch
from torch import nn

from priormt.modules.correlation_loss import correlation_loss
from priormt.modules.fused_loss import Teaching, fused_loss
from priormt.modules.mixture import Mixture
from tests.references import prior_loss


class Fixed(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.features, self.output_weight = (
            torch.randn(7, width),
            nn.Parameter(torch.randn(11, width)),
        )

    def forward(self, packed_features):
        return self.features


def test_an_ensemble_teaches_through_the_fused_loss():
    torch.manual_seed(0)
    members, targets = [Fixed(3), Fixed(5)], torch.randint(11, (7,))
    mixture, logits = Mixture(members, [1.0, 3.0], 11), torch.randn(7, 11, requires_grad=True)
    teaching = Teaching(
        head=mixture,
        states=mixture.states({}, None),
        rows=torch.arange(7),
        taught=torch.ones(7, dtype=torch.bool),
        weight=2.0,
        temperature=4.0,
    )
    fused = fused_loss(logits, None, targets, smoothing=0.1, teaching=teaching).total

    first, second = ((each.features @ each.output_weight.T).softmax(1) for each in members)
    teacher = (0.25 * first + 0.75 * second).log().detach()
    settings = {"smoothing": 0.1, "weight": 2.0, "tau": 4.0, "reverse": False}
    plain = prior_loss(logits, targets, teacher, mixture.known, **settings)[0]
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (fused, plain)))


def test_the_correlation_loss_is_pearsons_distance_both_ways():
    torch.manual_seed(0)
    logits = torch.randn(2, 6, 9)
    student, teacher = (logits / 2).softmax(2).numpy()

    def distance(first, second):
        return np.mean([1 - np.corrcoef(*pair)[0, 1] for pair in zip(first, second, strict=True)])

    expected = 6 * (distance(student, teacher) + distance(student.T, teacher.T))
    assert correlation_loss(*logits, 2.0).item() == pytest.approx(expected, rel=1e-4)
