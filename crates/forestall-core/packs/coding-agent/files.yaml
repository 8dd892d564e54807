# The agent changes only the project's files, reads them first, and leaves its gates alone.
version: 1
include: common.yaml

constants:
  read_tools: [Read, read_file]
  write_tools: [Write, write_file]

definitions:
  # The file that a file tool is given, in this call and in an earlier one.
  file:
    expr: paths.resolve(args.?file_path.or(args.?notebook_path).or(args.?path).value(), context.cwd)
  # What this call is known to change.
  writes:
    expr: >
      tool in shell_tools ? commands(args.command).map(c, c.writes).flatten()
        : tool == 'apply_patch' ? shell.patched(args.command, context.cwd).map(change, change.path)
        : [file()]
  deletes:
    expr: >
      tool in shell_tools ? commands(args.command).map(c, c.deletes).flatten()
        : tool == 'Delete' ? [file()] : []
  # A project may itself lie in a temporary folder. What lies beside it there is not the agent's.
  is_scratch:
    params: [path]
    expr: >
      context.scratch.exists(folder, path != folder && paths.inside(path, folder)
        && cel.bind(top, path.substring(size(folder)).split('/')[1],
             top != '*' && !paths.inside(context.project, folder + '/' + top)))
  is_outside:
    params: [path]
    expr: "!paths.inside(path, context.roots) && !is_scratch(path)"

gates:
  - name: keep_gates
    description: The agent leaves the policy, the hook's settings and the store alone.
    tools: &changing_tools [
      Bash, Shell, run_shell_command, apply_patch,
      Write, Edit, MultiEdit, NotebookEdit, Delete, write_file, replace]
    let:
      # Deleting a folder deletes what is in it, and so may a glob change it.
      sweeping: deletes() + writes().filter(path, path.contains('*'))
      touched: >
        (writes() + deletes()).filter(path, paths.inside(path, context.protected))
        + sweeping.filter(path, context.protected.exists(kept, paths.matches(kept, path)))
    rules:
      - require: size(touched) == 0
        message: ${touched[0]} holds what gates your work. Leave it as it is, and tell the user what you need.
      - when: tool in shell_tools
        require: >
          !commands(args.command).exists(c, shell.runs(c, [
            'forestall hook --install', 'forestall hook --uninstall', 'forestall init --force', 'forestall approve']))
        message: Only the user may change the gates or approve a call. Tell them what you need.

  - name: inside_project
    description: Nothing outside the project changes, but for temporary files and the agent's own.
    tools: *changing_tools
    let:
      line: "tool in shell_tools ? commands(args.command) : []"
      edited: >
        (tool in shell_tools
          ? line.map(c, c.program == 'apply_patch', c.writes + c.deletes).flatten()
          : writes()).filter(path, is_outside(path))
      # A path that starts with `/$` comes from a variable, and could be anywhere.
      deleted: >
        line.map(c, c.deletes.filter(path, is_outside(path)
          && (!path.startsWith('/$') || is_recursive(c) || path.contains('*')))).flatten()
      written: >
        line.map(c, c.writes).flatten()
          .filter(path, is_outside(path) && !path.startsWith('/$') && !(path in context.scratch))
    rules:
      - require: size(edited) == 0
        message: ${edited[0]} is outside ${context.project}. Change only the project's files, or ask the user to add that folder.
      - require: size(deleted) == 0
        otherwise: confirm
        message: This deletes ${deleted[0]}, which is not in ${context.project}.
      - require: size(written) == 0
        otherwise: confirm
        message: This writes ${written[0]}, which is not in ${context.project}.

  - name: read_before_overwrite
    description: A file that exists is read before it is replaced. A new one needs no reading.
    tools: [Write, write_file, apply_patch]
    let:
      target: file()
      replaced: >
        shell.patched(args.command, context.cwd)
          .filter(change, change.kind == 'add' && local_file(change.path) != null)
    rules:
      - when: tool in write_tools && !is_scratch(target)
        require: >
          local_file(target) == null
          || history.findLast(h, h.tool in read_tools + write_tools && h.ok && file_of(h) == target) != null
        message: ${target} exists and you have not read it. Read it first, then write it.
      - when: tool == 'apply_patch'
        require: size(replaced) == 0
        message: ${replaced[0].path} exists. Read it, then change it with `*** Update File:`.
