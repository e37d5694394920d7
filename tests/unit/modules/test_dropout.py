import pytest
import torch

from priormt.modules.dropout import Dropout


@pytest.mark.parametrize("probability", [0.1, 0.3])
def test_drops_the_right_share_and_keeps_the_mean(probability):
    x = torch.ones(1001, 999, requires_grad=True)
    y = Dropout(probability)(x)
    assert (y == 0).float().mean().item() == pytest.approx(probability, abs=2e-3)
    assert y.mean().item() == pytest.approx(1, abs=3e-3)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_follows_torchs_seed_and_is_off_in_evaluation():
    dropout, x = Dropout(0.5), torch.randn(50, 7)
    torch.manual_seed(3)
    first, second = dropout(x), dropout(x)
    torch.manual_seed(3)
    assert torch.equal(dropout(x, add_to=x), x + first)
    assert not torch.equal(first, second)
    assert torch.equal(dropout.eval()(x), x)
