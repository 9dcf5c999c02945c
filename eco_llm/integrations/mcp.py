"""The agent tools as an MCP server."""

from collections.abc import Callable
from typing import Any

from eco_llm.errors import EcoError, InputError
from eco_llm.integrations import tools
from eco_llm.miner import EcoMiner

try:
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
except ImportError as error:
    raise InputError("The MCP library is not installed. It comes with the extra eco-llm[mcp].") from error


def build_server(miner: Callable[[], EcoMiner]) -> MCPServer:
    """`miner` is called for each request, so that the server can answer its client before the model has loaded."""
    server = MCPServer("eco-llm", log_level="WARNING")
    harmless = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)

    def content(tool: Callable[..., tuple[str, Any]], *arguments: Any) -> str:
        try:
            return tool(miner(), *arguments)[0]
        except EcoError as error:
            raise ToolError(str(error)) from error

    @server.tool(tools.MINE_NAME, description=tools.MINE_DESCRIPTION, annotations=harmless, structured_output=False)
    def mine_opinions(document: tools.DocumentText, event: tools.Event) -> str:
        return content(tools.mine_opinions, document, event)

    @server.tool(tools.DIGEST_NAME, description=tools.DIGEST_DESCRIPTION, annotations=harmless, structured_output=False)
    def digest_opinions(documents: tools.DocumentTexts, event: tools.Event) -> str:
        return content(tools.digest_opinions, documents, event)

    return server
