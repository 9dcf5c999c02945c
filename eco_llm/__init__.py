"""Event-centric opinion mining: the opinions in a news article, and what each one targets."""

from eco_llm.batch.items import mine_files
from eco_llm.errors import EcoError, ExtractionError, InputError, LanguageError, ModelError
from eco_llm.evaluation import evaluate
from eco_llm.formats.inputs import read_documents
from eco_llm.formats.records import to_records
from eco_llm.formats.results import load_results
from eco_llm.miner import EcoMiner
from eco_llm.report.digest import digest
from eco_llm.report.page import write_report
from eco_llm.schema import Argument, Document, Holder, MiningResult, Opinion
from eco_llm.training import train

__all__ = [
    "Argument",
    "Document",
    "EcoError",
    "EcoMiner",
    "ExtractionError",
    "Holder",
    "InputError",
    "LanguageError",
    "MiningResult",
    "ModelError",
    "Opinion",
    "digest",
    "evaluate",
    "load_results",
    "mine_files",
    "read_documents",
    "to_records",
    "train",
    "write_report",
]
