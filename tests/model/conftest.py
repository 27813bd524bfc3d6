import pytest
import torch


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Run PyTorch on one thread. Its threads busy-wait, which is very slow when other tests use the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
