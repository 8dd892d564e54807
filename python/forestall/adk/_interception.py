"""A way around a tool's `run_async`, which ADK's plugins lack.

Its callbacks will not do. An agent's own may change the arguments after a plugin has seen them, or
answer in the tool's place, and another plugin may keep the end of the call from this one.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from google.adk.agents import Context
from google.adk.tools.base_tool import BaseTool

Run: TypeAlias = Callable[..., Awaitable[Any]]
Around: TypeAlias = Callable[[BaseTool, Run, dict[str, Any], Context], Awaitable[Any]]

# Each call has a context of its own. Others, such as those of an app with no gates, pass untouched.
_waiting: WeakKeyDictionary[Context, Around] = WeakKeyDictionary()


def intercept(tool: BaseTool, context: Context, around: Around) -> None:
    """Hands this one call to `around`, if ADK goes on to run the tool."""
    _waiting[context] = around
    current: Run = tool.run_async
    if isinstance(current, _Interceptor):
        if current.tool is tool:
            return
        del vars(tool)["run_async"]  # It was copied from another tool.
    vars(tool)["run_async"] = _Interceptor(tool, tool.run_async)


@dataclass(eq=False, repr=False)
class _Interceptor:
    tool: BaseTool
    run: Run

    async def __call__(self, *, args: dict[str, Any], tool_context: Context) -> Any:
        # Only a real context can be waiting, and a test of the tool may pass anything.
        if isinstance(tool_context, Context) and (around := _waiting.pop(tool_context, None)):
            return await around(self.tool, self.run, args, tool_context)
        return await self.run(args=args, tool_context=tool_context)
