from concurrent.futures import ThreadPoolExecutor

from eco_llm.cli.options import Device, Dtype, Model
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.miner import EcoMiner
from eco_llm.models.catalogue import DEFAULT_MODEL


def mcp(model: Model = DEFAULT_MODEL, device: Device = None, dtype: Dtype = None) -> None:
    """Serve the mining tools to an MCP client over standard input and output."""
    from eco_llm.integrations.mcp import build_server  # an extra

    Checkpoint.find(model)
    with ThreadPoolExecutor(1) as background:
        loading = background.submit(EcoMiner.from_pretrained, model, device=device, dtype=dtype)
        build_server(loading.result).run("stdio")
