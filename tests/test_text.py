import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco_llm.text.cleaning import clean_sentences
from eco_llm.text.language import languages_in
from eco_llm.text.sentences import split_sentences
from eco_llm.text.windows import pack, split_evenly
from eco_llm.text.words import locate, unit_spans, word_spans

PIECES = [
    "Mr. ",
    "Roe",
    " said",
    ". ",
    "?",
    "“",
    "”",
    '"',
    "'",
    "\n",
    "\r\n",
    " ",
    "好",
    "。",
    "！",
    "😀",
    "\ud83d",
    "\x1c",
    "《",
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join)


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@given(texts)
def test_sentences_hold_every_character_once(text):
    found = sentences(text)
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert all(before[1] <= after[0] for before, after in pairwise(split_sentences(text)))
    assert "".join("".join(found).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "marked",
    [
        "Mr. Roe flew to the U.S. on Monday.| He paid $3.50 for NOC.N shares.",
        'She said: "It is bad.| It will get worse."| Nobody replied.',
        "“It is bad.| It will get worse,” she said.| “Why?” he asked.",
        'It ended.| "Too late," she said.',
        "It was “a must. ”|OPEC agreed.",
        "Air strike looms|\nFlights were cancelled on Monday.|\r\nPilots met.",
        "Air strike looms|\r\n\r\nFlights were\r\ncancelled on Monday.",
        "Awful! 😡| I think so.| I think so.",
        "他说：“太糟了。|不能接受！”|随后离开。",
        "他离开了。|“太糟了。”|她说。",
        "航班取消|\n他读了《为什么？不》这本书。",
        "他说：&ldquo;好。&rdquo;|随后离开。",
    ],
)
def test_sentence_boundaries(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize("width", [40, 55, 72])
def test_hard_wrapping_changes_no_sentence(width):
    body = (
        "Norland Air grounded 212 flights on Monday as Captain Ada Roe led the Norland Pilots Union out. "
        "Mr. Calder of Vesterby Capital called it a serious mistake for everyone. Talks resume in March."
    )
    wrapped = f"Flights grounded\n{textwrap.fill(body, width)}".replace("\n", "\r\n")
    assert clean_sentences(sentences(wrapped)) == ("Flights grounded", *sentences(body))


def test_hard_wrapped_chinese():
    body = "北岭航空周一取消了两百多个航班，数万名旅客滞留机场。有人认为，管理层对此负有主要责任，应当尽快谈判。"
    assert clean_sentences(sentences(textwrap.fill(body, 20))) == tuple(sentences(body))


@given(st.text(max_size=30))
def test_units_and_words_cover_the_text(text):
    for spans in (unit_spans(text), word_spans(text)):
        assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())


def test_locate_prefers_whole_words():
    assert locate("USB ban hits US firms", "US") == (13, 15)
    assert locate("USB ban", "EU") is None


@given(st.lists(st.integers(1, 20), max_size=30), st.integers(20, 60))
def test_windows_fit_and_lose_nothing(lengths, room):
    windows = pack(lengths, room)
    assert [i for window in windows for i in window] == list(range(len(lengths)))
    assert all(sum(lengths[i] for i in window) <= room for window in windows)
    pieces = split_evenly(lengths, 7)
    assert [n for piece in pieces for n in piece] == lengths and max(map(len, pieces)) <= 7


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Le gouvernement a annoncé lundi une grève des pilotes qui devrait durer plusieurs jours.", "fr"),
        ("Die Regierung hat am Montag einen Streik der Piloten angekündigt, der mehrere Tage dauern soll.", "de"),
        ("El gobierno anunció el lunes una huelga de pilotos que podría durar varios días más.", "es"),
        ("De regering had maandag een staking van de piloten aangekondigd die meerdere dagen zal duren.", "nl"),
        ("Правительство объявило в понедельник о забастовке пилотов.", "ru"),
        ("政府は月曜日、パイロットのストライキを発表しました。", "ja"),
        ("정부는 월요일 조종사 파업을 발표했다.", "ko"),
    ],
)
def test_other_languages_are_named(text, language):
    assert languages_in(text) == {language}


@pytest.mark.parametrize(
    "text",
    [
        "Awful.",
        "lol no way 😡",
        "太差了",
        "iPhone 15 Pro Max 太贵了",
        "Tesla CEO Elon Musk 认为 Model Y 很好",
        "He said “Спасибо” and left.",
        "PILOTS STRIKE AS TALKS FAIL, FLIGHTS GROUNDED IN BITTER PAY DISPUTE",
        "Line-up: José Núñez, Luca Rossi, Jürgen Müller, François Dubois, João Silva, Piet de Vries, Ana Lima",
        "日本歌手宇多田ヒカル今天发布了新专辑，乐评人认为水准很高。",
    ],
)
def test_short_or_mixed_text_is_not_foreign(text):
    found = languages_in(text)
    assert not found or found & {"en", "zh"}
