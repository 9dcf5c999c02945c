"""The trainable methods by name. Their modules, and torch, are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eco_llm.extractors.network import Network

NETWORKS = {
    "joint": "extractors.joint.network.Joint",
    "reread": "extractors.reread.network.Reread",
    "generative": "extractors.generative.network.Generative",
    "seq": "extractors.classic.seq.Seq",
    "paircls": "extractors.classic.paircls.PairCls",
    "mrc": "extractors.classic.mrc.Mrc",
    "spanr": "extractors.classic.spanr.SpanR",
    "parser": "parsing.network.Parser",
}
TWO_STEP_METHODS = {f"{eoe}-{ote}": (eoe, ote) for eoe in ("seq", "paircls") for ote in ("mrc", "spanr")}


def network_class(method: str) -> type[Network[Any]]:
    module, _, name = NETWORKS[method].rpartition(".")
    found: type[Network[Any]] = getattr(import_module(f"eco_llm.{module}"), name)
    return found
