import pytest
import torch

from priormt.modules.attention import Distances, SelfAttention
from priormt.modules.packing import MASKED, Packing
from tests.references import shaw_attention


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("relative_values", [False, True])
@pytest.mark.parametrize(("length", "clip"), [(1, 2), (3, 8), (9, 2)])
def test_equals_the_papers_equation_in_value_and_gradient(causal, relative_values, length, clip):
    torch.manual_seed(0)
    module = SelfAttention(12, 3, clip=clip, relative_values=relative_values, dropout=0).double()
    x = torch.randn(length, 12, dtype=torch.double, requires_grad=True)
    mask = torch.full((length, length), MASKED).triu(1) if causal else None
    distances = Distances(length, length, clip=clip, causal=causal, device=x.device)
    packing = Packing(torch.ones(1, length, dtype=torch.bool))

    fast, plain = module(x, packing, mask, distances), shaw_attention(module, x, causal=causal)

    torch.testing.assert_close(fast, plain)
    inputs, direction = [x, *module.parameters()], torch.randn_like(x)
    torch.testing.assert_close(
        torch.autograd.grad(fast, inputs, direction), torch.autograd.grad(plain, inputs, direction)
    )
    with torch.no_grad():  # which takes the fused kernel
        torch.testing.assert_close(module(x, packing, mask, distances), plain)
