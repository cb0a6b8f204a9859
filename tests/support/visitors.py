"""A person at the workbench, in a real browser."""

from playwright.sync_api import expect

from blueteam_env import make


def started(task, seed):
    """An episode of the test's own, on the visitor's scenario."""
    env = make(task)
    env.reset(seed=seed)
    return env.run.episode


def solution(task, seed):
    """The key's own actions, which tell a test what to click and type."""
    return started(task, seed).solution()


def stop_the_clock(page):
    """So that a replay moves only when a test moves it."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)


class Visitor:
    """`page` may be a frame. Controls are found by their accessible names."""

    def __init__(self, page):
        self.page = page

    def named(self, role, name):
        return self.page.get_by_role(role, name=name, exact=True)

    def click(self, name, role="button"):
        self.named(role, name).click()

    def spend(self, name, role="button"):
        """Click what costs a step, and wait for the answer."""
        expect(self.page.locator("#steps-left")).not_to_be_empty()
        before = int(self.page.locator("#steps-left").text_content())
        self.click(name, role)
        self.has_steps(before - 1)

    def type(self, label, text):
        self.named("textbox", label).fill(text)

    def choose(self, label, option):
        self.named("combobox", label).select_option(option)

    def rows(self, table):
        return self.named("grid", table).locator("tbody tr")

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def is_asked(self, title):
        expect(self.named("dialog", title)).to_be_visible()

    def has_typed(self, label, text):
        expect(self.named("textbox", label)).to_have_value(text)

    def has_steps(self, count):
        expect(self.page.locator("#steps-left")).to_have_text(str(count))

    def scores(self, score):
        expect(self.page.locator("#score")).to_have_text(f"{score:.3f}")

    def open_file(self, path):
        self.page.locator("#file").set_input_files(path)
