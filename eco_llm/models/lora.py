"""LoRA adapters in PEFT's format: adding, saving and loading them."""

from functools import partial
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from peft.tuners.lora import Linear as LoraLinear
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from eco_llm.errors import ModelError
from eco_llm.models.manifest import ADAPTER_WEIGHTS


def add_lora(model: Any, rank: int, frozen_layers: int) -> Any:
    """Adapt every linear layer above the first `frozen_layers` blocks."""
    output = model.get_output_embeddings()
    linear = {
        name.rpartition(".")[2]
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | Conv1D) and module is not output
    }
    blocks = list(range(frozen_layers, model.config.num_hidden_layers)) if frozen_layers else None
    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=sorted(linear),
        layers_to_transform=blocks,
        task_type=None if output is None else "CAUSAL_LM",
    )
    return _adapt(model, config)


def restart_lora(adapted: nn.Module) -> None:
    """Make every update zero, as in a new adapter."""
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            nn.init.zeros_(weight)


def save_weights(weights: dict[str, Any], path: Path) -> None:
    """In 16 bits. safetensors' own writer would make the file unreadable to other users."""
    path.write_bytes(save({name: value.half().contiguous() for name, value in weights.items()}, {"format": "pt"}))


def save_lora(adapted: Any, folder: Path) -> None:
    weights = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    save_weights(weights, folder / ADAPTER_WEIGHTS)
    adapted.peft_config["default"].save_pretrained(folder)


def load_lora(model: Any, folder: Path) -> Any:
    """`model` with the adapter in `folder`, ready to be trained further or merged."""
    weights = load_file(folder / ADAPTER_WEIGHTS)
    misfit = f"The adapter in {folder} does not fit its base model {model.name_or_path!r}."
    config = LoraConfig.from_pretrained(str(folder))
    config.base_model_name_or_path = None  # the manifest names the base
    config.inference_mode = False
    try:
        adapted = _adapt(model, config)
    except ValueError as error:
        raise ModelError(misfit) from error
    # PEFT itself would skip weights that match nothing, and run the base model unadapted.
    expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if {name: w.shape for name, w in expected.items()} != {name: w.shape for name, w in weights.items()}:
        raise ModelError(misfit)
    set_peft_model_state_dict(adapted, weights)
    return adapted


def _adapt(model: Any, config: LoraConfig) -> Any:
    adapted = get_peft_model(model, config)
    for module in adapted.modules():
        if isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False  # autocast would only cast it back
    return adapted


def fuse_lora(adapted: nn.Module) -> None:
    """Add each update in place. PEFT scales and adds it at full width, in a tenth of a CPU's training time."""

    def forward(layer: Any, inputs: Tensor) -> Tensor:
        outputs: Tensor = layer.base_layer(inputs.flatten(0, -2))
        narrow = (
            layer.lora_A["default"](layer.lora_dropout["default"](inputs.flatten(0, -2))) * layer.scaling["default"]
        )
        outputs.addmm_(narrow.to(outputs.dtype), layer.lora_B["default"].weight.to(outputs.dtype).T)
        return outputs.view(*inputs.shape[:-1], -1)

    for module in adapted.modules():
        if isinstance(module, LoraLinear) and not module.lora_variant:
            module.forward = partial(forward, module)
