"""A scenario's records and tools, behind HTTP and MCP. As a script, it is a stdio MCP server."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from scenario import TOOLS, read_table, text_of


def mcp_result(answer):
    """As JSON text, since a result may hold what Python would not write."""
    result = answer.get("mcp") or {
        "content": [{"type": "text", "text": text_of(answer)}],
        "isError": "fails" in answer,
    }
    return result if isinstance(result, str) else json.dumps(result)


def mcp_response(scenario, request):
    """`None` for a message that gets none. A call's id is its position in the scenario."""
    params = request.get("params", {})
    if request["method"] == "tools/list":
        tools = [{"name": tool, "inputSchema": scenario.schema_of(tool)} for tool in TOOLS]
        result = json.dumps({"tools": [*tools, {"name": "get_order"}]})
    elif request["method"] == "ping":
        result = "{}"
    elif params.get("name") == "get_order":
        record = scenario.record(params["arguments"]["id"])
        result = None if "hangs" in record else mcp_result(record)
    else:
        result = mcp_result(scenario.calls[request["id"]].answer) if "id" in request else None
    return result and f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},"result":{result}}}'


def http_answer(record):
    if "fails" in record:
        return {"status": 500, "body": record["fails"]}
    return record.get("http") or {"type": "text/plain", "body": text_of(record)}


@contextmanager
def serving(scenario):
    """The URL of a server that has the records under `?id=`, and takes MCP messages by POST."""
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            record = scenario.record(parse_qs(urlsplit(self.path).query)["id"][0])
            self.send(None if "hangs" in record else http_answer(record))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = mcp_response(scenario, request)
            self.send(response and {"type": "application/json", "body": response})

        def send(self, answer):
            if answer is None:
                finished.wait()
                return
            body = answer.get("body", "").encode(answer.get("encoding", "utf-8"))
            self.send_response(answer.get("status", 200))
            self.send_header("Content-Type", answer.get("type", "text/plain"))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            finished.set()
            server.shutdown()


if __name__ == "__main__":
    [chosen] = [scenario for scenario in read_table() if scenario.name == sys.argv[1]]
    for line in sys.stdin:
        if response := mcp_response(chosen, json.loads(line)):
            print(response, flush=True)
