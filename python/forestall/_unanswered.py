"""Errors that say only that no answer came, so that the work may have been done all the same.

Classes are known by package and name, because none of these packages is a dependency.
"""

from typing import Any

_TIMEOUTS = {
    "agents.ModelTimeoutError",
    "agents.ToolTimeoutError",
    "httpcore.ReadTimeout",
    "httpcore.WriteTimeout",
    "httpx.ReadTimeout",
    "httpx.WriteTimeout",
    "langgraph.NodeTimeoutError",
    "requests.ReadTimeout",
    "subprocess.TimeoutExpired",
}
_CANCELLATIONS = {
    "agents.MCPToolCancellationError",
    "asyncio.CancelledError",
    "concurrent.CancelledError",
}
_LOST_CONNECTIONS = {
    "aiohttp.ClientPayloadError",
    "aiohttp.ServerDisconnectedError",
    "anyio.BrokenResourceError",
    "anyio.EndOfStream",
    "asyncio.IncompleteReadError",
    "builtins.BrokenPipeError",
    "builtins.ConnectionAbortedError",
    "builtins.ConnectionResetError",
    "http.IncompleteRead",
    "httpcore.ReadError",
    "httpcore.RemoteProtocolError",
    "httpcore.WriteError",
    "httpx.ReadError",
    "httpx.RemoteProtocolError",
    "httpx.WriteError",
    "mcp.ConnectionClosedError",
    "requests.ChunkedEncodingError",
    "urllib3.ProtocolError",
}
_NEVER_SENT = {
    "aiohttp.ClientConnectorError",
    "aiohttp.ConnectionTimeoutError",
    "httpcore.ConnectError",
    "httpcore.ConnectTimeout",
    "httpcore.PoolTimeout",
    "httpx.ConnectError",
    "httpx.ConnectTimeout",
    "httpx.PoolTimeout",
    "requests.ConnectTimeout",
    "urllib.URLError",
    "urllib3.ConnectTimeoutError",
}
_MCP_CODES = (-32800, -32001, 408)
_MCP_MESSAGES = ("Request cancelled", "Connection closed")
_GATEWAY_TIMEOUT = 504


def class_names(value: object) -> set[str]:
    """Its class and the bases of that, as `package.Class`. `httpx2` counts as `httpx`."""
    return {
        f"{kind.__module__.partition('.')[0].removesuffix('2')}.{kind.__name__}"
        for kind in type(value).__mro__
    }


def is_unanswered(error: BaseException, earlier: BaseException | None) -> bool:
    """Looks through causes, contexts and groups.

    `earlier` was being handled as the call began. Python makes it the context of whatever the tool
    raises, though it says nothing about this call.
    """
    waiting: list[tuple[BaseException, BaseException | None]] = [(error, None)]
    seen = {id(error), id(earlier)}
    while waiting:
        error, wrapper = waiting.pop()
        if _says_no_answer(error) and not _is_explained(error, wrapper):
            return True
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for inner in (error.__cause__, error.__context__, *members):
            if inner is not None and id(inner) not in seen:
                seen.add(id(inner))
                waiting.append((inner, error))
    return False


def failed_to_connect(error: BaseException) -> bool:
    return any(map(_never_sent, (error, error.__cause__, error.__context__)))


def _says_no_answer(error: Any) -> bool:
    names = class_names(error)
    if names & (_TIMEOUTS | _CANCELLATIONS | _LOST_CONNECTIONS):
        return True
    if names & {"mcp.MCPError", "mcp.McpError"}:
        return error.error.code in _MCP_CODES or error.error.message in _MCP_MESSAGES
    if names & {"httpx.HTTPStatusError", "requests.HTTPError"}:
        return getattr(error.response, "status_code", None) == _GATEWAY_TIMEOUT
    if "urllib.HTTPError" in names:
        return bool(error.code == _GATEWAY_TIMEOUT)
    # Many packages have a class of this name that is not the built-in one.
    return "TimeoutError" in {name.rpartition(".")[2] for name in names}


def _is_explained(error: BaseException, wrapper: BaseException | None) -> bool:
    """Whether it is part of a failure to connect, or of a timeout that has been judged already.

    Only its neighbours count: further down the chain may be an earlier try that was sent.
    """
    if _never_sent(error) or _never_sent(error.__cause__):
        return True
    if isinstance(wrapper, TimeoutError):
        return "asyncio.CancelledError" in class_names(error)
    return _never_sent(wrapper) and type(error).__module__ in ("builtins", "anyio")


def _never_sent(error: BaseException | None) -> bool:
    names = class_names(error)
    # An `HTTPError` is a `URLError`, though it is the server's answer.
    return bool(names & _NEVER_SENT) and "urllib.HTTPError" not in names
