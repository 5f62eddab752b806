"""A chapter in a live JupyterLab, on this computer's loopback interface."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CHAPTER_PATH = Path(__file__).parents[2] / "book" / "bernstein.ipynb"
START_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.5


@pytest.fixture
def chapter_url(tmp_path):
    for path in CHAPTER_PATH, CHAPTER_PATH.with_name("glossary.md"):
        shutil.copy(path, tmp_path)
    token = secrets.token_hex()
    environment = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "RUNTIME")}
    settings = tmp_path / "CONFIG/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment) as server:
        try:
            yield f"{wait_for_url(tmp_path / 'RUNTIME')}lab/tree/{CHAPTER_PATH.name}?token={token}"
        finally:
            server.terminate()


def wait_for_url(runtime_directory):
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        files = list(runtime_directory.glob("jpserver-*.json"))
        time.sleep(POLL_INTERVAL_SECONDS)  # also lets the server finish writing the file
        if files:
            return json.loads(files[0].read_text())["url"]
    raise TimeoutError(f"JupyterLab did not start within {START_TIMEOUT_SECONDS} s")


def test_slider_redraws_and_glossary_link_lands_on_its_term(page, chapter_url):
    page.set_default_timeout(120_000)
    page.goto(chapter_url)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    widget = page.locator(".widget-vbox").first
    initial_source = widget.locator("img").get_attribute("src")
    widget.locator(".noUi-handle").press("ArrowRight")
    expect(widget.locator("img")).not_to_have_attribute("src", initial_source, timeout=60_000)
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

    page.locator(".jp-Notebook").get_by_role("link", name="horizon", exact=True).first.click()
    heading = page.locator(".jp-MarkdownViewer").get_by_role("heading", name="Horizon")
    expect(heading).to_be_in_viewport(timeout=30_000)
