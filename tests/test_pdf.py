import numpy as np
import pypdfium2
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from eco_llm import read_documents

WIDTH, HEIGHT = 400, 600
FIRST = ["Norland Air cancelled its flights on Monday,", "and analysts at Fenwick Capital think that it"]
SECOND = ["was a serious mistake to close the airport in", "the busiest week of the year."]


def body(lines):
    return [(70, 500 - 12 * n, line) for n, line in enumerate(lines)]


def write(path, *pages, turn=0):
    """Each page is a list of (x, y, text), in points."""
    size = np.array([HEIGHT, WIDTH] if turn % 180 else [WIDTH, HEIGHT])
    turned = Affine2D().translate(-WIDTH / 2, -HEIGHT / 2).rotate_deg(turn)
    with PdfPages(path) as pdf:
        for page in pages:
            figure = Figure(size / 72)
            for x, y, text in page:
                place = turned.transform((x, y)) / size + 0.5
                figure.text(*place, text, rotation=turn, rotation_mode="anchor")
            pdf.savefig(figure)
    return path


def read(path):
    (document,) = read_documents(path)
    return document.text.splitlines(), document.metadata


@pytest.mark.parametrize("drawn", [0, 90, 180, 270])
@pytest.mark.parametrize("shown", [0, 90, 180, 270])
def test_sentences_run_on_past_headers_and_footers_however_pages_are_turned(tmp_path, drawn, shown):
    pages = [
        [(70, 560, "The Tarn Gazette"), (70, 30, f"gazette.example {n}/2"), *body(lines)]
        for n, lines in enumerate([FIRST, SECOND], 1)
    ]
    with pypdfium2.PdfDocument(write(tmp_path / "drawn.pdf", *pages, turn=drawn)) as pdf:
        for page in pdf:
            page.set_rotation(shown)
        pdf.save(tmp_path / "shown.pdf")
    margins = ["The Tarn Gazette", "gazette.example 1/2"]
    assert read(tmp_path / "shown.pdf") == (FIRST + SECOND, {"headers_and_footers": margins})


@pytest.mark.parametrize("number", ["2", "- 2 -", "Page 2 of 2"])
def test_a_lone_page_number_is_taken_out(tmp_path, number):
    path = write(tmp_path / "a.pdf", body(FIRST), [(300, 560, number), *body(SECOND)])
    assert read(path) == (FIRST + SECOND, {"headers_and_footers": [number]})


@pytest.mark.parametrize(
    "pages",
    [
        [[(70, 560, "Flights cancelled"), *body(FIRST)], [(70, 560, "What analysts say"), *body(SECOND)]],
        [[(70, 560, "I think that it was wrong."), *body(FIRST)]] * 2,
        [body(FIRST * 6)] * 2,
        [[(70, 560, "A serious mistake")]] * 2,
    ],
    ids=["headings", "sentences", "paragraphs", "all the text"],
)
def test_other_text_at_a_pages_edge_stays(tmp_path, pages):
    assert read(write(tmp_path / "a.pdf", *pages)) == ([text for page in pages for _, _, text in page], {})


def test_broken_words_are_joined_across_lines_and_pages(tmp_path):
    first = ["State-owned firms are failing, and this state-", "owned carrier can-", "celled its flights on Mon-"]
    lines, _ = read(write(tmp_path / "a.pdf", body(first), body(["day."])))
    assert lines == ["State-owned firms are failing, and this state-owned carrier cancelled its flights on Monday."]


def test_pages_without_text_are_listed(tmp_path):
    path = write(tmp_path / "a.pdf", body(FIRST), [], body(SECOND))
    assert read(path) == (FIRST + SECOND, {"pages_without_text": [2]})
