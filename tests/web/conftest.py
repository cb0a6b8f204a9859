import pytest
from playwright.sync_api import expect, sync_playwright
from programs import program
from visitors import Visitor

LOOPBACK_ONLY = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# The first line is the window's own pages, which cost more to open than ours. The flag replaces
# Playwright's list, so the others are from that.
UNUSED_FEATURES = """
    WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup PreloadTopChromeWebUI InitialWebUI
    AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades MediaRouter
    NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch AimEnabled"""
FLAGS = [*LOOPBACK_ONLY, f"--disable-features={','.join(UNUSED_FEATURES.split())}"]


# Playwright keeps an event loop running, which would break other modules' asyncio.run.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Open an address in a browser of its own. Any error in its console fails the test."""
    contexts, errors = [], []

    def open_page(url, *, width=1366, expected_error=None, prepare=None):
        def note(message):
            if message.type == "error" and not (expected_error and expected_error in message.text):
                errors.append(message.text)

        size = {"width": width, "height": 650}
        contexts.append(
            browser.new_context(viewport=size, ignore_https_errors=True, reduced_motion="reduce")
        )
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack))
        if prepare:
            prepare(page)
        page.goto(url)
        return Visitor(page)

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def play(visit, server):
    return lambda task, place="seed=1", **options: visit(
        f"{server.url}/?task={task}&{place}", **options
    )
