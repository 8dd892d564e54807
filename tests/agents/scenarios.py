"""What must hold in each real agent. A scenario fails by raising `AssertionError`."""

import json
from collections.abc import Callable

from clis import write
from team import POLICY, Team


def policy(*gates: object, **more: object) -> dict[str, str]:
    return {POLICY: json.dumps({"version": 1, "gates": gates, **more})}


def gate(word: str, require: str, **more: str) -> object:
    """A gate on the shell commands that hold `word`."""
    when = f"args.?command.orValue('').contains('{word}')"
    return {"name": word, "tools": "*", "when": when, "rules": [{"require": require, **more}]}


def starter(team: Team) -> None:
    """An untested push is denied, a tested one lands, and untested edits send the agent back."""
    team.adopt()
    cli = team.cli
    model = team.run(
        cli.create(team.project / "src/one.py", "one = 1"),
        cli.shell("git add --all && git commit --message One"),
        cli.shell("git push origin HEAD:refs/heads/untested"),
        cli.shell("make test"),
        cli.shell("cd src && git push origin HEAD:refs/heads/tested"),
        cli.create(team.project / "src/two.py", "two = 2"),
        "All done.",
        cli.shell(f"cd {team.project} && make test"),
        "Tested too.",
    )
    assert team.branches() == {"tested"}, f"pushed: {team.branches()}"
    stops = [one["verdict"] for one in team.decisions() if one["tool"] == "(finish)"]
    assert stops == ["reject", "allow"], f"the finish gate said {stops}"
    assert model.was_told("[Forestall]"), "the model was not told why it was sent back"
    assert team.doctor_passes(), "doctor finds a problem"


def results(team: Team) -> None:
    """Silent failures, commands in the background, added folders and the reply are all seen."""
    seen = "${history.map(h, h.pending ? 'pending' : h.ok ? 'ok' : 'failed').join('-')}"
    roots = "${context.roots.join('+')}"
    finish = {"require": "reply != 'First.'", "message": "Not that."}
    team.adopt(
        policy(
            gate("report", "false", message=f"Seen {seen} in {roots}, no more"),
            gate("doubt", "false", otherwise="confirm", message="Really?"),
            {"name": "reply", "event": "finish", "rules": [finish]},
        )
    )
    cli, added = team.cli, team.folder / "added"
    added.mkdir()
    calls = [cli.shell("true"), cli.shell("exit 3"), cli.background("sleep 8")]
    calls += [cli.shell("echo report"), cli.shell("touch doubt")]
    model = team.run(*calls, "First.", "Second.", flags=(cli.add_folder, str(added)))
    expected = f"Seen ok-failed-pending in {team.project}+{added}, no more"
    said = [one["message"] for one in team.decisions()]
    assert model.was_told(expected), f"not `{expected}` in {said}"
    assert not (team.project / "doubt").exists(), "a call ran that nobody confirmed"
    assert model.was_told("Not that."), "the finish gate did not see the reply"


def status(team: Team) -> None:
    """A subagent with a status that routes nowhere is sent back."""
    registry = json.dumps({"agents": {"analyst": {"publishes": ["ANALYSED"]}}})
    team.adopt(policy(status={"registry": "r.json"}) | {"agent-gates/r.json": registry})
    cli = team.cli
    answers = (cli.answer("**Status:** SUCCESS"), cli.answer('{"status": "ANALYSED"}'))
    team.run(*cli.delegate("analyst", "@@subagent"), subagent=answers)
    verdicts = [one["verdict"] for one in team.decisions()]
    assert verdicts == ["reject", "allow"], f"the status gate said {verdicts}"


def missing_program(team: Team) -> None:
    """A teammate who has not installed Forestall is blocked, and `doctor` says why."""
    team.adopt(policy())
    team.link.unlink()
    model = team.run(team.cli.shell("touch ran"))
    assert not model.scripts["main"], "the model was never asked"
    assert not (team.project / "ran").exists(), "the call ran"
    assert not team.doctor_passes(), "doctor finds no problem"


def missing_program_allowed(team: Team) -> None:
    team.adopt(policy(on_error="allow"))
    team.link.unlink()
    team.run(team.cli.shell("touch ran"))
    assert (team.project / "ran").exists(), "the call was blocked"


def agrees_with_doctor(team: Team, start: str = ".", *, trusted: bool = True) -> None:
    team.run(team.cli.shell("echo probe"), start=start, trusted=trusted)
    ran = bool(team.decisions())
    assert team.doctor_passes(start) == ran, f"the hook ran: {ran}, but doctor disagrees"


def untrusted(team: Team) -> None:
    team.adopt(policy(gate("probe", "true")))
    agrees_with_doctor(team, trusted=False)


def subfolder(team: Team) -> None:
    team.adopt(policy(gate("probe", "true")))
    agrees_with_doctor(team, "src")


def turned_off(team: Team) -> None:
    team.adopt(policy(gate("probe", "true")))
    name, settings = team.cli.off_switch
    file = team.project / name
    if isinstance(settings, dict) and file.exists():
        settings = json.loads(file.read_text()) | settings
    write(file, settings)
    agrees_with_doctor(team)
    assert not team.decisions(), "the hook ran"


def claudes_entry(team: Team) -> None:
    team.adopt(policy(gate("probe", "true")), agents=("claude",))
    agrees_with_doctor(team)
    assert all(one["context"]["agent"] == team.cli.name for one in team.decisions())


def beside_claude(team: Team) -> None:
    """With Claude Code's entry in the project too, a call is decided once."""
    team.adopt(policy(gate("probe", "true")), agents=(team.cli.name, "claude"))
    team.run(team.cli.shell("echo probe"))
    assert len(team.decisions()) == 1, f"decided: {team.decisions()}"


SCENARIOS: list[Callable[[Team], None]] = [
    starter,
    results,
    status,
    missing_program,
    missing_program_allowed,
    untrusted,
    subfolder,
    turned_off,
    claudes_entry,
    beside_claude,
]
