import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch

from priormt.errors import UserError
from priormt.prior import cache
from tests.teachers import make_teacher


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_PART", 100)


@pytest.fixture
def job(make_prior, teacher, english):
    """A prior that notes each run of nodes that it computes, and some targets."""
    prior, targets_of = make_prior(teacher)
    compute, computed = prior.teacher.states, []
    prior.teacher.states = lambda tree, nodes: computed.append(nodes) or compute(tree, nodes)
    return SimpleNamespace(prior=prior, targets=targets_of(english[:80]), computed=computed)


def assert_same_as_live(job, cached):
    batch = [70, 3, 3, 41, 0, 79]
    found, live = cached(batch), job.prior.live([job.targets[index] for index in batch])
    torch.testing.assert_close(found["distinct"][found["rows"]], live["distinct"][live["rows"]])


def test_equals_the_live_teacher_also_in_a_worker(job, tmp_path):
    cached = job.prior.cached(job.targets, tmp_path)
    assert_same_as_live(job, cached)
    assert_same_as_live(job, pickle.loads(pickle.dumps(cached)))
    assert len(pickle.dumps(cached)) < sum(part.stat().st_size for part in tmp_path.glob("*/*"))


def test_builds_only_missing_and_truncated_parts(job, tmp_path):
    job.prior.cached(job.targets, tmp_path)
    parts = sorted(tmp_path.glob("*/*.f16"))
    parts[1].unlink()
    parts[3].write_bytes(parts[3].read_bytes()[:-1])
    job.computed.clear()
    cached = job.prior.cached(job.targets, tmp_path)
    assert job.computed == [range(100, 200), range(300, 400)]
    assert_same_as_live(job, cached)


def test_builders_that_start_at_once_share_the_work(job, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: job.prior.cached(job.targets, tmp_path), range(3)))
    assert len(job.computed) == len(set(job.computed)) > 3
    for cached in results:
        assert_same_as_live(job, cached)


def test_is_keyed_on_weights_context_and_text_but_not_on_place(
    make_prior, teacher, english, tmp_path
):
    def key(folder, context=english[:3], lines=english[:20]):
        prior, targets_of = make_prior(folder, context)
        return prior.cached(targets_of(lines), tmp_path / "cache").cache.folder

    copy = shutil.copytree(teacher, tmp_path / "copy")
    original = key(teacher)
    assert key(copy) == key(teacher, lines=english[:20] * 2) == original
    changed = [
        key(make_teacher(copy, english, seed=1)),
        key(make_teacher(copy, english, rms_norm_eps=0.1)),
        key(teacher, context=english[1:4]),
        key(teacher, lines=english[1:21]),
    ]
    assert len({original, *changed}) == 5


def test_declines_when_the_disk_is_too_small(job, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert job.prior.cached(job.targets, tmp_path) is None
    assert "runs live" in caplog.text
    assert not job.computed


def test_an_unwritable_place_names_the_flag(job, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="--prior-cache-dir"):
        job.prior.cached(job.targets, tmp_path / "file" / "cache")
