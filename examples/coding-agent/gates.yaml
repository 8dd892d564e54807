# A starter for Claude Code, Codex CLI, Gemini CLI and Cursor.
# Matching shell text guards against mistakes, not against an adversary.
version: 1

lookups:
  local_file:                      # `forestall hook` answers it from the disk
    params: [path]
    snapshot: state.files[path]

definitions:
  path_in:
    params: [input]
    expr: >
      paths.resolve(input.?file_path.or(input.?notebook_path).or(input.?absolute_path).or(input.?path).value(), context.cwd)
  # The files that a Codex patch names in the lines that `header` matches.
  patched:
    params: [patch, header]
    expr: >
      patch.split('\n').filter(line, line.startsWith(header))
        .map(line, paths.resolve(line.substring(size(header)).trim(), context.cwd))

constants:
  reads: [Read, read_file]
  overwrites: [Write, write_file]
  edits: [Write, Edit, MultiEdit, NotebookEdit, Delete, apply_patch, write_file, replace]
  shells: [Bash, Shell, run_shell_command]

gates:
  - name: inside_project
    description: File tools change nothing outside the project.
    tools: [Write, Edit, MultiEdit, NotebookEdit, Delete, apply_patch, write_file, replace]
    let:
      files: >
        tool != 'apply_patch' ? [path_in(args)]
          : patched(args.command, '*** Add File:') + patched(args.command, '*** Update File:')
            + patched(args.command, '*** Delete File:') + patched(args.command, '*** Move to:')
      outside: files.filter(file, !paths.inside(file, context.project))
    rules:
      - require: size(outside) == 0
        message: ${outside[0]} is outside ${context.project}. Change only the project's files, or ask the user.

  - name: read_before_overwrite
    description: A file that exists is read before it is replaced. A new one needs no reading.
    tools: [Write, write_file, apply_patch]
    let:
      file: path_in(args)
      replaced: patched(args.command, '*** Add File:').filter(added, local_file(added) != null)
    rules:
      - when: tool in overwrites
        require: >
          local_file(file) == null
          || history.exists(h, h.ok && h.tool in reads + overwrites && path_in(h.args) == file)
        message: ${file} exists and you have not read it. Read it first, then write it.
      - when: tool == 'apply_patch'
        require: size(replaced) == 0
        message: ${replaced[0]} exists. Read it, then change it with `*** Update File:`.

  - name: test_before_push
    description: The tests have passed since the last edit.
    tools: [Bash, Shell, run_shell_command]
    when: args.command.matches(r'(?m)(^|[;&|(])\s*git(\s+-[cC]\s+\S+)*\s+push\b')
    let:
      # In order: a command's start, variables and launchers, a folder, and the test command.
      # Put your project's own in the last part and in the message.
      runs: >
        history.filter(h, h.tool in shells && h.args.command.matches(
          r'(?m)(^|[;&|(])\s*'
          + r'((\w+=\S*|(\S*/)?(env|time|nice|timeout|npx|(uv|poetry|pipenv) run|python[\d.]* -m)(\s+(-\S+|\d\S*|[A-Z]+))*)\s+)*'
          + r'([^\s;&|]*/)?'
          + r'(pytest|cargo nextest|(cargo( \+\S+)?|go|make|npm|npm run|pnpm|yarn) test|scripts/test)($|[\s;&|):])'))
      last: runs[size(runs) - 1]
      # Codex gives the output as text. The others give an object, such as `stdout` and `stderr`.
      output: >
        (type(last.result) == map ? last.result.map(key, last.result[key]) : [last.result])
          .filter(part, type(part) == string).join('\n')
    rules:
      - require: size(runs) > 0
        message: >-
          No tests have run in this session. Run `cargo test`, `pytest`, `go test`, `npm test`,
          `make test` or `scripts/test` as a command of its own, then push.
      # A pipe hides the exit code, and Codex leaves it out, so the output is read too.
      - when: size(runs) > 0
        require: >
          last.ok && !output.matches(
            r'(?m)\bFAIL(ED)?\b|\b[1-9]\d* (failed|failing|errors? in)\b|^error: (could not compile|test failed)|^make.*: \*\*\*')
        message: The tests have not passed. Fix them, run them again with no pipe, then push.
      - when: size(runs) > 0
        require: history.all(h, !(h.ok && h.tool in edits && h.at > last.at))
        message: Files have changed since the tests ran. Run them again, then push.
