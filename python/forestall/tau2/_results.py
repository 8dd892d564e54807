"""One arm's results file, in τ²-bench's format, which is also what a run resumes from."""

import json
import os
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class Results:
    def __init__(self, path: Path, settings: Json, info: Json) -> None:
        """Takes up the trials in `path`, provided that they were run with the same `settings`."""
        self.path = path
        self._head = {"forestall": settings, "info": info}
        self._tasks: dict[str, Json] = {}
        self._trials: dict[tuple[str, int], Json] = {}
        if path.exists():
            self._resume(settings)

    def has(self, task: str, trial: int) -> bool:
        return (task, trial) in self._trials

    def add(self, task: Json, simulation: Json) -> None:
        self._tasks[task["id"]] = task
        self._trials[task["id"], simulation["trial"]] = simulation
        self._save()

    def _resume(self, settings: Json) -> None:
        try:
            saved = json.loads(self.path.read_bytes())
            earlier = dict(saved["forestall"])
            self._tasks = {task["id"]: task for task in saved["tasks"]}
            self._trials = {(one["task_id"], one["trial"]): one for one in saved["simulations"]}
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"`{self.path}` is not a results file of this harness; give another `--out`"
            ) from error
        if changed := [f"`{key}`" for key in settings if earlier.get(key) != settings[key]]:
            raise ValueError(
                f"`{self.path}` was run with another {', '.join(changed)}; give another `--out`"
            )

    def _save(self) -> None:
        body = {"tasks": [*self._tasks.values()], "simulations": [*self._trials.values()]}
        draft = self.path.with_suffix(f".{os.getpid()}.tmp")
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(json.dumps(self._head | body))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
