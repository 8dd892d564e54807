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
      # Put your project's test command here.
      runs: >
        history.filter(h, h.tool in shells && h.args.command.matches(
          r'(?m)(^|[;&|(])\s*(\w+=\S*\s+)*(uv run |python3? -m )?(pytest|cargo nextest|(cargo|go|make|npm|npm run|pnpm|yarn) test|(\./)?scripts/test)\b'))
      last: runs[size(runs) - 1]
    rules:
      # Codex may give a command's output without its exit code.
      - require: >
          size(runs) > 0 && last.ok
          && !(type(last.result) == string && last.result.matches(r'\bFAIL(ED)?\b|\b[1-9]\d* fail(ed|ing)\b'))
        message: The tests have not passed in this session. Run them as a command of their own, then push.
      - when: size(runs) > 0
        require: history.all(h, !(h.ok && h.tool in edits && h.at > last.at))
        message: Files have changed since the tests ran. Run them again, then push.
