"""How each agent is pointed at a scripted model, with telemetry and updates off."""

import json
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from scripted_model import Call, Json, Turn

CLIENT = {"name": "forestall-tests", "version": "1"}


def write(file: Path, content: str | Json) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


def definition(kind: str) -> str:
    return f"---\nname: {kind}\ndescription: A subagent\n---\nDo as you are told.\n"


@dataclass
class Cli(ABC):
    name: ClassVar[str]
    # A file in the project, and the settings in it that turn hooks off.
    off_switch: ClassVar[tuple[str, str | Json]]
    add_folder: ClassVar[str] = "--add-dir"
    home: Path
    project: Path

    @abstractmethod
    def configure(self, url: str, *, trusted: bool) -> dict[str, str]:
        """Writes the settings in the home folder, and gives the variables to set."""

    def trust_hooks(self, environment: dict[str, str]) -> None:  # noqa: B027
        """Does what a user would, for an agent that asks about each hook."""

    @abstractmethod
    def command(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def create(self, file: Path, line: str) -> Call: ...

    @abstractmethod
    def background(self, command: str) -> Call: ...

    @abstractmethod
    def delegate(self, kind: str, prompt: str) -> list[Call]:
        """Defines a kind of subagent, and gives the calls that run one to its end."""

    def answer(self, text: str) -> Turn:
        """How a subagent ends its work."""
        return text


class Claude(Cli):
    name = "claude"
    off_switch = (".claude/settings.local.json", {"disableAllHooks": True})

    def configure(self, url: str, *, trusted: bool) -> dict[str, str]:
        projects = {str(self.project): {"hasTrustDialogAccepted": trusted}}
        write(self.home / ".claude.json", {"hasCompletedOnboarding": True, "projects": projects})
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, prompt: str) -> list[str]:
        permissions = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Agent"]
        return ["claude", "-p", prompt, *permissions]

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def create(self, file: Path, line: str) -> Call:
        return Call("Write", {"file_path": str(file), "content": f"{line}\n"})

    def background(self, command: str) -> Call:
        return Call("Bash", {"command": command, "run_in_background": True})

    def delegate(self, kind: str, prompt: str) -> list[Call]:
        write(self.home / f".claude/agents/{kind}.md", definition(kind))
        task = {"subagent_type": kind, "prompt": prompt, "description": "A task"}
        return [Call("Agent", {**task, "run_in_background": False})]


class Codex(Cli):
    name = "codex"
    off_switch = (".codex/config.toml", "features.hooks = false")

    def configure(self, url: str, *, trusted: bool) -> dict[str, str]:
        config = f"""
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"

[projects."{self.project}"]
trust_level = "{"trusted" if trusted else "untrusted"}"
"""
        write(self.home / ".codex/config.toml", config)
        return {}

    def trust_hooks(self, environment: dict[str, str]) -> None:
        """Takes the hashes from Codex itself, so that `doctor` is checked against them."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": CLIENT}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        with subprocess.Popen(
            ["codex", "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.project,
            env=environment,
            text=True,
        ) as server:
            assert server.stdin is not None
            assert server.stdout is not None
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            answer = next(it for it in map(json.loads, server.stdout) if it.get("id") == 2)
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                config.write(f'[hooks.state."{hook["key"]}"]\n')
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def command(self, prompt: str) -> list[str]:
        # Its own sandbox keeps `.git` read-only, so nothing could be committed.
        return ["codex", "exec", "--sandbox", "danger-full-access", prompt]

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command})

    def create(self, file: Path, line: str) -> Call:
        patch = f"*** Begin Patch\n*** Add File: {file}\n+{line}\n*** End Patch"
        return self.shell(f"apply_patch <<'EOF'\n{patch}\nEOF")

    def background(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command, "yield_time_ms": 250})

    def delegate(self, kind: str, prompt: str) -> list[Call]:
        role = f'name = "{kind}"\ndescription = "A subagent"\ndeveloper_instructions = "Work."'
        write(self.home / f".codex/agents/{kind}.toml", role)
        task = {"task_name": "task", "message": prompt, "fork_turns": "none", "agent_type": kind}
        wait = Call("wait_agent", {"timeout_ms": 30_000}, "collaboration")
        return [Call("spawn_agent", task, "collaboration"), wait]


class Gemini(Cli):
    name = "gemini"
    off_switch = (".gemini/settings.json", {"hooksConfig": {"enabled": False}})
    add_folder = "--include-directories"

    def configure(self, url: str, *, trusted: bool) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(self.home / ".gemini/settings.json", settings)
        trust = {str(self.project): "TRUST_FOLDER" if trusted else "DO_NOT_TRUST"}
        write(self.home / ".gemini/trustedFolders.json", trust)
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}

    def command(self, prompt: str) -> list[str]:
        return ["gemini", "-m", "gemini-2.5-pro", "--yolo", "-p", prompt]

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def create(self, file: Path, line: str) -> Call:
        return Call("write_file", {"file_path": str(file), "content": f"{line}\n"})

    def background(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command, "is_background": True})

    def delegate(self, kind: str, prompt: str) -> list[Call]:
        write(self.home / f".gemini/agents/{kind}.md", definition(kind))
        return [Call("invoke_agent", {"agent_name": kind, "prompt": prompt})]

    def answer(self, text: str) -> Turn:
        return Call("complete_task", {"result": text})


class Copilot(Cli):
    name = "copilot"
    off_switch = (".github/copilot/settings.json", {"disableAllHooks": True})

    def configure(self, url: str, *, trusted: bool) -> dict[str, str]:
        folders = [str(self.project)] if trusted else []
        write(self.home / ".copilot/config.json", {"trustedFolders": folders})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
        }

    def command(self, prompt: str) -> list[str]:
        return ["copilot", "--allow-all-tools", "-p", prompt]

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "A step"})

    def create(self, file: Path, line: str) -> Call:
        return Call("create", {"path": str(file), "file_text": f"{line}\n"})

    def background(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "A step", "mode": "async"})

    def delegate(self, kind: str, prompt: str) -> list[Call]:
        write(self.home / f".copilot/agents/{kind}.agent.md", definition(kind))
        task = {"agent_type": kind, "prompt": prompt, "name": "task", "description": "A task"}
        return [Call("task", {**task, "mode": "sync"})]


CLIS: list[type[Cli]] = [Claude, Codex, Gemini, Copilot]
