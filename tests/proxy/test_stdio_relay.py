"""What passes through, what is rejected, and what is refused unread."""

import json

import pytest

from stdio_rig import POLICY, call, notification, request, response, text, text_of, verdict_of

ODD_CALL = (
    b'{ "params":{"arguments":{"amount":1.0E1,"ref":9007199254740993123,"to":"\\u00e9\xc3\xa9"},'
    b'"name":"%s","_meta":{"x":1},"new":[]} ,"method":"tools\\/call","id":9007199254740993}'
)
ODD_RESULT = (
    b'{"result":{"structuredContent":{"n":18446744073709551617,"x":1.50},"content":[],'
    b'"_meta":{"a":null},"new":1},  "id":9007199254740993}'
)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("tool", [b"pay", b"ungated"])
def test_allowed_traffic_passes_byte_for_byte(rig, tool, line_end):
    rig.client.write(ODD_CALL % tool + line_end)
    assert rig.server.line() == ODD_CALL % tool + line_end
    rig.server.write(ODD_RESULT + line_end)
    assert rig.client.line() == ODD_RESULT + line_end


def test_progress_and_sampling_pass_while_a_call_is_open(rig):
    rig.forward(call(1, "pay", amount=1))
    # The server's ids are its own, so this 1 is not the call's.
    for message in [notification("notifications/progress"), request(1, "sampling/createMessage")]:
        rig.server.send(message)
        assert rig.client.receive() == message
    rig.forward(response(1, {"role": "assistant"}))
    rig.assert_history([["pay", "pending", None]])
    rig.reply(1, text("paid"))
    rig.assert_history([["pay", "ok", "paid"]])


def test_blank_lines_and_a_servers_stray_output_pass(rig):
    rig.client.write(b"\n")
    assert rig.server.line() == b"\n"
    rig.server.write(b"starting \xff\n")
    assert rig.client.line() == b"starting \xff\n"


def test_a_rejection_is_a_tool_error_that_names_its_gate(rig, decisions):
    answer = rig.ask(call(2**53 + 1, "pay", amount=2**53 + 1))
    meta = {
        "forestall/verdict": "reject",
        "forestall/gate": "payment_cap",
        "forestall/decision": decisions()[0]["id"],
    }
    message = "9007199254740993 is over 100. Pay less."
    result = text(message, resultType="complete", isError=True, _meta=meta)
    assert answer == response(2**53 + 1, result)
    rig.assert_quiet()
    rig.assert_history([])


def test_a_warning_is_logged_and_the_call_passes(start, decisions):
    rig = start(POLICY + "mode: warn\n")
    rig.exchange(call(1, "pay", amount=500), text("paid"))
    assert [decision["verdict"] for decision in decisions()] == ["warn"]


def test_a_call_with_no_id_is_judged_too(rig):
    rig.client.send(notification("tools/call", name="pay", arguments={"amount": 500}))
    rig.log.until("a gate objected")
    rig.assert_quiet()


CALL = b'{"id":1,"method":"tools/call","params":%s}'


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (CALL % b'{"name":"pay","arguments":{"amount":500,"amount":1}}', "`amount` is repeated"),
        (CALL % b'{"name":"pay","n\\u0061me":"read"}', "`name` is repeated"),
        (CALL % b'{"name":"read","Name":"pay"}', "`Name` must be in lower case"),
        (CALL % b'{"name":["pay"]}', "`params.name` must be the tool's name"),
        (CALL % b'{"name":"pay","arguments":{"amount":NaN}}', "expected value at line 1"),
        (CALL % b'{"name":"\xff"}', "invalid unicode"),
        (CALL % (b"[" * 5000 + b"]" * 5000), "127 levels"),
        (CALL % b'\r{"name":"read"}', "must not hold a carriage return"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_that_parsers_could_read_differently_is_refused(rig, line, complaint):
    rig.client.write(line + b"\n")
    answer = rig.client.receive()
    assert complaint in answer["error"]["message"]
    assert answer["id"] == 1
    rig.assert_quiet()


@pytest.mark.parametrize("second", [call(1, "read"), request(1, "ping"), request(1, "tools/list")])
def test_the_id_of_a_call_in_flight_cannot_be_used_again(rig, second):
    rig.forward(call(1, "pay", amount=1))
    assert "still in flight" in rig.ask(second)["error"]["message"]
    rig.reply(1, text("paid"))
    rig.assert_history([["pay", "ok", "paid"]])


@pytest.mark.parametrize("id_comes_last", [False, True])
def test_a_message_over_the_limit_is_refused_and_the_connection_lives_on(rig, id_comes_last):
    message = call("big", "pay", amount=1, note="x" * (16 << 20))
    if id_comes_last:
        message["id"] = message.pop("id")
    answer = rig.ask(message)
    assert answer["id"] == "big"
    assert answer["error"]["message"] == "forestall: the message passes the limit of 16777216 bytes"
    rig.assert_quiet()


def test_the_limit_is_exact_and_spares_the_servers_messages(start):
    fitting = call(1, "read", note="x" * 100)
    rig = start(flags=["--max-message-bytes", str(len(json.dumps(fitting)))])
    assert "passes the limit" in rig.ask(call(1, "read", note="x" * 101))["error"]["message"]
    rig.exchange(fitting, text("y" * 100_000))


@pytest.mark.parametrize("batch", [[], [call(1, "pay", amount=1), request(2, "ping")]])
def test_an_allowed_batch_passes_byte_for_byte(rig, batch):
    line = json.dumps(batch, separators=(" , ", " : ")).encode() + b"\n"
    rig.client.write(line)
    assert rig.server.line() == line


def test_a_batch_with_no_calls_keeps_its_place(rig):
    messages = [[notification("notifications/initialized")], request(1, "ping")]
    rig.client.send(*messages)
    assert [rig.server.receive(), rig.server.receive()] == messages


def test_each_call_of_a_batch_is_judged_and_one_answer_comes_back(rig, decisions):
    allowed = [call(2, "pay", amount=1), request(3, "ping"), notification("notifications/other")]
    rig.client.send([call(1, "pay", amount=500), *allowed])
    assert rig.server.receive() == allowed
    rig.server.send([response(3, {}), response(2, text("paid"))])
    verdicts = {answer["id"]: verdict_of(answer) for answer in rig.client.receive()}
    assert verdicts == {1: "reject", 2: "allow", 3: "allow"}
    assert sorted(decision["verdict"] for decision in decisions()) == ["allow", "reject"]
    rig.assert_history([["pay", "ok", "paid"]])


def test_a_wholly_rejected_batch_never_reaches_the_server(rig):
    [answer] = rig.ask([call(1, "pay", amount=500)])
    assert text_of(answer) == "500 is over 100. Pay less."
    rig.assert_quiet()


def test_two_calls_of_a_batch_on_one_lock_run_in_turn(rig):
    batch = [call(1, "edit", account="a"), call(2, "edit", account="a")]
    rig.client.send(batch)
    for edit in batch:
        assert rig.server.receive() == [edit]
        rig.assert_quiet()
        rig.server.send([response(edit["id"], text("done"))])
    assert rig.client.receive() == [response(1, text("done")), response(2, text("done"))]


@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_batch_does_not_wait_for_a_cancelled_call(rig, in_a_batch):
    rig.client.send([call(1, "pay", amount=500), call(2, "read")])
    rig.server.receive()
    cancel = notification("notifications/cancelled", requestId=2)
    rig.forward([cancel] if in_a_batch else cancel)
    assert [answer["id"] for answer in rig.client.receive()] == [1]


def test_a_batch_over_the_limit_is_refused(rig):
    answer = rig.ask([request(id, "ping") for id in range(1001)])
    assert answer["error"]["message"] == "forestall: a batch holds at most 1000 messages"
    rig.assert_quiet()
