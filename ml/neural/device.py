import time
from contextlib import AbstractContextManager

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on a GPU that has it. Many CPUs are slower in it, so they stay in float32."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


def measure_gflops(device: torch.device) -> float:
    """The device's speed at a product of the size that a transformer spends its time on."""
    rows = 8192 if device.type == "cuda" else 512
    left, right = torch.ones(rows, 768, device=device), torch.ones(768, 3072, device=device)
    seconds = []
    with mixed_precision(device):
        for _ in range(5):
            began = time.perf_counter()
            (left @ right)[0, 0].item()
            seconds.append(time.perf_counter() - began)
    return 2 * rows * 768 * 3072 / min(seconds) / 1e9


def describe_device() -> str:
    if best_device().type == "cuda":
        return torch.cuda.get_device_name()
    threads = torch.get_num_threads()
    return f"a CPU with {threads} thread{'s' if threads > 1 else ''}"
