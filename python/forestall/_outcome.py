"""How a call can end, and which ending an exception means."""

import sys
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from forestall._unanswered import class_names, failed_to_connect, is_unanswered


@dataclass(frozen=True)
class Result:
    value: object
    ok: bool | None = None
    """None leaves it to `error_pattern`."""


class NoResult(Enum):
    NOT_RUN = auto()
    """The call leaves the history, and gives back its locks and its approval."""
    MAY_HAVE_RUN = auto()
    """The call stays pending, and its locks run out."""


Outcome: TypeAlias = Result | NoResult

# Frameworks steer a run with exceptions. They are listed here and not in the adapters, because
# they also pass through a function under plain `guard`.
_PAUSES = {
    "langgraph.GraphDrained",
    "langgraph.GraphInterrupt",
    "pydantic_ai.ApprovalRequired",
    "strands.InterruptException",
}


def of_error(error: BaseException, earlier: BaseException | None) -> Outcome:
    """`earlier` is the exception that was being handled as the call began."""
    names = class_names(error)
    if names & _PAUSES or _is_invalid_resume(error):
        # The tool starts again when the run resumes, and is decided again then.
        return NoResult.NOT_RUN
    if "langgraph.ParentCommand" in names:
        return Result(None)
    is_deferred = "pydantic_ai.CallDeferred" in names
    if is_deferred or not isinstance(error, Exception) or is_unanswered(error, earlier):
        return NoResult.MAY_HAVE_RUN
    # The engine reads a bare "timed out" as an unknown outcome.
    prefix = "Could not connect: " if failed_to_connect(error) else ""
    return Result(prefix + str(error), ok=False)


def _is_invalid_resume(error: BaseException) -> bool:
    """LangGraph refused the answer to an `interrupt()`, so the run is still paused."""
    check = getattr(sys.modules.get("langgraph.errors"), "is_invalid_resume", None)
    return bool(check and check(error))
