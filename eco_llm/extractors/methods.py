"""The trainable methods by name. Their modules, and torch, are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eco_llm.extractors.network import Network

NETWORKS = {
    "joint": "joint.extractor.Joint",
    "generative": "generative.network.Generative",
    "seq": "classic.seq.Seq",
    "paircls": "classic.paircls.PairCls",
    "mrc": "classic.mrc.Mrc",
    "spanr": "classic.spanr.SpanR",
}
TWO_STEP_METHODS = {f"{eoe}-{ote}": (eoe, ote) for eoe in ("seq", "paircls") for ote in ("mrc", "spanr")}


def network_class(method: str) -> "type[Network[Any]]":
    module, _, name = NETWORKS[method].rpartition(".")
    found: type[Network[Any]] = getattr(import_module(f"eco_llm.extractors.{module}"), name)
    return found
