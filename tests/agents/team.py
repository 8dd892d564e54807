"""A project whose hook one person has committed, in a teammate's clone with a home of its own."""

import json
import subprocess
from pathlib import Path

from clis import Cli, write
from scripted_model import Json, Model, Turn, serving

POLICY = "agent-gates/gates.yaml"
TIMEOUT_SECONDS = 120


class Team:
    def __init__(self, folder: Path, program: Path, cli: type[Cli], path: str) -> None:
        self.folder = folder
        self.project = folder / "clone"
        self.cli = cli(folder / "home", self.project)
        self.program = program
        self.link = folder / "bin/forestall"
        self.output = ""
        for name in ["bin", "tmp", "first"]:
            (folder / name).mkdir()
        self.link.symlink_to(program)
        write(self.cli.home / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
        self.environment = {
            "HOME": str(self.cli.home),
            "PATH": f"{self.link.parent}:{path}",
            "TMPDIR": str(folder / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }

    def adopt(self, files: dict[str, str] | None = None, agents: tuple[str, ...] = ()) -> None:
        """Commits the hook with the starter, or with `files` over it, and clones the project."""
        first = self.folder / "first"
        write(first / "Makefile", "test:\n\t@echo '1 passed'\n")
        write(first / "src/main.py", "print('hello')\n")
        self.call(first, "forestall", "init", "--example", "coding-agent", "--dir", "agent-gates")
        for name, text in (files or {}).items():
            write(first / name, text)
        for agent in agents or [self.cli.name]:
            self.call(first, "forestall", "hook", POLICY, "--install", agent)
        self.call(first, "git", "init", "--initial-branch", "main")
        self.call(first, "git", "add", "--all")
        self.call(first, "git", "commit", "--message", "Gate the agents")
        self.call(self.folder, "git", "clone", "--bare", "first", "remote.git")
        self.call(self.folder, "git", "clone", "remote.git", "clone")
        self.call(self.project, "git", "switch", "--create", "work")
        first.rename(self.folder / "moved")

    def call(self, folder: Path, *command: str) -> str:
        done = self.attempt(folder, *command)
        assert done.returncode == 0, f"{command} failed: {done.stdout}{done.stderr}"
        return done.stdout

    def attempt(self, folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def run(
        self,
        *turns: Turn,
        subagent: tuple[Turn, ...] = (),
        flags: tuple[str, ...] = (),
        start: str = ".",
        trusted: bool = True,
    ) -> Model:
        """Has the agent follow a script, and gives the model with all that it was told."""
        model = Model({"main": list(turns), "subagent": list(subagent)})
        with serving(model) as url:
            self.environment |= self.cli.configure(url, trusted=trusted)
            if trusted:
                self.cli.trust_hooks(self.environment)
            done = self.attempt(self.project / start, *self.cli.command("Do the work."), *flags)
        self.output = done.stdout + done.stderr
        return model

    def branches(self) -> set[str]:
        """Those that have been pushed."""
        listed = self.call(self.folder / "remote.git", "git", "branch", "--format=%(refname:short)")
        return set(listed.split()) - {"main"}

    def decisions(self) -> list[Json]:
        log = self.attempt(self.project, str(self.program), "log", "--json")
        return [json.loads(line) for line in log.stdout.splitlines()]

    def doctor_passes(self, start: str = ".") -> bool:
        command = [str(self.program), "doctor", "--agent", self.cli.name]
        return self.attempt(self.project / start, *command).returncode == 0
