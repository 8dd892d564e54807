"""A stdio server that has the faults named in its arguments. Its tool `get` does as `x` says."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

FAULTS = sys.argv[1:]
# For each cursor, the tools on its page and the next cursor.
PAGES = {
    "repeated-cursor": {None: ("a b", "next"), "next": ("get", "next")},
    "ignored-cursor": {None: ("a b get", "next"), "next": ("a b get", "next")},
    "empty-cursor-ignored": {None: ("a b get", ""), "": ("a b get", "")},
    "empty-cursor-refused": {None: ("a b get", "")},
    "empty-cursor-meant": {None: ("a", ""), "": ("b get", None)},
    "empty-page": {None: ("", "1"), "1": ("a b get", None)},
    "duplicates": {None: ("a a b", "1"), "1": ("b get", None)},
}
pages = next((PAGES[fault] for fault in FAULTS if fault in PAGES), {None: ("a b get", None)})


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


def error(message):
    return {"error": {"code": -32602, "message": message}}


def get(params):
    match params["arguments"]["x"]:
        case "self":
            facts = {"pid": os.getpid(), "cwd": str(Path.cwd()), "argv": FAULTS, "params": params}
            return text(json.dumps(facts | {"env": dict(os.environ)}))
        case "crash once" if not Path("crashed").exists():
            Path("crashed").touch()
            os._exit(1)
        case "crash":
            os._exit(1)
        case "huge":
            return text("x" * (5 << 20))
        case "deep":
            return text("", structuredContent=json.loads("[" * 200 + "]" * 200))
        case "secret":
            return text(f"bad token {os.environ['TOKEN']}", isError=True)
        case "silence":
            return None
        case ["error", message]:
            return error(message)
        case ["failure", message]:
            return text(message, isError=True)
        case other:
            return text(other)


def answer(method, params):
    if "stateless" in FAULTS and "_meta" not in params:
        return error("no version")
    if method == "initialize":
        return {"result": {"protocolVersion": "2025-06-18"}}
    if method == "tools/call":
        return get(params)
    if params.get("cursor") not in pages:
        return error("invalid cursor")
    names, cursor = pages[params.get("cursor")]
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names.split()]
    return {"result": {"tools": tools, "nextCursor": cursor}}


pids = [os.getpid()]
if "stubborn" in FAULTS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen(["sleep", "60"]).pid)
with Path("careless.pids").open("a") as notes:
    print(*pids, file=notes)
if "slow" in FAULTS:
    time.sleep(1.5)
for request in map(json.loads, sys.stdin):
    if "id" in request and (outcome := answer(request["method"], request["params"])):
        if "noise" in FAULTS:
            print('ready\n\n[1]\n{"method": "GET", "id": 1}\nworking... ', end="")
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
if "stubborn" in FAULTS:
    time.sleep(60)
