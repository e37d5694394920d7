import torch
from fairseq.optim.adam import Adam

from priormt.modules.adam import fused_adam_step


def test_makes_fairseqs_update_and_keeps_its_state():
    torch.manual_seed(0)
    start = [torch.randn(5, 3), torch.randn(7)]
    # So large an epsilon shows on which side of the bias correction it is added.
    stock, fused = (
        Adam([p.clone().requires_grad_() for p in start], 0.1, (0.9, 0.98), 0.05, weight_decay=0.1)
        for _ in range(2)
    )
    pairs = list(zip(stock.param_groups[0]["params"], fused.param_groups[0]["params"], strict=True))
    for step in range(6):
        for index, (first, second) in enumerate(pairs):
            first.grad = second.grad = None if (step, index) == (2, 1) else torch.randn_like(first)
        stock.step()
        fused_adam_step(fused.param_groups, fused.state)
    for first, second in pairs:
        torch.testing.assert_close(second, first)
        torch.testing.assert_close(fused.state[second], stock.state[first])
