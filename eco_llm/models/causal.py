"""A Hugging Face causal language model."""

from transformers import AutoModelForCausalLM

from eco_llm.models.backbone import Backbone


class CausalModel(Backbone):
    auto_class = AutoModelForCausalLM
    default_name = "HuggingFaceTB/SmolLM2-135M-Instruct"

    @property
    def max_length(self) -> int:
        return int(getattr(self.model.config, "max_position_embeddings", 2048))

    def read_sample(self, text: str) -> None:
        self(input_ids=self.padded([self.hub_tokenizer.encode(text)], 0), use_cache=False)
