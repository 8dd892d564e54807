"""`http:` lookups with a `body`."""

import pytest

ORDER = "query ($id: ID!) { order(id: $id) { status } }"


@pytest.fixture
def graphql(probe, shop_api):
    def start(query, variable="id", path="/graphql", **lookup):
        body = {"query": query, "variables": {variable: "{x}"}}
        http = {"url": shop_api + path, "headers": {"X-Key": "${SECRET}"}, "body": body}
        defaults = {"not_found": "not found", "timeout": "1m", "select": "result.data"}
        return probe({"http": http, **defaults, **lookup})

    return start


@pytest.fixture
def reply(probe, shop_api):
    """The argument is the status and the body of the answer."""

    def start(select=None, **body):
        http = {"url": f"{shop_api}/reply", "body": {"reply": "{x}", **body}}
        return probe({"http": http, "not_found": "not.?found", "timeout": "1m", "select": select})

    return start


def test_a_record_that_is_null_or_not_found_is_absent(graphql):
    whole = graphql(ORDER)
    assert whole("o1") == {"order": {"status": "paid"}}
    assert whole("o9") is None
    status = graphql(ORDER, select="result.data.order.status")
    assert [status(id) for id in ["o2", "o9", "archived"]] == ["refunded", None, None]


def test_errors_are_failures(graphql):
    assert graphql(ORDER).error("locked") == "the answer has errors: refused: ${SECRET}"
    assert "order not found" in graphql(ORDER, not_found="gone").error("archived")
    assert "customer not found" in graphql(ORDER.replace("status", "status customer")).error("o1")
    assert "Cannot query field" in graphql(ORDER.replace("status", "s"), not_found=".").error("o1")
    assert graphql(ORDER, path="/wrong").error("o1") == "the server answered 404 Not Found"


def test_an_argument_stays_a_value(graphql):
    echo = graphql("query ($x: Any) {echo(value: $x)}", "x", select="result.data.echo")
    for value in [
        '") { id } #',
        "${SECRET} {x} $x",
        "{x}",
        "\\ \n é 😀",
        9007199254740993,
        True,
        None,
        ["{x}", {"a": "${SECRET}"}],
    ]:
        assert echo(value) == [value]


def test_only_an_error_about_the_record_reads_as_its_absence(reply):
    fact = reply("result.data", query="{x {x}}")
    missing = {"message": "Not found"}
    coded = {"message": "no", "path": ["x"], "extensions": {"code": "NOT_FOUND"}}
    assert fact([200, {"errors": [missing]}]) is None
    assert fact([404, {"data": None, "errors": [coded]}]) is None
    assert fact([200, {"data": {"x": 1}, "errors": []}]) == {"x": 1}
    for errors in [
        [missing, {"message": "the database is down"}],
        [{"message": "PersistedQueryNotFound"}],
        [{"message": "field 'x' not found", "extensions": {"code": "validation-failed"}}],
        [{"message": "field 'x' not found", "locations": [{"line": 1, "column": 2}]}],
    ]:
        assert "the answer has errors" in fact.error([200, {"errors": errors}])
    assert fact.error([404, {"errors": [missing]}]) == "the server answered 404 Not Found"
    for answer in [None, {}, {"data": None}, "Welcome"]:
        assert "has no `data`" in fact.error([200, answer])


def test_any_json_can_be_posted(reply):
    fact = reply(query="{x}", key="k-${SECRET}", page={"size": 1, "ids": ["{x}"]})
    x = [200, "echo"]
    assert fact(x) == {"reply": x, "query": x, "key": "k-hunter2", "page": {"size": 1, "ids": [x]}}
    assert fact([200, {"errors": None}]) == {"errors": None}
    assert fact([200, {"errors": ["not found"]}]) is None
    assert fact.error([200, {"errors": ["busy"]}]) == "the answer has errors: busy"
    assert fact.error([500, {}]) == "the server answered 500 Internal Server Error"
