import http.client
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from priormt.selection.job import Item, Job, write_job
from tests.commands import refusal

MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture
def job(tmp_path):
    items = [Item("cat", "a catfish and a cat"), Item(MARKUP, f"<b>a</b> {MARKUP}"), Item("c", "c")]
    write_job(tmp_path / "job.tsv", items)
    return tmp_path / "job.tsv"


@contextmanager
def served(job):
    """Yields the address, and ends with a kill, which must lose nothing."""
    command = [Path(sys.executable).with_name("priormt"), "annotate", job]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.kill()


def request(address, path="/", body=None, **headers):
    connection = http.client.HTTPConnection(address)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_only_the_page_itself_can_answer(job):
    answer = {"index": 0, "phrase": "cat", "translation": "猫", "confidence": 3, "seconds": 2}
    with served(job) as address:
        token = {"X-Token": re.search(r'nonce="(.+?)"', request(address)[1])[1]}
        assert request(address, Host="elsewhere.test")[0] == 403
        assert request(address, "/answer", answer)[0] == 403
        assert request(address, "/answer", answer, Host="elsewhere.test", **token)[0] == 403
        for wrong in ({"phrase": "dog"}, {"confidence": 4}, {"index": -3}, {"translation": 1}):
            assert request(address, "/answer", answer | wrong, **token)[0] == 400
        assert not any(item.translation for item in Job(job).items)
        assert "has" in refusal("priormt", "annotate", job)

        Job(job).answer(2, "from a spreadsheet", 2, 0)
        assert request(address, "/answer", answer, **token)[0] == 200
    assert [item.translation for item in Job(job).items] == ["猫", "", "from a spreadsheet"]


@pytest.fixture
def browser(tmp_path):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its chromedriver")
    options = webdriver.ChromeOptions()
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking "
        "disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    )
    for flag in (*flags.split(), f"user-data-dir={tmp_path / 'profile'}"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def test_a_translator_works_by_keyboard_and_resumes(job, browser):
    def text(name):
        return browser.find_element("id", name).text

    def wait_for(name, expected):
        WebDriverWait(browser, 20).until(lambda _: expected in text(name))

    def press(*keys):
        browser.switch_to.active_element.send_keys(*keys)

    with served(job) as address:
        browser.get(f"http://{address}/")
        wait_for("count", "Item 1 · 0 of 3")
        assert (text("before").strip(), text("phrase")) == ("a catfish and a", "cat")
        composing = {"text": "ねこ", "selectionStart": 2, "selectionEnd": 2}
        browser.execute_cdp_cmd("Input.imeSetComposition", composing)
        enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
        browser.execute_cdp_cmd("Input.dispatchKeyEvent", enter)  # picks the input method's word
        browser.execute_cdp_cmd("Input.insertText", {"text": "猫"})
        press(Keys.ENTER)
        wait_for("count", "Item 2 · 1 of 3")
        assert text("context") == f"<b>a</b> {MARKUP}"
    press("unsent", Keys.ENTER)
    wait_for("error", "Not saved")
    assert browser.switch_to.active_element.get_property("value") == "unsent"

    with served(job) as address:
        browser.get(f"http://{address}/")
        wait_for("count", "Item 2 · 1 of 3")
        press("draft", Keys.PAGE_DOWN)
        wait_for("count", "Item 3")
        press("三", Keys.CONTROL, Keys.ENTER)
        wait_for("count", "Item 2 · 2 of 3")
        press(Keys.SHIFT, Keys.ENTER)
        wait_for("finished", "Every item")
    items = Job(job).items
    assert [(each.translation, each.confidence) for each in items] == [
        ("猫", 3),
        ("draft", 2),
        ("三", 1),
    ]
    assert browser.title == "priormt annotate"
    assert sum(item.seconds for item in items) > 0
