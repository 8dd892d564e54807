"""Deterministic gates for LLM agents.

`load` reads a policy and gives its `Gates`. A `StatusGate` checks the statuses that route a
pipeline. Names that start with an underscore, modules too, are not public.
"""

from forestall._decision import Decision, GateError, Objection, Rejected, Verdict
from forestall._dialogue import Question
from forestall._gates import Gates, load
from forestall._native import PolicyError
from forestall._session import Session
from forestall._status import Route, StatusDecision, StatusGate

__all__ = [
    "Decision",
    "GateError",
    "Gates",
    "Objection",
    "PolicyError",
    "Question",
    "Rejected",
    "Route",
    "Session",
    "StatusDecision",
    "StatusGate",
    "Verdict",
    "load",
]
