"""Calls that arrive together from many threads, mined as one batch."""

import threading
from collections import deque
from concurrent.futures import Future

from eco_llm.miner import EcoMiner
from eco_llm.schema import MiningResult


class Gatherer:
    def __init__(self, miner: EcoMiner) -> None:
        self.miner = miner
        self._waiting: deque[tuple[str, str, Future[MiningResult]]] = deque()
        self._turn = threading.Lock()

    def mine(self, document: str, event: str) -> MiningResult:
        """Whoever's turn it is mines for all who wait. A failure is recorded in its own result."""
        answer: Future[MiningResult] = Future()
        self._waiting.append((document, event, answer))
        with self._turn:
            if not answer.done():
                documents, events, answers = zip(
                    *(self._waiting.popleft() for _ in range(len(self._waiting))), strict=True
                )
                try:
                    for each, result in zip(
                        answers, self.miner.mine_batch(documents, events, on_error="record"), strict=True
                    ):
                        each.set_result(result)
                except BaseException as error:  # or the others would wait for ever
                    for each in answers:
                        each.set_exception(error)
        return answer.result()
