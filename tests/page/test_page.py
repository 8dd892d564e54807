"""What a reviewer does on the review page."""

import pytest
from playwright.sync_api import expect

from page_steps import button, call, card, labels, shown
from service import AGENT_TOKEN, wait_until

MARKUP = '<img src=x onerror="throw 1"><b>bold</b>'


@pytest.mark.parametrize(
    ("token", "message"),
    [("guess", "That is not the operator's token."), (AGENT_TOKEN, "it needs the operator's")],
)
def test_only_the_operators_token_signs_in(visitor, service, token, message):
    visitor.get_by_label("Operator token").fill(token)
    button(visitor, "Sign in").click()
    expect(visitor.get_by_role("alert")).to_contain_text(message)
    expect(visitor.get_by_role("navigation")).to_be_hidden()

    visitor.get_by_label("Operator token").fill(service.operator_token)
    button(visitor, "Sign in").click()
    expect(visitor.get_by_text("payment_cap", exact=True)).to_be_visible()
    expect(visitor.get_by_role("alert")).to_be_hidden()


def test_the_token_lasts_until_signing_out(page):
    page.reload()
    button(page, "Sign out").click()
    page.reload()
    expect(page.get_by_label("Operator token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    assert page.context.cookies() == []


def test_empty_screens_say_so(page):
    screens = {"Review": "Nothing to review", "Approvals": "No call is waiting"}
    for link, words in (screens | {"Log": "No decisions"}).items():
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.get_by_role("heading", name=words)).to_be_visible()


def test_a_missing_decision_does_not_leave_the_last_screen_up(page):
    page.goto("/#/decision?id=7")
    expect(page.get_by_role("alert")).to_contain_text("7")
    expect(page.get_by_role("heading", name="Gates")).to_be_hidden()


def test_the_queue_is_worked_from_the_keyboard(page, service):
    for amount in (101, 102, 103):
        call(service, "pay", session=f"s{amount}", amount=amount)
    page.goto("/#/review")
    for key, judgement in {"r": "right", "w": "wrong", "u": "unsure"}.items():
        decision = shown(page)
        expect(page.locator(".parts")).to_contain_text("args.amount <= 100")
        page.keyboard.type(f"nour view\n{key}")
        expect(page.get_by_text(f"Marked #{decision}")).to_be_visible()
        assert labels(service, decision) == [
            {"gate": "payment_cap", "judgement": judgement, "sampled": True, "note": "our view"}
        ]
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    page.keyboard.press("b")
    expect(button(page, "Unsure")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("r")
    expect(button(page, "Right")).to_have_attribute("aria-pressed", "true")
    page.goto("/#/")
    expect(page.locator("[data-gate=payment_cap]")).to_contain_text("2 right, 1 wrong, 0 unsure")


def test_a_status_is_reviewed_too(page, service):
    decision = service.post("/v1/statuses", {"agent": "analyst", "status": MARKUP, "run": "r1"})
    page.goto("/#/review")
    expect(page.get_by_role("article")).to_contain_text("<b>bold</b>")
    expect(page.get_by_role("article")).to_contain_text("ANALYSED")
    page.keyboard.press("r")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert labels(service, decision.json["id"])[0]["judgement"] == "right"
    page.goto("/#/session?session=r1")
    expect(page.get_by_role("listitem")).to_contain_text("analyst")


def test_a_second_key_judges_nothing_while_the_first_is_saved(page, service):
    call(service, "pay", amount=101)
    page.goto("/#/review")
    decision = shown(page)
    saving = []
    page.route("**/v1/labels", lambda route: saving.append(route))
    page.keyboard.type("rw")
    (only,) = wait_until(lambda: page.locator("main[inert]").count() and saving)
    only.continue_()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert labels(service, decision)[0]["judgement"] == "right"


def test_an_approval_lets_one_call_through_and_a_refusal_says_why(page, service):
    for account in ("ann", "bob"):
        assert call(service, "close", session=account, account=account)["verdict"] == "hold"
    page.goto("/#/approvals")
    button(card(page, "ann"), "Approve").click()
    card(page, "bob").get_by_label("Note").fill("It has a debt.")
    button(card(page, "bob"), "Refuse").click()
    expect(page.get_by_text("No call is waiting")).to_be_visible()

    retries = [call(service, "close", session="ann", account="ann")["verdict"] for _ in range(2)]
    assert retries == ["allow", "hold"]
    assert "It has a debt." in call(service, "close", session="bob", account="bob")["message"]


def test_an_approved_call_names_the_waived_rule(page, service):
    answer = {"decision": call(service, "close", account="ann")["id"], "approve": True}
    service.request("POST", "/v1/approvals", answer, service.operator_token)
    page.goto(f"/#/decision?id={call(service, 'close', account='ann')['id']}")
    expect(page.get_by_text("rule 1 was waived by a person.")).to_be_visible()


@pytest.mark.parametrize(
    "value",
    ["9007199254740993", "123456789012345678901234567890", "0.10000000000000000001", r'"a\u202eb"'],
)
def test_an_approver_sees_a_value_as_it_was_sent(page, service, value):
    body = f'{{"tool": "close", "session": "s1", "args": {{"account": "a", "id": {value}}}}}'
    service.post("/v1/calls", body.encode())
    page.goto("/#/approvals")
    expect(page.locator("pre")).to_contain_text(f'"id": {value}')


def test_markup_shows_as_text_on_every_screen(page, service):
    fact = {"lookup": "balance", "args": [MARKUP], "value": {"amount": 1, MARKUP: MARKUP}}
    call(service, MARKUP, session=MARKUP)
    refund = call(service, "refund", session=MARKUP, facts=[fact], account=MARKUP, amount=2)
    call(service, "close", session=MARKUP, account=MARKUP)

    def check(heading):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img, main b")).to_have_count(0)

    for screen in ("review", f"decision?id={refund['id']}", "approvals", "log"):
        page.goto(f"/#/{screen}")
        check(screen.partition("?")[0].title())
    page.locator("a.session").first.click()
    check(f"Session {MARKUP}")


def test_the_log_filters_and_pages(page, service):
    for amount in range(50, 102):
        call(service, "pay", amount=amount)
    page.goto("/#/log")
    rows = page.locator(".call")
    expect(rows).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_text(['pay {"amount":51}', 'pay {"amount":50}'])
    page.get_by_label("Verdict").select_option("reject")
    button(page, "Find").click()
    expect(rows).to_have_text(['pay {"amount":101}'])


def test_a_case_is_found_by_an_id_with_every_objection(page, service):
    call(service, "transfer", "chat-1", amount=500, to="4NQLHD")
    call(service, "transfer", "chat-2", amount=500, to="other")
    call(service, "read", "only-read", id="4NQLHD")
    page.goto("/#/log")
    page.get_by_role("searchbox").fill("4nql")
    page.keyboard.press("Enter")
    expect(page.locator("a.session")).to_have_text(["chat-1", "only-read"])
    both = ["unusual_transfer 500 is unusual.", "transfer_cap Transfer less."]
    expect(page.locator(".said")).to_have_text(both)
    page.get_by_role("link", name="chat-1").click()
    expect(page.locator(".timeline .said")).to_have_text(both)
