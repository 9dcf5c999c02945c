import os
import sys
import time

import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from mcp import Client, StdioServerParameters

from eco_llm import EcoMiner
from eco_llm.integrations.langchain import EcoDigestTool, EcoMinerTool, EcoMinerTransformer
from tests.toy import ARTICLE, EVENT, KeywordExtractor

TEXT = " ".join(ARTICLE)


class Mine:
    tool_constructor = EcoMinerTool
    tool_constructor_params = property(lambda _: {"miner": EcoMiner(KeywordExtractor())})
    tool_invoke_params_example = property(lambda _: {"document": TEXT, "event": EVENT})


class Digest(Mine):
    tool_constructor = EcoDigestTool
    tool_invoke_params_example = property(lambda _: {"documents": [TEXT], "event": EVENT})


class TestMineUnit(Mine, ToolsUnitTests): ...


class TestMineIntegration(Mine, ToolsIntegrationTests): ...


class TestDigestUnit(Digest, ToolsUnitTests): ...


class TestDigestIntegration(Digest, ToolsIntegrationTests): ...


def call(name, **arguments):
    return {"type": "tool_call", "id": "1", "name": name, "args": arguments}


def test_an_agent_recovers_from_a_tool_error(keyword_miner):
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    turns = [AIMessage("", tool_calls=[call("mine_opinions", document=TEXT, event=event)]) for event in ("", EVENT)]
    agent = create_agent(Scripted(messages=iter([*turns, "Done."])), [EcoMinerTool(miner=keyword_miner)])
    refused, answered = (m for m in agent.invoke({"messages": "Who thinks what?"})["messages"] if m.type == "tool")
    assert refused.status == "error" and "blank" in refused.content
    assert ARTICLE[1] in answered.content and answered.artifact["opinions"][0]["text"] == ARTICLE[1]


@pytest.mark.parametrize(
    ("arguments", "message"), [({"event": EVENT}, "document"), ({"document": "notes/a.txt", "event": EVENT}, "address")]
)
def test_bad_input_is_a_tool_error(keyword_miner, arguments, message):
    reply = EcoMinerTool(miner=keyword_miner).invoke(call("mine_opinions", **arguments))
    assert reply.status == "error" and message in reply.content


def test_the_content_says_what_it_leaves_out(keyword_miner):
    calls = [call("mine_opinions", document="I think so. " * count, event=EVENT) for count in (5, 0)]
    many, none = EcoMinerTool(miner=keyword_miner, max_opinions=2).batch(calls)
    assert "Left out: 3" in many.content and len(many.artifact["opinions"]) == 5
    assert "No opinions" in none.content


def test_the_digest_groups_copies_and_reports_failures(keyword_miner):
    content = EcoDigestTool(miner=keyword_miner).invoke(
        {"documents": [TEXT, TEXT, "I think not.", "BOOM"], "event": EVENT}
    )
    assert '"Norland": 3, 2 distinct' in content and "appears 2 times" in content and "Document 4: " in content


def test_the_transformer(keyword_miner):
    original = Document(TEXT, metadata={"event": EVENT})
    (copy,) = EcoMinerTransformer(keyword_miner).transform_documents([original])
    assert copy.metadata["opinions"][0]["text"] == ARTICLE[1] and "opinions" not in original.metadata


async def test_mcp_over_stdio(trained):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "eco_llm", "mcp", "--model", str(trained("joint"))], env=dict(os.environ)
    )
    async with Client(server) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["mine_opinions", "digest_opinions"]
        mined = await client.call_tool("mine_opinions", {"document": TEXT, "event": EVENT})
        digested = await client.call_tool("digest_opinions", {"documents": [TEXT, TEXT], "event": EVENT})
        refused = await client.call_tool("mine_opinions", {"document": TEXT, "event": " "})
    assert ARTICLE[1] in mined.content[0].text and "appears 2 times" in digested.content[0].text
    assert refused.is_error and "blank" in refused.content[0].text


def test_calls_that_arrive_together_are_mined_together_and_fail_alone():
    sizes = []

    class Slow(KeywordExtractor):
        def extract(self, tasks):
            sizes.append(len(tasks))
            time.sleep(0.2)
            return super().extract(tasks)

    calls = [call("mine_opinions", document=f"I think {n}.", event=EVENT if n else " ") for n in range(20)]
    failed, *replies = EcoMinerTool(miner=EcoMiner(Slow())).batch(calls)
    assert failed.status == "error" and max(sizes) > 1
    assert [reply.artifact["opinions"][0]["text"] for reply in replies] == [f"I think {n}." for n in range(1, 20)]
