from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from ml import neural
from ml.codebooks.files import built_in
from ml.neural.cache import TensorCache, no_caching
from ml.neural.cores import one_core, spread
from ml.recipes import load_recipe
from ml.store.space import Shelf
from tests import corpus


@pytest.fixture(autouse=True)
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_each_item_gets_one_core_and_other_work_keeps_all(tmp_path):
    cache = TensorCache(Shelf(tmp_path / "cache", 10**6))

    def work(item):
        return cache.get(item, lambda: torch.tensor([item, torch.get_num_threads()])).tolist()

    with no_caching():
        assert spread(work, range(5), torch.device("cpu")) == [[0, 1], [1, 1], [2, 1], [3, 1], [4, 2]]
    assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == 2
    assert not list(tmp_path.iterdir())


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
