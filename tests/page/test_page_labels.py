"""Labels say what the reviewer meant, and the page says what is saved."""

import subprocess

from playwright.sync_api import expect

from page_steps import button, call, labels, shown


def judgements(service, decision):
    return {label["gate"]: label["judgement"] for label in labels(service, decision)}


def go_back_and_press(page, key, name):
    page.keyboard.press("b")
    expect(page.get_by_role("heading", name="Decision")).to_be_visible()
    page.keyboard.press(key)
    expect(page.locator("[aria-pressed=true]")).to_contain_text(name)


def test_going_back_corrects_the_gate_that_was_judged(page, service):
    decision = call(service, "transfer", amount=500)["id"]
    page.goto("/#/review?gate=transfer_cap")
    shown(page)
    page.keyboard.press("r")
    expect(page.get_by_text(f"Marked #{decision} right")).to_be_visible()
    go_back_and_press(page, "w", "Wrong")
    assert judgements(service, decision) == {"transfer_cap": "wrong"}

    page.keyboard.press("q")
    expect(page.get_by_text(f"Marked #{decision} wrong")).to_be_visible()
    expect(page.get_by_text("Objections of transfer_cap")).to_be_visible()


def test_a_note_on_a_labelled_decision_is_saved(page, service):
    decision = call(service, "pay", amount=101)["id"]
    page.goto(f"/#/decision?id={decision}")
    page.get_by_label("Note").fill("First")
    expect(page.get_by_text("The note is saved with your judgement.")).to_be_visible()
    button(page, "Right").click()
    expect(button(page, "Right")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Note").fill("Second")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Note saved.")).to_be_visible()
    assert labels(service, decision)[0]["note"] == "Second"

    page.get_by_label("Note").fill("Third")
    button(page, "Wrong").click()
    expect(button(page, "Wrong")).to_have_attribute("aria-pressed", "true")
    assert [(it["judgement"], it["note"]) for it in labels(service, decision)] == [
        ("wrong", "Third")
    ]


def test_the_queue_says_when_a_label_settles_a_gate(page, service):
    for amount in (101, 102, 103):
        call(service, "pay", session=f"s{amount}", amount=amount)
    page.goto("/#/review")
    for _ in range(2):
        expect(page.locator(".turn")).to_have_count(0)
        decision = shown(page)
        page.keyboard.press("w")
        expect(page.get_by_text(f"Marked #{decision}")).to_be_visible()
    expect(page.locator(".turn")).to_contain_text("payment_cap is now likely wrong")
    go_back_and_press(page, "r", "Right")
    expect(page.locator(".turn")).to_contain_text("payment_cap is now keep watching")


def test_a_downloaded_case_asks_only_that_the_wrong_gate_passes(
    page, service, binary, policy, tmp_path
):
    decision = call(service, "transfer", amount=500, to="stranger")["id"]
    page.goto(f"/#/decision?id={decision}")
    wrong = button(page.get_by_role("group", name="transfer_cap"), "Wrong")
    wrong.click()
    expect(wrong).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as download:
        button(page, "Download as a test case").click()
    assert download.value.suggested_filename == f"decision-{decision}.test.yaml"
    case = tmp_path / download.value.suggested_filename
    download.value.save_as(case)

    # With the cap mended, a later gate rightly rejects the call.
    mended = tmp_path / "mended.yaml"
    text = policy.read_text().replace("../service", str(policy.parent.parent / "service"))
    mended.write_text(text.replace("<= 100", "<= 1000"))
    runs = [subprocess.run([binary, "test", one, case]) for one in (policy, mended)]
    assert [run.returncode for run in runs] == [2, 0]


def test_a_colleagues_label_on_the_same_draw_stands(page, service):
    decision = call(service, "pay", amount=101)["id"]
    page.goto("/#/review")
    shown(page)
    theirs = {"decision": decision, "gate": "payment_cap", "judgement": "wrong", "note": "Bob's"}
    service.request("POST", "/v1/labels", theirs, "bob-token")
    page.keyboard.press("r")
    expect(page.get_by_text(f"A colleague had just marked #{decision}")).to_be_visible()
    assert [(it["judgement"], it["note"]) for it in labels(service, decision)] == [
        ("wrong", "Bob's")
    ]


def test_the_keys_follow_the_note_and_another_gates_draft_is_kept(page, service):
    decision = call(service, "transfer", amount=500)["id"]
    page.goto(f"/#/decision?id={decision}")
    first, second = page.get_by_label("Note").first, page.get_by_label("Note").last
    first.fill("Half a thought")
    second.fill("Too low")
    page.keyboard.type("\nw")
    expect(page.locator("[aria-pressed=true]")).to_contain_text("Wrong")
    assert judgements(service, decision) == {"transfer_cap": "wrong"}
    expect(first).to_have_value("Half a thought")
