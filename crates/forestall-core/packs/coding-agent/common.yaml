# What the coding-agent packs share. It has no gates.
version: 1

constants:
  # `*` stands for any text, and in a command `**` for any words.
  test_commands: [
    make test, make ** test, make ** check, just ** test, scripts/test, cargo test, cargo nextest run,
    go test, pytest, unittest, tox, nox, python* manage.py test, npm t, npm test, npm run test*,
    pnpm test*, pnpm run test*, yarn test*, yarn run test*, yarn workspace ** test*, bun test,
    bun run test*, deno test, node --test, vitest, jest, mocha, turbo ** test, nx test,
    mvn* ** test, mvn* ** verify, gradle* ** test, dotnet test, ctest, bazel test, rspec, rake test,
    rails test, phpunit, mix test, swift test]
  # Tools whose results your own rules read.
  kept_results: []
  shell_tools: [Bash, Shell, run_shell_command]
  # With one of these options, a test command runs no tests.
  idle_options: [
    --version, --help, -h, --collect-only, --co, --no-run, --list, --listTests, --dry-run, -DskipTests]
  # Unless they are given a file, these show none.
  quiet_commands: [
    cd, set, export, source, ., echo, exit, "true", tee, cat, head, tail, grep, wc, sleep,
    git add, git commit, git push]

# What the agent reads and writes stays out of the store.
redact: [content, file_text, new_source, old_string, new_string, old_str, new_str]
keep_result_if: tool in kept_results || tool in shell_tools && shows_only_tests(commands(args.command))

# `forestall hook` answers these. The snapshots are for test cases and replays.
lookups:
  local_file:
    params: [path]
    snapshot: state.files[path]

definitions:
  commands:
    params: [line]
    expr: shell.commands(line, context.cwd, context.home)
  has_option:
    params: [command, names]
    expr: command.options.exists(option, option in names)
  file_of:
    params: [h]
    expr: paths.resolve(h.args.?file_path.or(h.args.?notebook_path).or(h.args.?path).value(), context.cwd)
  is_push:
    params: [command]
    expr: shell.runs(command, 'git push') && !has_option(command, ['-n', '--dry-run', '-h', '--help'])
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
  is_recursive:
    params: [command]
    expr: has_option(command, ['-r', '-R', '--recursive', '-delete'])
  # It runs tests, and shows no file but those that it has written itself.
  shows_only_tests:
    params: [line]
    expr: >
      line.exists(c, is_test(c))
      && line.all(c, is_test(c) || shell.runs(c, quiet_commands))
      && line.all(c, c.reads.all(path, line.exists(other, path in other.writes)))
