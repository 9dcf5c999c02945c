"""Choosing the device and the number type."""

import torch

from eco_llm.errors import InputError, explain

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def choose_device(device: str | torch.device | None) -> torch.device:
    if device in (None, "auto"):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.ones(1, device=device).device
    # Depending on the build, torch reports a missing device with any of these.
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"Device {device!r} cannot be used: {explain(error)}") from error


def cpu_has_bfloat16() -> bool:
    """Every CPU that has it also multiplies 8-bit integers without overflow."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


def cpu_has_avx2() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx2", False))


def choose_dtype(dtype: str | torch.dtype | None, device: torch.device) -> torch.dtype:
    """By default bfloat16 where the hardware computes in it; emulated, it is far slower."""
    if dtype in (None, "auto"):
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = device.type == "cpu" and cpu_has_bfloat16()
        return torch.bfloat16 if native else torch.float32
    if (name := str(dtype).removeprefix("torch.")) not in _DTYPES:
        raise InputError(f"dtype must be one of {', '.join(_DTYPES)}, not {dtype!r}.")
    return _DTYPES[name]
