"""A miner as a LangChain runnable."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor

from eco_llm.errors import ExtractionError, InputTypeError
from eco_llm.miner import EcoMiner
from eco_llm.schema import MiningResult

Request = Mapping[str, Any]


class MinerRunnable(Runnable[Request, MiningResult]):
    def __init__(self, miner: EcoMiner) -> None:
        self.miner = miner

    def invoke(self, input: Request, config: RunnableConfig | None = None, **options: Any) -> MiningResult:
        return self._call_with_config(lambda request: self.miner.mine(*_unpack(request), **options), input, config)

    def batch(
        self,
        inputs: list[Request],
        config: RunnableConfig | list[RunnableConfig] | None = None,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> list[MiningResult]:
        """One batch through the model, where LangChain would start a thread for each input."""

        def mine(requests: list[Request]) -> list[MiningResult | Exception]:
            docs, events = zip(*map(_unpack, requests), strict=True)
            results = self.miner.mine_iter(docs, events, on_error="record" if return_exceptions else "raise", **options)
            return [ExtractionError(result.error) if result.error else result for result in results]

        return self._batch_with_config(mine, inputs, config, return_exceptions=return_exceptions)

    async def abatch(
        self, inputs: list[Request], config: RunnableConfig | list[RunnableConfig] | None = None, **options: Any
    ) -> list[MiningResult]:
        return await run_in_executor(None, self.batch, inputs, config, **options)


def _unpack(request: Request) -> tuple[Any, Any]:
    if not (isinstance(request, Mapping) and {"document", "event"} <= request.keys()):
        raise InputTypeError('The input is a dict with "document" and "event".')
    return request["document"], request["event"]
