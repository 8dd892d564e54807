"""Everything that touches τ²-bench: its tasks, and one trial of one arm."""

import json
import random
import sys
from argparse import Namespace
from typing import Any

from loguru import logger
from tau2.data_model.message import ToolCall, ToolMessage
from tau2.data_model.simulation import SimulationRun, TextRunConfig
from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation
from tau2.runner.build import build_text_orchestrator
from tau2.runner.helpers import get_info, get_tasks

from forestall import Gates
from forestall._native import Arm, Engine
from forestall.tau2._results import Json
from forestall.tau2._transcript import fired, for_saving, without_rejections


class Rejection(ToolMessage):  # type: ignore[misc]
    """The result of a blocked call. It is no error, so it leaves the run's error budget alone."""

    gate: str


class GatedEnvironment:
    """Stands between the orchestrator and its environment, whose own set-up stays ungated."""

    def __init__(self, environment: Any, engine: Engine, now: str) -> None:
        self._environment = environment
        # A task's set-up replaces the database, so it is looked up for each decision.
        self._session = Gates(engine, {}, lambda: environment.tools.db, now).session()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._environment, name)

    def get_response(self, call: ToolCall) -> ToolMessage:
        if call.requestor != "assistant":
            return self._environment.get_response(call)
        decision = self._session.decide(call.name, call.arguments)
        if not decision.allowed:
            return Rejection(id=call.id, role="tool", content=str(decision), gate=decision.gate)
        response = self._environment.get_response(call)
        self._session.record(decision, _value(response.content), ok=not response.error)
        return response


class Benchmark:
    def __init__(self, options: Namespace) -> None:
        # By default τ²-bench logs every message of every conversation.
        logger.remove()
        logger.add(sys.stderr, level="ERROR", diagnose=False)
        self._now = options.now
        self._config = TextRunConfig(
            domain=options.domain,
            agent=options.agent,
            user=options.user,
            llm_agent=options.agent_llm,
            llm_user=options.user_llm,
            llm_args_agent=options.agent_llm_args,
            llm_args_user=options.user_llm_args,
            num_trials=options.trials,
            max_steps=options.max_steps,
            seed=options.seed,
        )
        self.tasks = get_tasks(options.domain, self._config.task_split_name, options.tasks)
        # Drawn as `tau2 run` draws them, so that its trials pair up with ours.
        generator = random.Random(options.seed)
        self._seeds = [generator.randint(0, 1_000_000) for _ in range(options.trials)]

    def info(self) -> Json:
        """τ²-bench's description of the run, less the models' arguments, which may hold keys."""
        secret = {"agent_info": {"llm_args"}, "user_info": {"llm_args"}}
        return dict(get_info(self._config).model_dump(mode="json", exclude=secret))

    def run(self, arm: Arm, task: Any, trial: int) -> Json:
        config = self._config.model_copy(deep=True)
        orchestrator = build_text_orchestrator(config, task, seed=self._seeds[trial])
        if arm.prompt:
            orchestrator.agent.domain_policy += arm.prompt
        if engine := arm.engine():
            orchestrator.environment = GatedEnvironment(orchestrator.environment, engine, self._now)
        simulation = orchestrator.run()

        # One by one, since the simulation would write a rejection as a plain result.
        messages = [message.model_dump(mode="json") for message in simulation.messages]
        fields: Json = simulation.model_dump(mode="json", exclude={"messages"})
        graded = SimulationRun.model_validate(fields | {"messages": without_rejections(messages)})
        reward = evaluate_simulation(
            graded, task, EvaluationType.ALL, orchestrator.solo_mode, config.domain
        )
        fields |= {
            "trial": trial,
            "policy": orchestrator.environment.get_policy() + arm.prompt,
            "reward_info": reward.model_dump(mode="json"),
            "messages": for_saving(messages),
        }
        return fields | ({"fired": fired(messages)} if engine else {})


def _value(content: str) -> object:
    """τ²-bench gives a tool's text as it is, and any other result as JSON."""
    try:
        return json.loads(content)
    except ValueError:
        return content
