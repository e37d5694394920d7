import time

import pytest
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed import ModuleProxyWrapper
from torch.nn.parallel import DistributedDataParallel

from tests.commands import in_processes, run, start_ranks
from tests.integration.jobs import assert_same_weights, is_spare, train


def test_two_ranks_build_one_cache_resume_and_match_one_rank(data, tmp_path):
    # A large epsilon keeps Adam from blowing up rounding errors. The odd batch count of an epoch
    # leaves one rank with a dummy batch.
    flags = f"--adam-eps 1e-2 --max-tokens 2000 --eval-bleu --prior-cache-dir {tmp_path}/cache"
    for updates in (2, 7):
        ranks = start_ranks(*train(data, tmp_path / "two", f"{flags} --max-update {updates}"))
        two, _ = [rank.succeeds() for rank in ranks]
    one = run(*train(data, tmp_path / "one", f"{flags} --max-update 7 --update-freq 2"))

    assert "Loaded checkpoint" in two.stdout
    assert_same_weights(tmp_path / "two", tmp_path / "one", 1e-5)
    for measure in ("loss", "kl", "bleu"):
        assert two.logged("valid")[-1][measure] == pytest.approx(one.logged("valid")[-1][measure])


def test_when_one_rank_dies_the_other_stops(data, tmp_path):
    survivor, victim = start_ranks(*train(data, tmp_path, "--max-update 100000"))
    while survivor.process.is_alive() and not (tmp_path / "checkpoint_last.pt").exists():
        time.sleep(0.05)
    victim.process.kill()
    victim.wait()
    assert (tmp_path / "checkpoint_last.pt").exists()
    assert survivor.wait().status == 1


def check_gradients_under_ddp(rank, command, rendezvous, find_unused):
    """Each rank's gradient has to be the mean of what the two batches give alone."""
    args = options.parse_args_and_arch(options.get_training_parser(), list(map(str, command[1:])))
    config = convert_namespace_to_omegaconf(args)
    torch.manual_seed(0)
    task = tasks.setup_task(config.task)
    model, criterion = task.build_model(config.model), task.build_criterion(config.criterion)
    for name, parameter in model.named_parameters():
        parameter.requires_grad = not is_spare(name)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    task.load_dataset("valid")
    dataset = task.dataset("valid")
    batches = [dataset.collater([dataset[i] for i in range(first, 24, 2)]) for first in (0, 1)]
    mean_loss = sum(criterion(model, batch)[0] for batch in batches) / 2
    expected = torch.autograd.grad(mean_loss, trained)

    torch.distributed.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    wrapped = ModuleProxyWrapper(DistributedDataParallel(model, find_unused_parameters=find_unused))
    for _ in range(2):  # DDP complains of a missed gradient only in the next step
        model.zero_grad()
        criterion(wrapped, batches[rank])[0].backward()
        torch.testing.assert_close([p.grad for p in trained], expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("arch", ["transformer_relpos_small", "transformer"])
@pytest.mark.parametrize("find_unused", [False, True])
def test_gradients_under_torchs_own_ddp(arch, find_unused, data, tmp_path):
    command = train(data, tmp_path, f"--arch {arch}")
    in_processes(2, check_gradients_under_ddp, command, tmp_path / "rendezvous", find_unused)
