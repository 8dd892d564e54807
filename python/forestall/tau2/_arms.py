"""The arms of an experiment: what each name means, and the gates or the prompt that it gives."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from forestall import Gates, load

_NAME = re.compile(r"(paper|full)(?:-(bare|prompt))?(?:-without-(.+))?")


@dataclass(frozen=True)
class Arm:
    name: str
    gates: tuple[str, ...] = ()
    policy: str = ""
    """The text of the policy that decides the agent's calls. Empty if nothing does."""
    prompt: str = ""
    """What is added to the agent's instructions."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.gates, self.policy, self.prompt)).encode()).hexdigest()

    def load(self, state: object, now: str) -> Gates:
        # Through a file, so that the policy's `tools` are read as they are for the original.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "gates.yaml")
            path.write_text(self.policy, encoding="utf-8")
            return load(path, only=self.gates, state=state, now=now, store=":memory:")


def read_arms(names: Iterable[str], policy: Path, paper_gates: Sequence[str]) -> list[Arm]:
    """The arms of these names, each once. `ARM-without-each` is an arm for each of its gates."""
    arms = {arm.name: arm for name in names for arm in _expand(name, policy, paper_gates)}
    return list(arms.values())


def _expand(name: str, policy: Path, paper_gates: Sequence[str]) -> Iterator[Arm]:
    if name == "vanilla":
        yield Arm(name)
        return
    if not (parts := _NAME.fullmatch(name)):
        raise ValueError(
            f"there is no arm `{name}`; give `vanilla`, or `paper` or `full` followed by any of "
            "`-bare` or `-prompt`, and `-without-GATE`"
        )
    suite, variant, removed = parts.groups()
    enforced = paper_gates if suite == "paper" else ()
    descriptions = load(policy, only=enforced, store=":memory:")._descriptions()
    if removed not in (None, "each", *descriptions):
        known = ", ".join(descriptions)
        raise ValueError(f"the arm `{suite}` has no gate `{removed}`; it has: {known}")
    for left_out in descriptions if removed == "each" else [removed]:
        label = name.removesuffix("each") + left_out if removed == "each" else name
        kept = {gate: text for gate, text in descriptions.items() if gate != left_out}
        if not kept:
            raise ValueError(f"the arm `{label}` has no gates; run `vanilla` in its place")
        if variant == "prompt":
            yield Arm(label, prompt=_prompt(kept))
        else:
            yield Arm(label, tuple(kept), _edited(policy, enforced, bare=variant == "bare"))


def _prompt(descriptions: dict[str, str | None]) -> str:
    rules = ""
    for gate, description in descriptions.items():
        if not description:
            raise ValueError(f"the gate `{gate}` has no description to add to the prompt")
        rules += f"- {description.strip()}\n"
    return f"\n\n## Rules for every tool call\n\n{rules}"


def _edited(policy: Path, enforced: Sequence[str], *, bare: bool) -> str:
    """Edits nodes and not values, because PyYAML would turn `off` and `yes` into booleans."""
    root = yaml.compose(policy.read_bytes())
    if bare:
        _set(root, "messages", "bare")
    if (tools := _get(root, "tools")) and isinstance(tools, str):
        _set(root, "tools", str((policy.parent / tools).resolve()))
    for gate in _get(root, "gates") or ():
        if _get(gate, "name") in enforced:
            _set(gate, "mode", "enforce")
            # The paper's gates let a call through on any error.
            _set(gate, "on_error", "allow")
    return str(yaml.serialize(root, allow_unicode=True))


def _get(mapping: Any, key: str) -> Any:
    return next((value.value for name, value in mapping.value if name.value == key), None)


def _set(mapping: Any, key: str, value: str) -> None:
    entry = tuple(yaml.ScalarNode("tag:yaml.org,2002:str", text) for text in (key, value))
    mapping.value = [*(one for one in mapping.value if one[0].value != key), entry]
