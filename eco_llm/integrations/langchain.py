"""LangChain tools and a document transformer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Literal, cast

from langchain_core.documents import BaseDocumentTransformer, Document
from langchain_core.runnables import get_config_list
from langchain_core.tools import ArgsSchema, BaseTool, ToolException
from pydantic import BaseModel, Field, PositiveInt, PrivateAttr

from eco_llm.errors import EcoError, explain
from eco_llm.integrations import tools
from eco_llm.integrations.gathering import Gatherer
from eco_llm.miner import BATCH_SIZE, EcoMiner
from eco_llm.report.digest import EventDigest


class MineInput(BaseModel):
    document: tools.DocumentText
    event: tools.Event


class DigestInput(BaseModel):
    documents: tools.DocumentTexts
    event: tools.Event


def _wrong_input(error: Any) -> str:
    return f"Wrong input: {explain(error)}"


class _MinerTool(BaseTool):
    miner: EcoMiner = Field(default_factory=EcoMiner.from_pretrained, exclude=True)
    response_format: Literal["content", "content_and_artifact"] = "content_and_artifact"
    handle_tool_error: Any = True
    handle_validation_error: bool | str | Callable[[Any], str] | None = _wrong_input


class EcoMinerTool(_MinerTool):
    """The opinions in one article. The artifact is `result.to_dict()`, with every opinion."""

    name: str = tools.MINE_NAME
    description: str = tools.MINE_DESCRIPTION
    args_schema: ArgsSchema | None = MineInput
    max_opinions: PositiveInt = tools.MAX_OPINIONS

    _gatherer: Gatherer = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        self._gatherer = Gatherer(self.miner)

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        """By default, enough calls run at once to fill one of the miner's batches."""
        configs = [{"max_concurrency": BATCH_SIZE, **each} for each in get_config_list(config, len(inputs))]
        return super().batch(inputs, cast(Any, configs), **options)

    def _run(self, document: str, event: str) -> tuple[str, dict[str, Any]]:
        if self._gatherer.miner is not self.miner:  # the field was set anew
            self._gatherer = Gatherer(self.miner)
        with _as_tool_error():
            content, result = tools.mine_opinions(self._gatherer, document, event, self.max_opinions)
        return content, result.to_dict()


class EcoDigestTool(_MinerTool):
    """Counts and the best distinct opinions in many articles. The artifact has every opinion."""

    name: str = tools.DIGEST_NAME
    description: str = tools.DIGEST_DESCRIPTION
    args_schema: ArgsSchema | None = DigestInput
    per_argument: PositiveInt = tools.PER_ARGUMENT

    def _run(self, documents: list[str], event: str) -> tuple[str, dict[str, Any]]:
        with _as_tool_error():
            content, summary = tools.digest_opinions(self.miner, documents, event, self.per_argument)
        return content, _as_dict(summary)


class EcoMinerTransformer(BaseDocumentTransformer):
    """Copies documents with an `opinions` list added to their metadata."""

    def __init__(self, miner: EcoMiner, event: str | None = None, **options: Any) -> None:
        """Without `event`, each document's own is its metadata's "event". `options` are `mine`'s."""
        self.miner, self.event, self.options = miner, event, options

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> Sequence[Document]:
        events = self.event or [document.metadata.get("event", "") for document in documents]
        results = self.miner.mine_iter(
            [d.page_content for d in documents], events, on_error="raise", **self.options | kwargs
        )
        return [
            document.model_copy(update={"metadata": document.metadata | {"opinions": result.to_dict()["opinions"]}})
            for document, result in zip(documents, results, strict=True)
        ]


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except EcoError as error:
        raise ToolException(str(error)) from error


def _as_dict(summary: EventDigest) -> dict[str, Any]:
    """Plain values, which an agent's checkpointer can store."""
    return {
        "event": summary.event,
        "documents": summary.documents,
        "failures": [{"document": result.document.id, "error": result.error} for result in summary.failures],
        "arguments": [
            asdict(each.argument)
            | {
                "count": each.count,
                "stances": each.stances,
                "groups": [[asdict(m.opinion) | {"document": m.document.id} for m in group] for group in each.groups],
            }
            for each in summary.arguments
        ],
        "holders": [{"name": h.name, "count": len(h.mentions), "stances": h.stances} for h in summary.holders],
    }
