# A starter for Claude Code, Codex CLI, Gemini CLI, Copilot CLI and Cursor.
# It guards against mistakes, not against an adversary.
version: 1

constants:
  # Make these your own. `*` stands for any text, and in a command `**` for any words.
  test_commands: [
    make test, make ** test, make ** check, just ** test, scripts/test, cargo test, cargo nextest run,
    go test, pytest, unittest, tox, nox, python* manage.py test, npm t, npm test, npm run test*,
    pnpm test*, pnpm run test*, yarn test*, yarn run test*, yarn workspace ** test*, bun test,
    bun run test*, deno test, node --test, vitest, jest, mocha, turbo ** test, nx test,
    mvn* ** test, mvn* ** verify, gradle* ** test, dotnet test, ctest, bazel test, rspec, rake test,
    rails test, phpunit, mix test, swift test]
  protected_branches: [main, master, release/*]
  secret_files: [
    .env, .env.*, .envrc, "*.env", "*.pem", "*.key", "*.p12", "*.pfx", id_rsa, id_ecdsa, id_ed25519,
    .ssh, .aws, .netrc, .npmrc, .pypirc, .pgpass, .git-credentials, .kube/config, .docker/config.json,
    .claude/.credentials.json, .codex/auth.json]
  not_secret: [
    "*.example", "*.sample", "*.template", "*.dist", example.env, sample.env, .env/*,
    "*.pub", .ssh/config, .ssh/known_hosts, .aws/config]
  # After a change to only these, the tests need not run again.
  not_code: ["*.md", "*.mdx", "*.rst", "*.log", "*.png", "*.jpg", LICENSE, .gitignore]

  # The rest needs no change.
  shell_tools: [Bash, Shell, run_shell_command]
  read_tools: [Read, read_file]
  write_tools: [Write, write_file]
  edit_tools: [Write, Edit, MultiEdit, NotebookEdit, Delete, write_file, replace]
  # With one of these options, a test command runs no tests.
  idle_options: [
    --version, --help, -h, --collect-only, --co, --no-run, --list, --listTests, --dry-run, -DskipTests]
  # Unless they are given a file, these show none.
  quiet_commands: [
    cd, set, export, source, ., echo, exit, "true", tee, cat, head, tail, grep, wc, sleep,
    git add, git commit, git push]
  # These change files that their arguments do not name.
  rewriters: [
    git pull, git merge, git rebase, git cherry-pick, git revert, git apply, git am,
    git stash pop, git stash apply, patch]
  signs_of_passing: [
    "test result: ok", " passed", " passing", "\nOK", "ok  \t", " 0 failures", " fail 0", BUILD SUCCESS]
  signs_of_failing: [FAIL, " failed", " failing", "error:", " error in ", " errors in ", npm error, "***", not ok]

# What the agent reads and writes stays out of the store.
redact: [content, file_text, new_source, old_string, new_string, old_str, new_str]
keep_result_if: tool in shell_tools && shows_only_tests(commands(args.command))

# `forestall hook` answers these from the disk and from Git. The snapshots are for test cases,
# and for replays, where they hold throughout.
lookups:
  local_file:
    params: [path]
    snapshot: state.files[path]
  cwd_at:
    params: [time]
    changed_by: []
    snapshot: state.earlier_cwd
  git_root:
    params: [folder]
    changed_by: []
    snapshot: state.roots[?folder].orValue('the project')
  git_differences:
    params: [folder, branch]
    changed_by: []
    snapshot: state.differences[branch]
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
  git_changed_since:
    params: [folder, time]
    changed_by: []
    snapshot: state.changed_since

definitions:
  commands:
    params: [line]
    expr: shell.commands(line, context.cwd, context.home)
  has_option:
    params: [command, names]
    expr: command.options.exists(option, option in names)
  # The file that a file tool is given, in this call and in an earlier one.
  file:
    expr: paths.resolve(args.?file_path.or(args.?notebook_path).or(args.?path).value(), context.cwd)
  file_of:
    params: [h]
    expr: paths.resolve(h.args.?file_path.or(h.args.?notebook_path).or(h.args.?path).value(), context.cwd)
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
  is_code:
    params: [path]
    expr: paths.inside(path, context.project) && !paths.matches(path, not_code)
  edits_code:
    params: [command]
    expr: (command.writes + command.deletes).exists(path, is_code(path))
  is_push:
    params: [command]
    expr: shell.runs(command, 'git push') && !has_option(command, ['-n', '--dry-run', '-h', '--help'])
  is_protected:
    params: [branch]
    expr: branch == '*' || paths.matches('/' + branch, protected_branches.map(name, '/' + name))
  is_forced:
    params: [push, spec]
    expr: >
      spec.startsWith('+') || spec.startsWith(':')
      || has_option(push, ['-f', '--force', '--force-with-lease', '--mirror', '--prune', '-d', '--delete'])
  is_test:
    params: [command]
    expr: >
      shell.runs(command, test_commands) && !shell.runs(command, 'make -n')
      && !command.arguments.exists(arg, arg in idle_options)
  # Whether it checks out another branch.
  switches:
    params: [command]
    expr: >
      shell.runs(command, ['git checkout', 'git switch']) && size(command.operands) > 1
      && !('--' in command.arguments)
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
  is_recursive:
    params: [command]
    expr: has_option(command, ['-r', '-R', '--recursive', '-delete'])
  is_secret:
    params: [path]
    expr: >
      paths.matches(path.replace('*', ''), secret_files) && !paths.matches(path, not_secret)
      && !(paths.matches(path, '.env') && local_file(path).?is_folder.orValue(false))
  # It runs tests, and shows no file but those that it has written itself.
  shows_only_tests:
    params: [line]
    expr: >
      line.exists(c, is_test(c))
      && line.all(c, is_test(c) || shell.runs(c, quiet_commands))
      && line.all(c, c.reads.all(path, line.exists(other, path in other.writes)))
  commands_of:
    params: [h]
    expr: "shell.isValid(h.args.command) ? commands(h.args.command) : []"
  ran_tests:
    params: [h]
    expr: h.tool in shell_tools && commands_of(h).exists(c, is_test(c))
  used_edit_tool:
    params: [h]
    expr: >
      h.tool in edit_tools && (h.ok || h.pending) && is_code(file_of(h))
      || h.tool == 'apply_patch' && (h.ok || h.pending)
         && shell.patched(h.args.command, context.cwd).exists(change, is_code(change.path))
  edited_by_shell:
    params: [h]
    expr: h.tool in shell_tools && commands_of(h).exists(c, edits_code(c))
  # Whether a line changes code after its last test, and before its command number `end`.
  ends_untested:
    params: [line, end]
    expr: >
      line.exists(n, c, n < end && !is_test(c) && (edits_code(c) || shell.runs(c, rewriters)
          || switches(c) && !has_option(c, ['-b', '-B', '-c', '-C']))
        && !line.exists(later, test, n < later && later < end && is_test(test)))
  code_among:
    params: [files]
    expr: files.filter(name, !paths.matches(name, not_code))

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

  - name: keep_secrets
    description: The user agrees before a file of secrets is read or replaced.
    tools: [Bash, Shell, run_shell_command, Read, read_file, read_many_files, Grep, grep_search]
    let:
      named: >
        tool in shell_tools ? commands(args.command).map(c, c.reads).flatten()
          : [?args.?file_path, ?args.?path, ?args.?glob, ?args.?include_pattern, ?args.?include].flatten()
      secrets: named.filter(path, is_secret(path))
      replaced: >
        commands(args.command).map(c, c.deletes + (c.program in ['cp', 'mv'] ? c.writes : [])
          + c.redirects.map(it, it.operator == '>', it.path))
          .flatten().filter(path, is_secret(path) && local_file(path) != null)
    rules:
      - require: size(secrets) == 0
        otherwise: confirm
        message: This reads ${secrets[0]}, which may hold secrets.
      - when: tool in shell_tools
        require: size(replaced) == 0
        otherwise: confirm
        message: This replaces or deletes ${replaced[0]}, which may hold secrets that Git does not have.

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

  - name: test_before_push
    description: The tests have passed since the last edit.
    tools: *shell_tools
    when: size(pushes) > 0
    let:
      line: commands(args.command)
      pushes: >
        line.transformList(n, c, is_push(c) && !has_option(c, ['-d', '--delete']), n)
      # In `make test && git push`, the shell sees to it.
      relies_on_history: pushes.exists(n, !line[n].needs.exists(needed, is_test(line[needed])))
      last: history.findLast(h, ran_tests(h))
      last_line: commands(last.args.command)
      # Codex gives the output as text. The others give an object, such as `stdout` and `stderr`.
      output: >
        !shows_only_tests(last_line) ? ''
          : (type(last.result) == map ? last.result.map(key, last.result[key]) : [last.result])
              .filter(part, type(part) == string).join('\n')
      # A pipe hides the exit code, and Codex may give none. Then the output must show that they passed.
      passed: >
        last.ok && context.has_exit_codes && last_line.all(c, !is_test(c) || c.exit_code_counts)
        || last_line.exists(c, c.program == 'echo' && c.needs.exists(n, is_test(last_line[n]))
             && size(c.operands) > 0 && c.operands.join(' ') in output.split('\n').map(row, row.replace('Output:', '').trim()))
        || (last.ok || !is_test(last_line[size(last_line) - 1]))
           && signs_of_passing.exists(sign, output.contains(sign) && !last.args.command.contains(sign))
           && !signs_of_failing.exists(sign, output.replace(' 0 failed', '').contains(sign))
      folder: line[pushes[0]].folder
      changed: git_changed_since(folder, last.at)
      tested_folders: >
        shell.commands(last.args.command, cwd_at(last.at) != null ? cwd_at(last.at) : context.cwd, context.home)
          .map(c, is_test(c), c.folder)
      # The branches that it names whose code is not what is checked out.
      other_branches: >
        pushes.map(n, !line.slice(0, n).exists(c, switches(c)),
          line[n].operands.transformList(i, spec, i > 1, spec.split(':')[0].replace('+', '').replace('refs/heads/', ''))
            .filter(name, !(name in ['', 'HEAD', '@']) && git_differences(line[n].folder, name) != null
              && size(code_among(git_differences(line[n].folder, name))) > 0)).flatten()
      last_step: history.findLast(h, ran_tests(h) || used_edit_tool(h))
      # Outside a repository, only the history can tell.
      last_shell_step: history.findLast(h, ran_tests(h) || edited_by_shell(h))
    rules:
      - require: "!pushes.exists(n, ends_untested(line, n))"
        message: This changes files and then pushes them untested. Run the tests in between.
      - when: relies_on_history
        require: "!pushes.exists(n, line.slice(0, n).exists(c, is_test(c)) && !line[n].needs.exists(needed, is_test(line[needed])))"
        message: This would push even if the tests fail. Join the two with `&&` and no pipe.
      - when: relies_on_history
        require: last != null
        message: >-
          No tests have run in this session. Run the project's tests, such as `${test_commands[0]}`,
          then push. If you did, ask the user to add the command to `test_commands`.
      - when: relies_on_history
        require: "!last.pending && last_line.exists(c, is_test(c) && !c.is_background)"
        message: The tests are still running, or ran in the background. Wait for a run in the foreground, then push.
      - when: relies_on_history
        require: passed
        message: >-
          The tests have not passed, or their exit code was hidden. Fix any that fail, run them with
          no pipe and with `&& echo TESTS_PASSED` after them, then push.
      - when: relies_on_history
        require: >
          ran_tests(last_step) && !ends_untested(last_line, size(last_line))
          && (changed != null ? size(code_among(changed)) == 0 : ran_tests(last_shell_step))
        message: Files have changed since the tests ran. Run them again, then push.
      - when: relies_on_history
        require: tested_folders.exists(it, git_root(it) == null || git_root(it) == git_root(folder))
        message: The last tests ran in another checkout. Run them in ${folder}, then push.
      - require: size(other_branches) == 0
        message: The tests ran on other code than that of ${other_branches[0]}. Check it out, test it, then push.

  - name: test_before_finish
    description: Code that the agent has changed in this turn is tested before it stops.
    event: finish
    let:
      began: timestamp(context.?turn_began.orValue(0))
      last: >
        history.findLast(h, (h.tool in shell_tools + edit_tools || h.tool == 'apply_patch')
          && (h.at < began || ran_tests(h) || used_edit_tool(h) || edited_by_shell(h)))
      changed: git_changed_since(context.project, began)
    rules:
      - require: >
          last == null || last.at < began
          || ran_tests(last) && !ends_untested(commands_of(last), size(commands_of(last)))
          || changed != null && size(code_among(changed)) == 0
        message: You have changed code since the tests last ran. Run them, and say how they went.
