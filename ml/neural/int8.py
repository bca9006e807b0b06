"""Run an encoder's linear layers in 8-bit integers on a CPU.

Plain dynamic quantisation scales a whole window by its largest activation, and RoBERTa has a few
channels and tokens far larger than the rest. So channels are evened out first (SmoothQuant, Xiao et
al. 2023), and each token gets a scale of its own.
"""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.ao.nn.quantized import dynamic


def is_available(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm")


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, input_peaks: Tensor) -> None:
        super().__init__()
        weight = linear.weight.detach()
        smoothing = (input_peaks.clamp(min=1e-2) / weight.abs().amax(0).clamp(min=1e-4)).sqrt()  # (inputs,)
        weight = weight * smoothing
        scales = weight.abs().amax(1).clamp(min=1e-8) / 127  # (outputs,)
        self.evening = 1 / smoothing
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        with warnings.catch_warnings(action="ignore"):  # torch.ao is deprecated; pyproject.toml caps torch for it
            self.product = dynamic.Linear(linear.in_features, linear.out_features, bias_=False)
            zeros = torch.zeros(len(weight), dtype=torch.long)
            self.product.set_weight_bias(
                torch.quantize_per_channel(weight, scales.double(), zeros, 0, torch.qint8), None
            )

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs * self.evening
        peaks = torch.maximum(inputs.amax(-1, keepdim=True), -inputs.amin(-1, keepdim=True)).clamp_(min=1e-8)
        outputs: Tensor = self.product(inputs.div_(peaks))
        return torch.addcmul(self.bias, outputs, peaks, out=outputs)


@torch.no_grad()
def quantise(network: nn.Module, calibrate: Callable[[], object]) -> None:
    """Replace, in place, every linear layer that `calibrate` runs."""
    peaks: dict[nn.Module, Tensor] = {}

    def record(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[module] = torch.maximum(peaks.get(module, peak), peak)

    hooks = [module.register_forward_pre_hook(record) for module in network.modules() if isinstance(module, nn.Linear)]
    calibrate()
    for hook in hooks:
        hook.remove()
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child in peaks:
                setattr(parent, name, Int8Linear(child, peaks[child]))
