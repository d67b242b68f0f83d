"""The choice of a GPU and of a process group's backend. The GPUs are simulated: no kernel runs on one."""

import pytest
import torch

from cartgraph.core.errors import ModelError
from cartgraph.core.runtime import gpu, torchrun
from cartgraph.models.device import choose_device


@pytest.fixture
def machine(monkeypatch):
    def simulate(gpus, processes=1, local_rank=0, problem=None):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(gpu, "kernel_error", lambda device: problem)
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
        monkeypatch.setenv("LOCAL_RANK", str(local_rank))

    return simulate


@pytest.mark.parametrize(("gpus", "local_rank", "device"), [(0, 1, "cpu"), (1, 1, "cuda:0"), (4, 3, "cuda:3")])
def test_each_process_gets_a_device_with_its_own_index(machine, gpus, local_rank, device):
    machine(gpus, 4, local_rank)
    assert str(choose_device("auto")) == device


def test_a_gpu_without_kernels_is_passed_over_by_auto_and_refused_by_name(machine):
    machine(1, problem="no kernel image is available")
    assert choose_device("auto").type == "cpu"
    with pytest.raises(ModelError, match=r"cannot run on cuda:0 \(no kernel image"):
        choose_device("cuda")


def test_the_probe_tells_a_device_that_computes_from_one_that_does_not():
    assert gpu.kernel_error(torch.device("cpu")) is None
    assert "meta" in gpu.kernel_error(torch.device("meta"))


@pytest.mark.parametrize(
    ("gpus", "other_machine", "backend"),
    [(2, "True", "cpu:gloo,cuda:nccl"), (1, "True", "gloo"), (0, "True", "gloo"), (2, "False", "gloo")],
)
def test_nccl_is_used_only_when_every_process_has_a_gpu_to_itself(machine, gpus, other_machine, backend):
    machine(gpus, processes=2)
    store = torch.distributed.HashStore()
    store.set("has_gpu/1", other_machine)
    assert torchrun.agree_on_backend(store, rank=0, processes=2) == backend
