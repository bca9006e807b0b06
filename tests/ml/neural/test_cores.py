from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from ml import neural
from ml.codebooks.files import built_in
from ml.neural.cores import one_core
from ml.recipes import load_recipe
from tests import corpus


@pytest.fixture(autouse=True)
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_keeping_to_one_core_holds_for_that_thread_and_that_time_alone():
    with one_core(), ThreadPoolExecutor(1) as other:
        meanwhile = torch.get_num_threads(), other.submit(torch.get_num_threads).result()
    assert (meanwhile, torch.get_num_threads()) == ((1, 2), 2)


def test_the_finder_learns_and_reads_on_one_core():
    seen = set()

    def note(module, _):
        if isinstance(module, torch.nn.LSTM):
            seen.add((module.training, torch.get_num_threads()))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        model = neural.train(load_recipe("quick"), built_in(), [corpus.document(n) for n in range(8)])
        model.propose(corpus.document(99).text)
    assert seen == {(True, 1), (False, 1)}
