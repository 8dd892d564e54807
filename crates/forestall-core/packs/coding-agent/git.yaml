# No uncommitted work is lost, and no protected branch is rewritten.
version: 1
include: common.yaml

constants:
  protected_branches: [main, master, release/*]

# `forestall hook` answers these. The snapshots are for test cases and replays.
lookups:
  git_branch:
    params: [folder]
    changed_by: []
    snapshot: state.branch
  git_push_target:
    params: [folder, branch]
    changed_by: []
    snapshot: state.push_targets[?branch].orValue(branch)
  git_uncommitted:
    params: [folder, named]
    changed_by: []
    snapshot: state.uncommitted[named.join(' ')]

definitions:
  is_protected:
    params: [branch]
    expr: branch == '*' || paths.matches('/' + branch, protected_branches.map(name, '/' + name))
  is_forced:
    params: [push, spec]
    expr: >
      spec.startsWith('+') || spec.startsWith(':')
      || has_option(push, ['-f', '--force', '--force-with-lease', '--mirror', '--prune', '-d', '--delete'])
  # The paths that a command of Git names. With a variable among them, they could be any.
  paths_of:
    params: [command]
    expr: >
      command.operands.exists(it, it.contains('{}') || it.contains('$') && !switches(command)) ? []
        : command.operands.slice(1, size(command.operands))
  # The files whose uncommitted changes a command would lose.
  lost_by:
    params: [c]
    expr: >
      shell.runs(c, ['git reset --hard', 'git checkout -f', 'git checkout --force',
                     'git switch -f', 'git switch --force', 'git switch --discard-changes'])
        ? git_uncommitted(c.folder, []).?changed.orValue([])
      : size(c.operands) > 1 && !has_option(c, ['--ours', '--theirs', '--cached']) && (
          shell.runs(c, 'git checkout') && !has_option(c, ['-b', '-B', '--orphan'])
          || shell.runs(c, 'git restore') && (!has_option(c, ['-S', '--staged']) || has_option(c, ['-W', '--worktree']))
          || shell.runs(c, ['git rm -f', 'git rm --force']))
        ? git_uncommitted(c.folder, paths_of(c)).?changed.orValue([])
      : shell.runs(c, 'git clean') && !has_option(c, ['-n', '--dry-run', '-h', '--help'])
        ? (has_option(c, ['-x', '-X']) && size(paths_of(c)) == 0 ? ['the files that Git ignores']
           : git_uncommitted(c.folder, paths_of(c)).?untracked.orValue([]))
      : shell.runs(c, ['git stash drop', 'git stash clear']) ? ['the stash']
      : shell.runs(c, ['git worktree remove -f', 'git worktree remove --force']) ? ['the worktree']
      : c.deletes.exists(path, paths.matches(context.project + '/.git', path)) ? ['the repository']
      : c.program == 'rm' && is_recursive(c)
        ? cel.bind(own, c.deletes.filter(path, paths.inside(path, context.project)),
            size(own) == 0 ? [] : git_uncommitted(context.project, own).?changed.orValue([]))
      : []

gates:
  - name: keep_work
    description: The user agrees before uncommitted work is discarded.
    tools: &shell_tools [Bash, Shell, run_shell_command]
    let:
      line: commands(args.command)
      # After a stash or a commit that the line makes, there is nothing to lose.
      lost: >
        line.map(c,
          !c.needs.exists(n, shell.runs(line[n], ['git commit', 'git stash push'])
            || line[n].operands == ['stash']),
          lost_by(c)).flatten()
    rules:
      - require: size(lost) == 0
        otherwise: confirm
        message: This discards uncommitted work in ${lost[0]}. To keep it, commit or stash it first.

  - name: safe_push
    description: No protected branch is rewritten. The user agrees to a push to one, and to any other force.
    tools: *shell_tools
    when: line.exists(c, is_push(c))
    let:
      line: commands(args.command)
      # Each push: the command, its refspecs, and any command that switches the branch before it.
      pushes: >
        line.transformList(n, c, is_push(c), {
          'command': c,
          'specs': has_option(c, ['--all', '--branches', '--mirror']) ? protected_branches
            : size(c.operands) > 2 ? c.operands.slice(2, size(c.operands))
            : has_option(c, ['--tags']) ? [] : ['HEAD'],
          'switched': line.slice(0, n).findLast(earlier, switches(earlier))})
      # Each branch of a remote that changes, and whether commits may be lost there.
      updates: >
        pushes.map(push,
          push.specs.map(spec, {
            'branch': cel.bind(name, spec.substring(spec.indexOf(':') + 1).replace('+', '').replace('refs/heads/', ''),
              cel.bind(local,
                !(name in ['HEAD', '@'] || name.contains('$')) ? name
                  : push.switched != null ? push.switched.operands[1] : git_branch(push.command.folder),
                local == null ? 'HEAD'
                  : spec.contains(':') || is_protected(local) ? local
                  : [git_push_target(push.command.folder, local), local].filter(it, it != null)[0])),
            'is_forced': is_forced(push.command, spec)})
        ).flatten()
      to_protected: updates.filter(it, is_protected(it.branch))
    rules:
      - require: "!to_protected.exists(it, it.is_forced)"
        message: ${to_protected[0].branch} is protected. Never force or delete it. Push to a branch of your own.
      - require: size(to_protected) == 0
        otherwise: confirm
        message: This pushes to the protected branch ${to_protected[0].branch}.
      - require: "!pushes.exists(push, push.specs.exists(spec, is_forced(push.command, spec)))"
        otherwise: confirm
        message: This forces or deletes a branch of the remote, where commits may be lost.
