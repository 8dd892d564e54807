"""The session of a Strands agent's calls."""

from uuid import uuid4
from weakref import WeakKeyDictionary

from strands import LocalAgent

_lengthened: WeakKeyDictionary[LocalAgent, str] = WeakKeyDictionary()


def session_id(agent: LocalAgent) -> str:
    """With no session manager, Strands draws only 32 bits, which two conversations could share."""
    # No public name says whether there is one.
    if getattr(agent, "_session_manager", True) is not None:
        return agent.session_id
    return _lengthened.setdefault(agent, f"{agent.session_id}-{uuid4().hex}")
