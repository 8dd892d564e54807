# A starter for Claude Code, Codex CLI, Gemini CLI, Copilot CLI and Cursor.
# It guards against mistakes, not against an adversary.
version: 1

include:
  - pack: coding-agent
    # Make it your own. `*` stands for any text, and in a command `**` for any words.
    # `add` extends the pack's lists, and `set` replaces them.
    add:
      test_commands: []       # such as `bin/ci`. The common runners are known
      protected_branches: []  # besides main, master and release/*
      secret_files: []        # besides .env, keys and the like
      not_secret: []
      not_code: []            # files that may change after the tests have run, besides *.md and the like
    # Gates to leave out, such as test_before_finish.
    without: []

# Your own gates run after the pack's. They may use its names, as in
#   require: "!commands(args.command).exists(c, shell.runs(c, 'terraform destroy'))"
gates: []
