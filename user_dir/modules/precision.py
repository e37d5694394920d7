"""Choosing bf16 or fp32 on the machine at hand."""

from functools import cache

import torch


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulated, it is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def compute_dtype(precision: str, device_type: str) -> torch.dtype:
    """The dtype of matrix products under --precision auto, bf16 or fp32."""
    bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16(device_type))
    return torch.bfloat16 if bf16 else torch.float32


def autocast(dtype: torch.dtype, device_type: str) -> torch.autocast:
    return torch.autocast(device_type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def device_for(*, cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")
