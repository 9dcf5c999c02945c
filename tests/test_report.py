import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from eco_llm import Document, digest, to_records, write_report
from eco_llm.report.duplicates import group_copies
from tests.toy import EVENT, SPEECHES

HOSTILE = "I think </script><img src=x onerror=alert(1)> <!-- $data is bad."
QUOTE = "I think the closure of the old harbour is a serious mistake for the whole town, she said on {}."


@pytest.fixture
def results(keyword_miner):
    docs = [
        Document(f"😀😀 Fact. {HOSTILE}", "a", "<b>Title</b>", {"date": "2024-03-01", "url": "javascript:alert(1)"}),
        Document(QUOTE.format("Monday"), "b", metadata={"Published": "2024年3月4日"}),
        Document(QUOTE.format("Friday"), "c", metadata={"date": "01/02/2024"}),
        Document("BOOM", "d"),
        Document("港口关闭了。有人认为这很不明智。", "e"),
        Document(SPEECHES, "f"),
    ]
    return keyword_miner.mine_batch(docs, [EVENT] * 4 + ["港口 关闭", "Mill shuts"], on_error="record")


def test_copies_are_grouped_but_a_denial_is_not():
    texts = [
        QUOTE.format("Monday"),
        "Other.",
        QUOTE.format("Friday").upper(),
        QUOTE.format("Monday").replace(" is ", " isn't "),
    ]
    assert group_copies(texts) == [[0, 2], [1], [3]]


def test_digest_and_records(results):
    english, chinese, _ = digest(results)
    assert (english.documents, len(english.failures), chinese.documents) == (4, 1, 1)
    assert [(a.argument.text, a.count, len(a.groups)) for a in english.arguments] == [("Norland", 3, 2)]
    assert [(row["id"], bool(row["opinion"]), bool(row["error"])) for row in to_records(results)[2:4]] == [
        ("c", True, False),
        ("d", False, True),
    ]


def test_the_notebook_view_escapes_text(results):
    html = results[0]._repr_html_()
    assert "<mark" in html and "<img" not in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_page_in_chromium(results, tmp_path):
    write_report(results, tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, trouble = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("#shown")).to_have_text("3 opinions, 2 distinct")
        expect(page.locator("h1 sup")).to_have_text("3")
        expect(page.locator("figcaption")).to_contain_text("1 without a readable date")
        expect(page.locator("#failures summary")).to_contain_text("1 document")
        assert page.locator("html").evaluate("element => element.scrollWidth") <= 375

        page.locator(".quote").first.focus()
        page.keyboard.press("Enter")
        expect(page.locator("mark.current")).to_have_text(HOSTILE)
        assert page.locator("img, dialog b, dialog a").count() == 0
        page.keyboard.press("Escape")

        page.fill("#search", "FRIDAY")
        expect(page.locator(".quote")).to_have_text([QUOTE.format("Friday")])
        page.fill("#search", "")
        page.select_option("#events", index=1)
        expect(page.locator(".quote")).to_have_text(["有人认为这很不明智。"])
        page.fill("#score", "0.8")
        expect(page.locator(".quote")).to_have_count(0)
        expect(page.locator("#who")).to_be_hidden()

        page.fill("#score", "0")
        page.select_option("#events", index=2)
        expect(page.locator("#arguments").get_by_role("img", name="3 negative")).to_have_count(2)
        expect(page.locator("#holders button")).to_have_text(["Ada Roe2", "Ben Ash1"])
        page.locator("#holders button").last.click()
        expect(page.locator(".quote")).to_have_text(["He thinks not."])
        assert not trouble
