import os

# Tiny models gain nothing from threads, and no test may reach the network.
os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1", TOKENIZERS_PARALLELISM="false")

import hypothesis  # noqa: E402
import pytest  # noqa: E402
import torch  # noqa: E402

from priormt.text.sample import write_sample  # noqa: E402
from tests.teachers import make_teacher  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    # Not multiples of 8, or fairseq dropping a last batch would go unseen.
    write_sample(folder, {"train": 800, "dev": 27, "test": 27})
    return folder


@pytest.fixture(scope="session")
def english(corpus):
    return (corpus / "train.en").read_text().splitlines()


@pytest.fixture(scope="session")
def teacher(tmp_path_factory, english):
    return make_teacher(tmp_path_factory.mktemp("teacher"), english)
