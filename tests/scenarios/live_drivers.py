"""The commands that gate live calls. A driver gives the outcome of each call."""

import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from backends import serving
from offline_drivers import http_source, reported
from scenario import Outcome, RefusedError
from service import PATIENCE, wait_until

BACKENDS = Path(__file__).with_name("backends.py")


def calls_of(scenario, policy):
    """Each call with its position, once what comes before it has happened."""
    for position, call in enumerate(scenario.calls):
        if call.after == "a broken edit":
            policy.write_text(policy.read_text().replace("gates:", "gaets: "))
        yield position, call


class Running:
    """A server, whose standard error is read a piece at a time."""

    def __init__(self, process, log):
        self.process = process
        self._log = log

    def new_log(self):
        return self._log.read()

    def port(self):
        whole_log = Path(self._log.name).read_text
        listening = r"listening on \D*127\.0\.0\.1:(\d+)"
        wait_until(lambda: re.search(listening, whole_log()) or self.process.poll() is not None)
        if not (found := re.search(listening, whole_log())):
            raise RefusedError(whole_log())
        return int(found[1])


@contextmanager
def running(folder, *command):
    log = folder / "stderr.log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        log.open("w") as written,
        log.open() as read,
        subprocess.Popen(command, text=True, stderr=written, **pipes) as process,
    ):
        try:
            yield Running(process, read)
        finally:
            process.kill()


def post(port, path, body, headers=()):
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        headers = {"Content-Type": "application/json", **dict(headers)}
        connection.request("POST", path, json.dumps(body), headers)
        return json.loads(connection.getresponse().read())


def mcp_request(position, call):
    params = {"name": call.tool, "arguments": call.args}
    return {"jsonrpc": "2.0", "id": position, "method": "tools/call", "params": params}


def mcp_outcome(response, log):
    result = response["result"]
    is_blocked = "forestall/verdict" in result.get("_meta", {})
    return Outcome.of_refusal(result["content"][0]["text"] if is_blocked else None, log)


def stdio_proxy(scenario, binary, folder):
    policy = scenario.write_policy(folder, {"tool": "get_order"}, host_has_schemas=True)
    server = [sys.executable, BACKENDS, scenario.name]
    with running(folder, binary, "proxy", policy, "--", *server) as proxy:
        if not scenario.calls:
            proxy.process.communicate(timeout=PATIENCE)
            raise RefusedError(proxy.new_log())
        # The server is up before any lookup's time begins to run.
        print('{"jsonrpc":"2.0","id":"up","method":"ping"}', file=proxy.process.stdin, flush=True)
        proxy.process.stdout.readline()
        for position, call in calls_of(scenario, policy):
            print(json.dumps(mcp_request(position, call)), file=proxy.process.stdin, flush=True)
            yield mcp_outcome(json.loads(proxy.process.stdout.readline()), proxy.new_log())


def http_proxy(scenario, binary, folder):
    policy = scenario.write_policy(folder, {"tool": "get_order"}, host_has_schemas=True)
    headers = {"Forestall-Session": scenario.session} if scenario.session else {}
    with serving(scenario) as url:
        addresses = ["--listen", "127.0.0.1:0", "--upstream", url + "/mcp"]
        with running(folder, binary, "proxy", policy, *addresses) as proxy:
            port = proxy.port()
            for position, call in calls_of(scenario, policy):
                response = post(port, "/mcp", mcp_request(position, call), headers)
                yield mcp_outcome(response, proxy.new_log())


def serve(scenario, binary, folder):
    with serving(scenario) as url:
        policy = scenario.write_policy(folder, http_source(url))
        with running(folder, binary, "serve", policy, "--listen", "127.0.0.1:0") as service:
            port = service.port()
            session = {"session": scenario.session}
            for _, call in calls_of(scenario, policy):
                decision = post(port, "/v1/calls", {"tool": call.tool, "args": call.args} | session)
                report = {"call_id": decision["call_id"]} | session | reported(call.answer)
                post(port, "/v1/results", report)
                yield Outcome.of_decision(decision)


def hook(scenario, binary, folder):
    def send(event, position, call, **more):
        payload = {"hook_event_name": event, "session_id": scenario.session, **more}
        payload |= {"tool_name": call.tool, "tool_input": call.args, "tool_use_id": str(position)}
        command = [binary, "hook", policy]
        done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)
        reply = json.loads(done.stdout).get("hookSpecificOutput", {})
        return reply.get("permissionDecisionReason"), done.stderr

    with serving(scenario) as url:
        policy = scenario.write_policy(folder, http_source(url))
        if not scenario.calls:
            installed = subprocess.run(
                [binary, "hook", policy, "--install", "claude"], cwd=folder, capture_output=True
            )
            raise RefusedError(installed.stderr.decode())
        for position, call in calls_of(scenario, policy):
            refusal, log = send("PreToolUse", position, call)
            if refusal is None and "fails" in call.answer:
                send("PostToolUseFailure", position, call, error=call.answer["fails"])
            elif refusal is None:
                response = call.answer.get("value", reported(call.answer)["result"])
                send("PostToolUse", position, call, tool_response=response)
            yield Outcome.of_refusal(refusal, log)
