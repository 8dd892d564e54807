# Gates for Claude Code, Codex CLI, Gemini CLI, Copilot CLI and Cursor.
# They guard against mistakes, not against an adversary.
version: 1
include:
  - coding-agent/files.yaml
  - coding-agent/secrets.yaml
  - coding-agent/git.yaml
  - coding-agent/tests.yaml
