"""What the page's tests do to the service, and find on the screen."""


def call(service, tool, session="s1", facts=(), **args):
    body = {"tool": tool, "session": session, "args": args, "facts": facts}
    return service.post("/v1/calls", body).json


def labels(service, decision):
    return service.get(f"/v1/decisions/{decision}/review").json["labels"]


def shown(page):
    """The id of the decision on the screen."""
    return int(page.locator(".title a", has_text="#").inner_text().removeprefix("#"))


def button(within, name):
    return within.get_by_role("button", name=name)


def hold(service, account, session=None):
    return call(service, "close", session=session or account, account=account)["id"]


def answer_as_bob(service, decision, approve, note=None):
    body = {"decision": decision, "approve": approve, "note": note}
    assert service.request("POST", "/v1/approvals", body, "bob-token").status == 200


def card(page, account):
    return page.get_by_role("article").filter(has_text=f'"{account}"')
