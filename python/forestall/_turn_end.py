"""The finish gates at the end of a framework's run."""

from dataclasses import dataclass

from forestall._conversation import Messages, outer, times_sent_back
from forestall._decision import Decision
from forestall._gates import Gates
from forestall._mailbox import log
from forestall._values import to_json


def is_gated(gates: Gates) -> bool:
    """An agent that runs inside a tool does not end the user's turn."""
    return gates._has_finish_gates and outer.get() is None


@dataclass
class TurnEnd:
    """Each method gives the message that sends the agent back, or None to let it stop."""

    gates: Gates
    session: str | None
    messages: Messages
    output: object

    def decide(self) -> str | None:
        session = self.gates._current(self.session)
        with session._finishing(self._reply(), lambda: self.messages) as attempt:
            return self._send_back(attempt.decide())

    async def adecide(self) -> str | None:
        session = self.gates._current(self.session)
        with session._finishing(self._reply(), lambda: self.messages) as attempt:
            return self._send_back(await attempt.adecide())

    def _reply(self) -> str:
        return self.output if isinstance(self.output, str) else to_json(self.output)

    def _send_back(self, decision: Decision) -> str | None:
        if decision.allowed:
            return None
        # The store keeps the count. This ends the loop where there is no session, or no store.
        is_last = times_sent_back(self.messages) + 1 >= self.gates._max_rejections
        if decision.verdict == "reject" and not is_last:
            return decision.message
        log.error("the agent has stopped, though gate %s objects", decision.gate)
        return None
