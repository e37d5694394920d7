import pytest
import torch

from priormt.modules.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    torch.manual_seed(0)
    matrices = torch.randn(2, *shape) * torch.tensor([1e-3, 50])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalised(matrices).float() @ right.mT
    torch.testing.assert_close(core, torch.eye(16).expand(2, -1, -1), atol=0.35, rtol=0)


def test_steps_match_a_plain_loop():
    torch.manual_seed(0)
    parameters = [torch.randn(shape) for shape in ((4, 9), (4, 9), (6, 3), (5,))]
    plain = [each.clone() for each in parameters]
    shared = {"lr": 0.1, "weight_decay": 0.2, "betas": (0.9, 0.98), "eps": 1e-12}
    muon = Muon(parameters[:3], parameters[3:], momentum=0.9, **shared)
    adam, momenta = torch.optim.AdamW(plain[3:], **shared), [0, 0, 0]
    for _ in range(3):
        for ours, theirs in zip(parameters, plain, strict=True):
            ours.grad = theirs.grad = torch.randn_like(ours)
        muon.step()
        adam.step()
        for index, matrix in enumerate(plain[:3]):
            momenta[index] = 0.9 * momenta[index] + 0.1 * matrix.grad
            update = orthogonalised((0.9 * momenta[index] + 0.1 * matrix.grad)[None])[0]
            matrix -= 0.1 * (0.2 * matrix + 0.2 * max(matrix.shape) ** 0.5 * update.float())
    torch.testing.assert_close(parameters, plain, atol=5e-3, rtol=0)  # bf16, where it is native
