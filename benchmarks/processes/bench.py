"""What every benchmark is given."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RULES = Path(__file__).parent.parent / "rules"
EXAMPLES = Path(__file__).parents[2] / "examples"
AIRLINE = EXAMPLES / "airline"
NOW = "2024-05-15T15:00:00"


@dataclass(frozen=True)
class Bench:
    forestall: Path
    database: Path
    scratch: Path

    def state(self) -> Any:
        return json.loads(self.database.read_bytes())

    def live(self, command: str, policy: Path) -> list[str]:
        """A command that stores its decisions."""
        store = str(self.scratch / "decisions.db")
        return [str(self.forestall), command, str(policy), "--now", NOW, "--store", store]
