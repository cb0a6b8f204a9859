"""No work is lost: not to a reload, a slip of the hand, the last step or a restart."""

import pytest
from playwright.sync_api import expect
from servers import free_port, hosted
from visitors import solution, stop_the_clock

LOGIN = "host/t1_login"
MODELS_TEXT = "Model\N{RIGHT SINGLE QUOTATION MARK}s text"
NO_STORAGE = """
    for (const name of ["localStorage", "sessionStorage"]) {
        Object.defineProperty(window, name, {get() { throw new DOMException("forbidden"); }});
    }"""


def begin_work(visitor):
    visitor.click("var", "treeitem")
    visitor.has_steps(29)
    visitor.type("Compromised user", "ada")


def assert_work_is_there(visitor):
    visitor.sees("#notice", "Your work is restored, with 1 step taken.")
    visitor.has_steps(29)
    visitor.has_typed("Compromised user", "ada")
    expect(visitor.page.locator('[role=treeitem][title="/var/log"]')).to_be_visible()


def start(visitor, seed):
    visitor.type("Seed", str(seed))
    visitor.named("textbox", "Seed").press("Enter")


def test_work_outlasts_every_way_of_leaving_until_it_is_discarded(play):
    visitor = play(LOGIN, prepare=stop_the_clock)
    begin_work(visitor)
    visitor.page.reload()
    assert_work_is_there(visitor)
    with visitor.page.expect_navigation():
        visitor.page.locator("#permalink").click()
    assert_work_is_there(visitor)

    start(visitor, 2)
    visitor.sees("#notice", "Your work on host/t1_login · seed 1 is kept.")
    visitor.has_typed("Compromised user", "")
    visitor.page.go_back()
    assert_work_is_there(visitor)

    visitor.click("Watch the reference analyst")
    visitor.click("Take over")
    visitor.click("Carry on with it")
    assert_work_is_there(visitor)

    start(visitor, 1)
    visitor.is_asked("Discard your work?")
    visitor.page.keyboard.press("Escape")
    visitor.click("New episode")
    visitor.has_steps(29)
    visitor.click("Discard it")
    visitor.has_steps(30)
    visitor.page.reload()
    visitor.has_steps(30)
    visitor.has_typed("Compromised user", "")


def test_the_last_step_is_not_spent_on_a_look_unawares(play):
    report = solution(LOGIN, 1)[0]["report"]
    visitor = play(LOGIN)
    visitor.type("Compromised user", report["compromised_user"])
    visitor.type("Initial address", report["initial_ip"])
    visitor.type("Pattern", "nothing has this")
    visitor.page.get_by_role("search").evaluate(
        "(form) => { for (let look = 0; look < 30; look++) form.requestSubmit(); }"
    )
    visitor.is_asked("This is your last step")
    visitor.click("Cancel")
    visitor.click("Search")
    visitor.has_steps(1)
    visitor.click("Submit the report instead")
    visitor.scores(1)
    visitor.page.reload()
    visitor.scores(1)


@pytest.mark.slow
def test_after_a_restart_a_new_token_is_asked_for_and_a_new_salt_locks(visit, configure):
    port = free_port()
    with hosted(port=port) as url:
        visitor = visit(f"{url}/web?task={LOGIN}&split=test&index=1", expected_error="401")
        begin_work(visitor)
    visitor.sees("#notice", "The connection was lost.")

    configure(token="another")
    with hosted(port=port):
        visitor.click("Resume")
        visitor.page.get_by_label("Token", exact=True).fill("another")
        visitor.click("Connect")
        visitor.click("home", "treeitem")
        visitor.has_steps(28)
    visitor.sees("#notice", "The connection was lost.")

    configure(salt="another")
    with hosted(port=port):
        visitor.click("Resume")
        visitor.sees("#notice", "this episode cannot go on")
        expect(visitor.page.locator("main")).to_have_attribute("inert", "")
        expect(visitor.page.locator("#notice button")).to_have_text(["Start again"])
        visitor.click("Start again")
        visitor.has_steps(30)
        visitor.has_typed("Compromised user", "")
        visitor.click("var", "treeitem")
        visitor.has_steps(29)


@pytest.mark.slow
def test_work_outlasts_its_tab(play):
    visitor = play(LOGIN)
    begin_work(visitor)
    visitor.click(MODELS_TEXT)
    visitor.choose("Verb", "submit_report")
    visitor.type("Report", '{"initial_ip": ')
    address, closed = visitor.page.url, visitor.page
    visitor.page = closed.context.new_page()
    closed.close()
    visitor.page.goto(address)
    assert_work_is_there(visitor)
    visitor.click(MODELS_TEXT)
    visitor.has_typed("Report", '{"initial_ip": ')


@pytest.mark.slow
def test_without_storage_work_stays_in_the_page_and_leaving_it_is_questioned(play):
    visitor = play(LOGIN, prepare=lambda page: page.add_init_script(NO_STORAGE))
    begin_work(visitor)
    start(visitor, 2)
    visitor.click("Go back to it")
    assert_work_is_there(visitor)
    with visitor.page.expect_event("dialog") as asked:
        visitor.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()
