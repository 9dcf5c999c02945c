import csv
import datetime
import io
import json

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from eco_llm import Document, InputError, mine_files, read_documents
from eco_llm.formats.labelled import read_labelled
from tests.test_labelled_files import write_eco_bank
from tests.toy import EVENT

TEXT = '分析人士认为，这次罢工很不明智;\n"I think so", she said.'
ROWS = [["ID", "Body", "date"], ["007", TEXT, "2024-03-01"], ["8", "long " * 30_000, ""]]
WANTED = [Document(text, id, metadata={"date": date}) for id, text, date in ROWS[1:]]


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("above", [[], [["Article"], [], ["Exported, 1 March", "", ""]]])
def test_csv_as_people_save_it(tmp_path, encoding, separator, above):
    rows = [*above, *ROWS[:2], [], ["", "", ""], ROWS[2]]
    (tmp_path / "News.CSV").write_bytes(delimited(rows, separator).encode(encoding))
    assert list(read_documents(tmp_path / "News.CSV")) == WANTED


@given(
    st.lists(st.text(st.sampled_from('ab,;\t|"\r\n 好'), max_size=12).map("x{}".format), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_cell_survives(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(delimited([["id", "text"], *enumerate(texts)], separator).encode("utf-8-sig"))
    assert [document.text for document in read_documents(path)] == texts


@pytest.mark.parametrize(
    "content", ['text\nOne, two; three.\n"Bad," she said.\n', 'id\ttext\n1\tOne, two; three.\n2\t"Bad," she said.\n']
)
def test_unquoted_text(tmp_path, content):
    (tmp_path / "a.tsv").write_text(content)
    assert [d.text for d in read_documents(tmp_path / "a.tsv")] == ["One, two; three.", '"Bad," she said.']


def test_chinese_after_a_long_ascii_start(tmp_path):
    (tmp_path / "a.txt").write_bytes(("word " * 100_000 + TEXT).encode())
    assert next(read_documents(tmp_path / "a.txt")).text.endswith(TEXT)


def test_xlsx(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["My export"], [], ["id", "正文", "date"], [7, TEXT, datetime.datetime(2024, 3, 1)]):
        workbook.active.append(row)
    workbook.active["A4"].number_format = "000"
    workbook.save(tmp_path / "a.xlsx")
    assert list(read_documents(tmp_path / "a.xlsx")) == WANTED[:1]


def test_json_lines_and_parquet(tmp_path):
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    lines = "\n\n".join(map(json.dumps, records))
    for name, content in {
        "a.json": json.dumps(records),
        "b.json": json.dumps({"articles": records}),
        "c.jsonl": lines,
        "d.json": lines,
    }.items():
        (tmp_path / name).write_text(content)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "e.parquet")
    assert list(read_documents(tmp_path)) == WANTED * 5


def test_articles(tmp_path):
    sentence = "Analysts think that closing the harbour in the busiest week of the year was a serious mistake."
    (tmp_path / "a.md").write_text(
        "---\ntitle: Menu\n---\n# Head\n\n" + sentence.replace("harbour", "**[harbour](http://x)**")
    )
    body = f"<p>{sentence}</p>" + "".join(
        f"<p>The port has {n} berths, and handled many ships in that year.</p>" for n in range(9)
    )
    (tmp_path / "b.html").write_text(
        f"<html><body><nav><a href='/'>Menu</a></nav><article>{body}</article></body></html>"
    )
    word = docx.Document()
    word.add_table(1, 1).cell(0, 0).text = sentence
    word.save(tmp_path / "c.docx")
    figure = Figure((12, 2))
    figure.text(0.05, 0.5, sentence)
    figure.savefig(tmp_path / "d.pdf")
    documents = list(read_documents(tmp_path))
    assert [(d.text.count(sentence), "Menu" in d.text) for d in documents] == [(1, False)] * 4


def test_bad_files_and_rows_are_recorded_and_the_rest_is_mined(keyword_miner, tmp_path):
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(100, 100)
    scan.save(tmp_path / "a.pdf")
    (tmp_path / "b.docx").write_text("not a zip")
    (tmp_path / "c.csv").write_text("id,text\n1,too,many\ncut\n2,I think so.\n")
    (tmp_path / "d.jsonl").write_text('{"other": 1}\n{"text": "I think so."}\n{broken\n{"text": null}\n')
    (tmp_path / ".hidden.txt").write_text("I think so.")
    results = list(mine_files(keyword_miner, tmp_path, EVENT))
    causes = ["OCR", "b.docx", "3 cells", "before its text", None, "no column", None, "not JSON", "empty"]
    for result, cause in zip(results, causes, strict=True):
        assert cause in result.error if cause else result.opinions


@pytest.mark.parametrize(
    ("header", "message"), [("id;story", "'id', 'story'.*--text-column"), ("text,body", "'text' or 'body'")]
)
def test_an_unclear_text_column_is_asked_for(tmp_path, header, message):
    (tmp_path / "a.csv").write_text(f"{header}\n{header.upper()}x\n")
    with pytest.raises(InputError, match=message):
        list(read_documents(tmp_path / "a.csv"))
    assert len(list(read_documents(tmp_path / "a.csv", text_column=header[-5:].strip(",")))) == 1


def test_eco_bank_keeps_its_sentences_and_events(keyword_miner, labelled, tmp_path):
    documents = read_labelled(labelled)[:3]
    write_eco_bank(tmp_path, "dev", documents)
    results = list(mine_files(keyword_miner, tmp_path))
    assert [(r.event, r.document.text, len(r.sentences)) for r in results] == [
        (d.event, "\n".join(d.sentences), len(d.sentences)) for d in documents
    ]
