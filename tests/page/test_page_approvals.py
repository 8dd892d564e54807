"""Answering held calls while others come, lapse and are answered elsewhere."""

import time

import pytest
from playwright.sync_api import expect

from page_steps import answer_as_bob, button, call, card, hold


def waiting(service):
    return [it["decision"]["id"] for it in service.get("/v1/approvals").json["approvals"]]


def test_a_new_call_appears_by_itself_and_is_counted_in_the_title(page, service):
    hold(service, "ann"), hold(service, "bob")
    expect(page).to_have_title("(2) Forestall")
    page.goto("/#/approvals")
    place = button(card(page, "bob"), "Approve").bounding_box()
    hold(service, "cy")
    expect(button(card(page, "cy"), "Approve")).to_be_enabled()
    expect(page).to_have_title("(3) Forestall")
    assert button(card(page, "bob"), "Approve").bounding_box() == place


class TestShortTerms:
    @pytest.fixture
    def policy(self, policy, tmp_path):
        text = policy.read_text().replace("../service", str(policy.parent.parent / "service"))
        path = tmp_path / "gates.yaml"
        path.write_text(f"{text}approval_timeout: 4s\n")
        return path

    def test_a_lapsed_card_offers_nothing_and_makes_way(self, page, service):
        hold(service, "ann")
        page.goto("/#/approvals")
        expect(card(page, "ann")).to_contain_text("lapsed with no answer")
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        expect(page).to_have_title("Forestall")
        hold(service, "bob")
        expect(page.get_by_role("article").first).to_contain_text('"bob"')


def test_a_second_click_on_the_same_spot_answers_nothing(page, service):
    _, second = hold(service, "ann"), hold(service, "bob")
    page.goto("/#/approvals")
    place = button(card(page, "ann"), "Approve").bounding_box()
    for _ in range(3):
        page.mouse.click(place["x"] + 10, place["y"] + 10)
        expect(card(page, "ann")).to_contain_text("approved by Ann")
        time.sleep(0.6)
    assert waiting(service) == [second]

    # Once they are asked to move, cards take no click for a moment.
    button(page, "Clear the settled").click()
    assert button(card(page, "bob"), "Approve").is_disabled()
    expect(button(card(page, "bob"), "Approve")).to_be_enabled()


def test_an_answer_shows_on_the_card_the_decision_the_timeline_and_the_log(page, service):
    held = hold(service, "ann")
    page.goto("/#/approvals")
    page.get_by_label("Note").fill("It has a debt.")
    button(page, "Refuse").click()
    expect(card(page, "ann").get_by_role("status")).to_contain_text("refused by Ann")
    retry = hold(service, "ann")
    for screen in (f"decision?id={held}", f"decision?id={retry}", "session?session=ann", "log"):
        page.goto(f"/#/{screen}")
        page.reload()
        answer = page.locator(".request").first
        expect(answer).to_contain_text("refused by Ann")
        expect(answer).to_contain_text("It has a debt.")
        expect(answer.locator("time")).to_be_visible()
        expect(page.locator("main")).not_to_contain_text("pending")


def test_a_later_hold_of_the_same_call_shows_the_earlier_answer(page, service):
    answer_as_bob(service, hold(service, "ann"), True, "Just this once.")
    assert call(service, "close", "ann", account="ann")["verdict"] == "allow"
    hold(service, "ann"), hold(service, "cy", session="ann")
    page.goto("/#/approvals")
    expect(card(page, "ann")).to_contain_text("approved by Bob")
    expect(card(page, "ann")).to_contain_text("Just this once.")
    expect(card(page, "cy")).not_to_contain_text("Bob")


def test_an_answer_that_a_colleague_forestalls_is_told_on_its_card(page, service):
    *_, last = [hold(service, account) for account in "abcde"]
    page.goto("/#/approvals")
    refuse = button(card(page, "e"), "Refuse")
    refuse.scroll_into_view_if_needed()

    def be_quicker(route):
        if route.request.method == "POST":
            answer_as_bob(service, last, True)
        route.continue_()

    page.route("**/v1/approvals", be_quicker)
    refuse.click()
    expect(page.get_by_role("alert")).to_have_text("Your answer came too late, and was not saved.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(card(page, "e")).to_contain_text("approved by Bob")


def test_a_note_outlasts_other_answers_and_other_screens(page, service):
    hold(service, "ann"), hold(service, "bob")
    page.goto("/#/approvals")
    card(page, "bob").get_by_label("Note").fill("Half a thought")
    button(card(page, "ann"), "Approve").click()
    expect(card(page, "ann")).to_contain_text("approved by Ann")
    expect(page.get_by_label("Note")).to_have_value("Half a thought")
    page.get_by_role("link", name="bob").click()
    expect(page.get_by_role("heading", name="Session bob")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Note")).to_have_value("Half a thought")


def test_an_alerts_link_leads_to_its_card_even_once_it_is_answered(page, service):
    _, second, third = [hold(service, account) for account in ("ann", "bob", "cy")]
    answer_as_bob(service, third, False)
    for decision, words in {second: "Approve", third: "refused by Bob"}.items():
        page.goto(f"/#/approvals?id={decision}")
        expect(page.get_by_role("article").first).to_contain_text(f"#{decision}")
        expect(page.get_by_role("article").first).to_contain_text(words)
