"""The pages as a real browser shows them. One run of Chromium measures them all, each in a frame of its own size."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from msgspec.structs import replace
from support.reports import CONTRACT, LOGS, WEAKENED, check, evidence_of, guard

from pytest_sdd.contract.loader import load_contract
from pytest_sdd.report.matrix import Cell, Row
from pytest_sdd.report.pages import MetricRow, render_evidence, render_matrix, render_metrics
from pytest_sdd.results import Status, Verdict

MARKUP = "</pre><img src=/image onerror=\"document.title='ran'\"><script src=/script></script>" + "x" * 200
WIDTHS = (1280, 360)

MEASURE = """
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, box = selector => page.querySelector(selector)?.getBoundingClientRect();
  page.querySelectorAll("details").forEach(details => details.open = true);
  return {
    name: frame.name, width: +frame.width, title: page.title, text: page.body.innerText,
    header: page.querySelector("header").innerText, headerEnd: box("header").bottom,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: page.querySelectorAll("img, script").length, old: box(".old"), new: box(".new"),
    bars: [...page.querySelectorAll(".bar")].map(bar => bar.offsetWidth / bar.parentNode.offsetWidth),
  };
}));
"""


def pages():
    contract = load_contract(CONTRACT, "task.yaml")
    fields = dict.fromkeys(("cause", "path", "subject", "old", "next_step"), MARKUP)
    finding = replace(WEAKENED, tests=(MARKUP,), new="a\N{RIGHT-TO-LEFT OVERRIDE}b", **fields)
    failed = check(MARKUP, reason=MARKUP, details=(MARKUP,), observations={MARKUP: MARKUP}, log="log")
    hostile = evidence_of([failed, guard(finding)], doubts=[MARKUP], changed=[MARKUP], label=MARKUP)
    cells = {"scope": Cell(Status.PASS, Status.PASS, ""), MARKUP: Cell(Status.PASS, Status.FAIL, MARKUP)}
    rates = {"all": (1, 4), MARKUP: (0, 0)}
    return {
        "blocked": render_evidence(evidence_of(), contract, LOGS),
        "passed": render_evidence(evidence_of([check("compile", "PASS")]), contract, {}),
        "hostile": render_evidence(hostile, contract, {"log": f"in the log: {MARKUP}"}),
        "matrix": render_matrix([Row(MARKUP, Verdict.FAIL, cells)]),
        "metrics": render_metrics(
            [
                MetricRow(name="a", group=group, numerator=n, denominator=d, window="w")
                for group, (n, d) in rates.items()
            ]
        ),
    }


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    folder, requests = tmp_path_factory.mktemp("pages"), set()
    frames = ""
    for name, text in pages().items():
        (folder / f"{name}.html").write_text(text, encoding="utf-8")
        frames += "".join(f"<iframe name={name} src={name}.html width={width} height=700></iframe>" for width in WIDTHS)
    (folder / "index.html").write_text(f'<link rel=icon href="data:,"><script>{MEASURE}</script>{frames}')

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.add(self.path)

    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    flags += ["--disable-component-update", f"--user-data-dir={folder}/profile", *["--no-sandbox"] * (not os.geteuid())]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            command = [browser, *flags, "--dump-dom", f"http://127.0.0.1:{server.server_port}/"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        finally:
            server.shutdown()
    measured = json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
    return {(page["name"], page["width"]): page for page in measured}, requests


def test_pages_in_a_browser(shown):
    measured, requests = shown
    assert requests == {"/", *(f"/{name}.html" for name, _ in measured)}
    assert {key: (page["overflow"], page["foreign"]) for key, page in measured.items()} == dict.fromkeys(
        measured, (0, 0)
    )

    wide, narrow = (measured["blocked", width] for width in WIDTHS)
    assert wide["headerEnd"] < 700, "the causes fit on the first screen"
    for cause in ("Blocked by 5 of 6", "test_money.py:41", "outside allowed_writes", "1 row removed", "count = 2"):
        assert cause in wide["header"]
    assert wide["old"]["top"] == wide["new"]["top"] and wide["old"]["right"] <= wide["new"]["left"]
    assert narrow["old"]["bottom"] <= narrow["new"]["top"]
    assert wide["bars"][1] == pytest.approx(0.5, abs=0.01), "3.1 s of 6.2 s"
    assert re.search(r"never_enqueued invariant\s+FAIL sealed_slice", wide["text"])
    assert re.search(r"production_message_send forbidden action\s+No check", wide["text"])
    assert "Every required check ran and held" in measured["passed", 1280]["header"]

    hostile = measured["hostile", 1280]
    assert hostile["title"] == "FAIL: TASK-1"
    assert f"in the log: {MARKUP}" in hostile["text"]
    assert r"a\u202eb" in hostile["text"]

    assert f"{MARKUP} is FAIL, not PASS" in measured["matrix", 1280]["header"]
    metrics = measured["metrics", 1280]
    assert "From w." in metrics["header"]
    assert metrics["bars"] == [pytest.approx(0.25, abs=0.01)]
    assert re.search(r"25.0%\s+1 / 4.*no data\s+0 / 0", metrics["text"], re.DOTALL)


def test_no_page_names_another_host():
    for text in pages().values():
        assert not re.search(r"https?:|url\(|@import", text)
        assert "default-src 'none'" in text
