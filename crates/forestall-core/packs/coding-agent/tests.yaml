# The tests pass before the agent pushes, and run before it stops.
version: 1
include: common.yaml

constants:
  # After a change to only these, the tests need not run again.
  not_code: ["*.md", "*.mdx", "*.rst", "*.log", "*.png", "*.jpg", LICENSE, .gitignore]
  edit_tools: [Write, Edit, MultiEdit, NotebookEdit, Delete, write_file, replace]
  # These change files that their arguments do not name.
  rewriters: [
    git pull, git merge, git rebase, git cherry-pick, git revert, git apply, git am,
    git stash pop, git stash apply, patch]
  signs_of_passing: [
    "test result: ok", " passed", " passing", "\nOK", "ok  \t", " 0 failures", " fail 0", BUILD SUCCESS]
  signs_of_failing: [FAIL, " failed", " failing", "error:", " error in ", " errors in ", npm error, "***", not ok]

# `forestall hook` answers these. The snapshots are for test cases and replays.
lookups:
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
  git_changed_since:
    params: [folder, time]
    changed_by: []
    snapshot: state.changed_since

definitions:
  is_code:
    params: [path]
    expr: paths.inside(path, context.project) && !paths.matches(path, not_code)
  edits_code:
    params: [command]
    expr: (command.writes + command.deletes).exists(path, is_code(path))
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
  - name: test_before_push
    description: The tests have passed since the last edit.
    tools: [Bash, Shell, run_shell_command]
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
