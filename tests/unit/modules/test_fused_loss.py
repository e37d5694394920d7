import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from torch.utils._python_dispatch import TorchDispatchMode

from priormt.modules import fused_loss as module
from priormt.modules.fused_loss import TeacherHead, Teaching, fused_loss
from tests.references import prior_loss

TOKENS, TYPES = 53, 40


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    monkeypatch.setattr(module, "CHUNK_LOGITS", 16 * TYPES)
    monkeypatch.setattr(module, "CPU_SLICE_LOGITS", 5 * TYPES)
    torch.manual_seed(0)


def student(tokens=TOKENS):
    features = torch.randn(tokens, 8, requires_grad=True)
    return features, torch.randn(TYPES, 8, requires_grad=True), torch.randint(TYPES, (tokens,))


def teaching(tokens=TOKENS, softcap=None, **options):
    head = TeacherHead(
        torch.randn(TYPES, 6), torch.randn(TYPES), torch.arange(TYPES) % 7 > 0, softcap
    )
    return Teaching(
        head=head,
        states=torch.randn(30, 6).half(),
        rows=torch.randint(30, (tokens,)),
        taught=torch.rand(tokens) > 0.2,
        **{"weight": 0.5, "temperature": 2.0, **options},
    )


def plain_loss(features, weight, targets, prior):
    logits = prior.states.float()[prior.rows] @ prior.head.weight.T + prior.head.bias
    if cap := prior.head.softcap:
        logits = cap * torch.tanh(logits / cap)
    return prior_loss(
        features @ weight.T,
        targets,
        logits,
        prior.head.known,
        smoothing=0.1,
        weight=prior.weight,
        tau=prior.temperature,
        reverse=prior.reverse,
        taught=prior.taught,
    )


def assert_same(fast, plain, inputs, tolerance=1e-4):
    torch.testing.assert_close(tuple(fast), tuple(plain), rtol=tolerance, atol=0)
    gradients = (torch.autograd.grad(3 * losses[0], inputs) for losses in (fast, plain))
    for found, expected in zip(*gradients, strict=True):
        assert (found - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("tau", "softcap"), [(0.5, None), (1.0, None), (2.0, None), (3.0, 2.0)])
@pytest.mark.parametrize("from_logits", [False, True])
def test_equals_the_plain_loss_in_value_and_gradient(reverse, tau, softcap, from_logits):
    features, weight, targets = student()
    prior = teaching(reverse=reverse, temperature=tau, softcap=softcap)
    inputs = (features @ weight.T, None) if from_logits else (features, weight)
    fast = fused_loss(*inputs, targets, smoothing=0.1, teaching=prior)
    assert_same(fast, plain_loss(features, weight, targets, prior), [features, weight])


def test_bf16_stays_close():
    features, weight, targets = student()
    prior = teaching()
    fast = fused_loss(
        features, weight, targets, smoothing=0.1, teaching=prior, dtype=torch.bfloat16
    )
    assert_same(fast, plain_loss(features, weight, targets, prior), [features, weight], 2e-2)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_without_a_teacher_it_is_fairseqs_label_smoothing(smoothing):
    features, weight, targets = student()
    stock = label_smoothed_nll_loss((features @ weight.T).log_softmax(1), targets, smoothing)
    fast = fused_loss(features, weight, targets, smoothing=smoothing)
    assert_same((fast.total, fast.nll), stock, [features, weight])


def test_the_kl_is_summed_over_tokens_like_the_cross_entropy():
    features, weight, targets = student(1)
    head, states = teaching().head, torch.randn(1, 6)

    def repeated(times):
        rows = torch.zeros(times, dtype=torch.long)
        prior = Teaching(
            head=head, states=states, rows=rows, taught=rows == 0, weight=0.5, temperature=2
        )
        return fused_loss(features[rows], weight, targets[rows], smoothing=0.1, teaching=prior)

    one, many = repeated(1), repeated(50)
    assert one.kl > 0.1
    torch.testing.assert_close(many.total - many.smoothed, 50 * 0.5 * 2**2 * one.kl)


def test_no_tensor_grows_with_tokens_times_vocabulary():
    sizes = []

    class RecordSizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.append(result.numel() if torch.is_tensor(result) else 0)
            return result

    features, weight, targets = student(400)
    prior = teaching(400)
    with RecordSizes():
        fused_loss(features, weight, targets, smoothing=0.1, teaching=prior).total.backward()
    assert max(sizes) == features.numel() < 400 * TYPES
