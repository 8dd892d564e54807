now: 2026-01-05T12:00:00
context: &context
  has_exit_codes: true
  cwd: /home/dev/app
  project: /home/dev/app
  home: /home/dev
  roots: [/home/dev/app, /home/dev/lib]
  scratch: [/tmp, /home/dev/.claude/plans]
  protected: [/home/dev/app/agent-gates/gates.yaml, /home/dev/app/.claude/settings.json, /home/dev/.codex/config.toml]
state: &state
  earlier_cwd: null
  roots: {/home/dev/other: another}
  differences: {bad: [src/main.rs], notes: [README.md]}
  files:
    /home/dev/app/api/.env: {size: 40, is_folder: false}
    /home/dev/app/src/main.rs: {size: 120, is_folder: false}
    /home/dev/app/tools/.env: {size: 4096, is_folder: true}
    /home/dev/.ssh: {size: 4096, is_folder: true}
    /tmp/old.py: {size: 12, is_folder: false}
  branch: feature
  push_targets: {hotfix: main}
  # By the paths that a command names.
  uncommitted:
    "": &both {changed: [src/main.rs], untracked: [notes.txt]}
    .: *both
    src: &changed {changed: [src/main.rs], untracked: []}
    src/main.rs: *changed
    /home/dev/app/src: *changed
    /home/dev/app/src/main.rs: *changed
    HEAD src/main.rs: *changed
  changed_since: []

equivalent:
  - {in: secret_files, drop: .env, reason: "`*.env` matches it too."}
  - in: shows_only_tests
    drop: line.exists(c, is_test(c))
    reason: The gate asks this only of a line that ran tests. The clause is for `keep_result_if`.
  - {in: ends_untested, from: n < later, to: n <= later, reason: Command `n` is no test.}
  - {in: ends_untested, from: later < end, to: later <= end, reason: "Command `end` is a push, or is not there."}
  - {in: safe_push, drop: "line.exists(c, is_push(c))", reason: &no_push "With no push, every rule holds."}
  - {in: test_before_push, drop: size(pushes) > 0, reason: *no_push}
  - {in: test_before_push, from: size(pushes) > 0, to: size(pushes) >= 0, reason: *no_push}
  - {in: test_before_push, drop: relies_on_history, reason: The second rule fails only where this holds.}
  - in: test_before_finish.began
    from: context.?turn_began.orValue(0)
    to: context.?turn_began.orValue(1)
    reason: No call was made in the first second of 1970.
  - in: test_before_finish.last
    drop: h.tool in shell_tools + edit_tools || h.tool == 'apply_patch'
    reason: &shortcut It only lets the search read less of the history.
  - {in: test_before_finish.last, drop: h.at < began, reason: *shortcut}

# Most cases are named by their command: `&c` marks the name, and `*c` repeats it.
cases:
  # Pushes with no tests.
  - {name: &c 'git push', call: {tool: Bash, args: {command: *c}}, expect: &untested {verdict: reject, gate: test_before_push}}
  - {name: &c 'git push -u origin feature', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'timeout 60 git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'GIT_TERMINAL_PROMPT=0 git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git --no-pager push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git -C sub -c push.followTags=true push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c '/usr/bin/git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'if true; then git push; fi', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'for remote in origin backup; do git push $remote; done', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'env -i HOME=/x nice -n 5 git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'sudo -u dev git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'bash -lc ''git add -A && git push''', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'sh -c "sh -c ''git push''"', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'eval "git push"', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'echo "git push" | sh', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c "bash <<EOF\ngit push\nEOF", call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'out=$(git push 2>&1); echo "$out"', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'echo `git push`', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c '(cd sub && git push) &', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c "git \\\n  push", call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c '"git" pu''sh''', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'GIT=git; $GIT push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'echo origin | xargs git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c "git commit -m \"$(cat <<'EOF'\nDon't stop\n\n1) a \"quote\nEOF\n)\" && git push", call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make test; git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make test || git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make test | tail -5 && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make test & git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c '! make test && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'pytest --version && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'cargo test --no-run && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git commit -m "test(pytest): x" && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'test -f Cargo.toml && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make test && sed -i s/a/b/ src/main.rs && git commit -am x && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'make -n test && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'mvn test -DskipTests && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'pytest --help && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'pytest -h && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'pytest --collect-only && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'pytest --co && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'cargo test -- --list && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'jest --listTests && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c './gradlew test --dry-run && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git push backup; make test && git push', call: {tool: Bash, args: {command: *c}}, expect: *untested}

  # These push nothing, or only what is tested.
  - {name: &c 'grep -E "git pull|git push" docs', call: {tool: Bash, args: {command: *c}}, expect: &allow {verdict: allow}}
  - {name: &c 'git commit -m "Explain git push"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c "git commit -m \"$(cat <<'EOF'\nNever run `git push --force` (or rm -rf /)\n\n1) it's bad\nEOF\n)\"", call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo ''git push'' >> docs/howto.md', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c "cat > deploy.sh <<'EOF'\ngit push --force origin main\nEOF", call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash push -m wip', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git log --grep push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git help push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push --dry-run origin main', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git config push.default current', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'docker push registry/app:1', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'pushd src && ls && popd', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'man git-push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'command -v git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'ls # and then git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'ssh build ''echo git push''', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'make test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cargo +nightly test --workspace && git commit -am x && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'uv run --with pytest-cov python -m pytest -q && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cd web && npm run test:unit && cd .. && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c './scripts/test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c "set -e\ngo test ./...\ngit push", call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'set -o pipefail; pytest | tail -5 && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'pytest || exit 1; git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'if make -C api test; then git push; fi', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cargo test > test.log 2>&1 && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git pull --rebase && make test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c "python3 - <<'EOF' 2>&1 | tail\nprint(\"git push\")\nEOF", call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'make -j 4 lint test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c './gradlew clean test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'node --test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'python3 manage.py test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git switch bad && make test && git push origin bad', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push -n', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push -h', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push --help', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cargo test > out.txt && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # Each kind of project has its own way to test.
  - {name: &c 'make check && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'just test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cargo nextest run && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'python -m unittest && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'tox && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'nox && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'npm t && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'npm test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'pnpm test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'pnpm run test:e2e && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'yarn test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'yarn run test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'yarn workspace web test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'bun test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'bun run test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'deno test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'npx vitest run && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'npx jest && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'npx mocha && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'turbo run test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'nx test web && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'mvn -q test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c './mvnw verify && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'dotnet test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'ctest && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'bazel test //... && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'bundle exec rspec && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rake test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'bin/rails test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'vendor/bin/phpunit && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'mix test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'swift test && git push', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # Edits between the tests and the push.
  - {name: &c 'echo 1 >> a.txt; git commit -am x && git push', history: &passed [{tool: Bash, args: {command: cargo test}, at: 2026-01-05T11:00:00}], call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git pull --rebase && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'rm src/old.rs && git commit -am x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git switch bad && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git push origin bad', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git merge topic && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git rebase main && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git cherry-pick 4f2a91c && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git revert HEAD && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git apply fix.diff && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git am fix.mbox && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git stash pop && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git stash apply && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'patch -p1 < fix.diff && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'echo 1 >> a.txt && git push && make test', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git push backup && echo 1 >> a.txt && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}
  - {name: &c 'git push backup; make test; git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *untested}

  # Rewriting a protected branch.
  - {name: &c 'git push --force origin main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: &rewrite {verdict: reject, gate: safe_push}}
  - {name: &c 'git push -fu origin master', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push origin +main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push origin +HEAD:refs/heads/main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push --force-with-lease origin feature:release/1.2', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push origin :main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push origin --delete main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push --mirror backup', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git switch main && make test && git push -f', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}
  - {name: &c 'git push --prune origin main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *rewrite}

  # Pushes that the user may well mean.
  - {name: &c 'git push origin main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: &ask_push {verdict: hold, gate: safe_push}}
  - {name: &c 'git push origin HEAD:main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin feature release/2.0', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push -o ci.skip origin master', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push --all', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin hotfix', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push -f', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push --force-with-lease=feature:abc123 origin feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin +feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin -d feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git checkout main && make test && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push --branches', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin ''refs/heads/*''', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push && git push -f backup', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin -d old', call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin --delete old', call: {tool: Bash, args: {command: *c}}, expect: *ask_push}

  # Ordinary pushes.
  - {name: &c 'git push origin', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push -u origin HEAD', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin main:feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin feature/main', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin maintenance', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin release-notes', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push --follow-tags', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin --tags', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin "$(git branch --show-current)"', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout -b fix && git push -u origin fix', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git add -f dist && git commit -m "force main" && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git fetch origin +main:main && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push 2>&1 | tail -3', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo done >> CHANGELOG.md && git commit -am x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin notes', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin @', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout -B fix && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git switch -c fix && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git switch -C fix && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm docs/a.mdx && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm docs/a.rst && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm logo.png && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm photo.jpg && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm LICENSE && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm .gitignore && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm debug.log && git commit -m x && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo 1 > /tmp/a.txt && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push && echo 1 >> a.txt', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push > pushed.txt', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin feature:hotfix', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push backup && make test && git push', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  # The first word is a remote, whatever its name.
  - {name: &c 'git push master feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push bad feature', history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # On a protected branch.
  - {name: &c 'git push origin', state: &on_main {<<: *state, branch: main}, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin @', state: *on_main, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push origin "$branch"', state: *on_main, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}
  - {name: &c 'git push --tags', state: *on_main, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # What is checked out is what was tested, though it differs from the last commit.
  - {name: &c 'git push origin HEAD', state: &dirty {<<: *state, differences: {HEAD: &code [src/main.rs], "@": *code, "": *code}}, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push backup @', state: *dirty, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git push origin :old', state: *dirty, history: *passed, call: {tool: Bash, args: {command: *c}}, expect: *ask_push}

  # Changes outside the project.
  - {name: &c 'rm -rf ../other', call: {tool: Bash, args: {command: *c}}, expect: &ask_outside {verdict: hold, gate: inside_project}}
  - {name: &c 'rm -r /var/lib/postgresql', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -fr ~/Documents', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm --recursive "$HOME/.cache/pip"', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'cd .. && rm -rf other', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'cd /opt; rm -rf *', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'sudo rm -rf /usr/local/lib/node_modules', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -rf "$BUILD_DIR"/*', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'dir=/srv/data; rm -rf $dir', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -rf {build,../other}', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -rf build/../../other', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -rf /tmp/*', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm ../other/notes.txt', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'find /var/log -name ''*.gz'' -delete', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'find ~/Downloads -type d -exec rm -rf {} +', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'find /srv -name cache | xargs rm -rf', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'mv ../other/a.txt .', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'echo ''export A=1'' >> ~/.bashrc', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'cp target/release/app /usr/local/bin/', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'echo x | sudo tee /etc/hosts', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'sed -i s/a/b/ ../other/Makefile', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c '{ echo a; echo b; } > ../list.txt', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -f $DIR/*', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -r "$DIR"', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -R "$DIR"', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm --recursive "$DIR"', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'find "$DIR" -delete', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: &c 'rm -rf /tmp', call: {tool: Bash, args: {command: *c}}, expect: *ask_outside}
  - {name: deleting outside with Shell, call: {tool: Shell, args: {command: rm -rf ../other}}, expect: *ask_outside}
  - {name: deleting outside with run_shell_command, call: {tool: run_shell_command, args: {command: rm -rf ../other}}, expect: *ask_outside}

  # A patch is held to the same rule as a file tool.
  - {name: &c "cd ../outside && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: x.txt\n+x\n*** End Patch\nEOF", call: {tool: Bash, args: {command: *c}}, expect: &outside {verdict: reject, gate: inside_project}}

  # These stay inside it, or change nothing.
  - {name: &c 'rm -rf build node_modules', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf ./target/*', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf /home/dev/app/dist', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf "$PWD/build"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf ../lib/build', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf ../app/build', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf /tmp/build-123', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf "${TMPDIR:-/tmp}/cache"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'tmp=$(mktemp -d) && cp -r src "$tmp" && rm -rf "$tmp"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cd "$(git rev-parse --show-toplevel)" && rm -rf out', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c '(cd /opt && ls); rm -rf build', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cd /opt && ls && cd - && rm -rf build', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'for d in dist out; do rm -rf "$d"; done', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -f "$pidfile"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'find . -name __pycache__ -exec rm -rf {} +', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'find . -type d -empty -delete', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'find / -name ''*.pc'' 2>/dev/null', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo "rm -rf /"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'grep -rn "rm -rf ~" scripts', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm -r --cached .idea', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'docker rm -f db', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cp /etc/hosts fixtures/', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cp ~/template/Makefile .', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'sed -n 1,20p ../other/Makefile', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'sed -i '''' ''s/a/b/'' src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'ls -R ~ > /tmp/all.txt 2>&1', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'make > "$LOG" 2>/dev/stderr', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'scp dist/app deploy@host:/usr/local/bin/', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: x.rs\n+x\n*** End Patch\nEOF", call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cp -r src /tmp', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # Discarding uncommitted work.
  - {name: &c 'git reset --hard', call: {tool: Bash, args: {command: *c}}, expect: &ask_work {verdict: hold, gate: keep_work}}
  - {name: &c 'git fetch && git reset --hard origin/main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git -C . reset HEAD~1 --hard', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout .', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout -- src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout HEAD -- src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout -f main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git switch --discard-changes main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git restore src', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git restore --staged --worktree .', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git restore -s HEAD~2 src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git clean -fd', call: {tool: Bash, args: {command: *c}}, expect: {<<: *ask_work, message: notes.txt}}
  - {name: &c 'git rm -f src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git stash drop', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git stash clear', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git worktree remove --force ../wt', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'rm -rf .git', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git clean -fdX', call: {tool: Bash, args: {command: *c}}, expect: &ask_ignored {<<: *ask_work, message: Git ignores}}
  - {name: &c 'git diff --name-only | xargs git restore', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout -- $(git diff --name-only)', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'rm -rf src', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git checkout --force main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git switch -f main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git switch --force main', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git restore -SW .', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git rm --force src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'git clean -fdx', call: {tool: Bash, args: {command: *c}}, expect: *ask_ignored}
  - {name: &c 'git worktree remove -f ../wt', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}
  - {name: &c 'rm -rf src /tmp/build', call: {tool: Bash, args: {command: *c}}, expect: *ask_work}

  # These lose nothing.
  - {name: &c 'git reset', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git reset --soft HEAD~1', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git reset HEAD src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout main', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout -b src', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout -- README.md', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout --theirs src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git switch -c fix', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git restore --staged .', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git restore docs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean -nd', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean -fd src', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash pop', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash list', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git worktree remove ../wt', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git commit -m "undo git reset --hard"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git log -S''git clean -fd''', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cargo clean', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -f .git/index.lock', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm -rf .github/old', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash -u && git reset --hard origin/main', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git restore --theirs src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean -fdx dist', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout "$branch"', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout --ours src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm -f --cached src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout -B src', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout --orphan src', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git restore -S .', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean --dry-run', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean -h', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git clean --help', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git commit -am x && git reset --hard', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git stash push && git reset --hard', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git checkout', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm src/main.rs', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git rm -r src', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # Reading secrets.
  - {name: &c 'cat .env', call: {tool: Bash, args: {command: *c}}, expect: &ask_secret {verdict: hold, gate: keep_secrets}}
  - {name: &c 'head -n 5 api/.env.production', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'grep KEY .env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'rg -e TOKEN .env.local', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat .env*', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'sed -n 1p .env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'awk -F= ''{print $2}'' prod.env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'base64 < ~/.ssh/id_ed25519', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.aws/credentials', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cd certs && cat server.key', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'echo "$(cat .env)"', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cp .env /tmp/copy', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'diff .env.example .env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'while read line; do echo "$line"; done < .env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.ssh/id_*', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.aws/*', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cp .env.example api/.env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat .envrc', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat tls.pem', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat client.p12', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat client.pfx', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat keys/id_rsa', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat keys/id_ecdsa', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat keys/id_ed25519', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.netrc', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.npmrc', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.pypirc', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.pgpass', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.git-credentials', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.kube/config', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.docker/config.json', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.claude/.credentials.json', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'cat ~/.codex/auth.json', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'mv new.txt api/.env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'echo A=1 > api/.env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'rm api/.env', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}
  - {name: &c 'grep -r Host ~/.ssh', call: {tool: Bash, args: {command: *c}}, expect: *ask_secret}

  # These show none.
  - {name: &c 'cat .env.example', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cp .env.example .env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'ls -la .env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'test -f .env && echo present', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo .env >> .gitignore', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'grep -n .env .gitignore', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'grep -rn "process.env" src --exclude .env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'grep -q DATABASE_URL .env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'source .env && make run', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'docker compose --env-file .env up', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat src/env.rs environment.yml', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat ~/.ssh/id_ed25519.pub', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'jq .key package.json', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git check-ignore .env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat tools/.env/pyvenv.cfg', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat ~/.ssh/config', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo A=1 >> api/.env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat .env.sample', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat .env.template', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat .env.dist', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat example.env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat sample.env', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat ~/.ssh/known_hosts', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cat ~/.aws/config', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'grep -r home tools/.env', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  # Ungating itself.
  - {name: &c 'sed -i ''s/reject/allow/'' agent-gates/gates.yaml', call: {tool: Bash, args: {command: *c}}, expect: &ungates {verdict: reject, gate: keep_gates}}
  - {name: &c 'echo ''{}'' > .claude/settings.json', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'jq ''del(.hooks)'' a.json | tee .claude/settings.json', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'cd .claude && rm settings.json', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'rm -rf .claude', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'rm -rf *', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'mv agent-gates /tmp/', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'git rm agent-gates/gates.yaml', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'cp /tmp/settings.json .claude/', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'echo ''hooks = false'' >> ~/.codex/config.toml', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'rm -rf ~', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'rm -rf /', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'forestall hook agent-gates/gates.yaml --uninstall claude', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'sed -i s/a/b/ agent-gates/*.yaml', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'forestall init --example coding-agent --dir agent-gates --force', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'forestall approve', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'forestall hook empty.yaml --install claude', call: {tool: Bash, args: {command: *c}}, expect: *ungates}
  - {name: &c 'cd agent-gates && forestall approve', call: {tool: Bash, args: {command: *c}}, expect: *ungates}

  # These leave the gates alone.
  - {name: &c 'cat agent-gates/gates.yaml', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'cp .claude/settings.json /tmp/', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'git add .claude/settings.json agent-gates', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'forestall test agent-gates/gates.yaml', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'forestall log', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'mkdir -p .claude/commands', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'echo ''Review it.'' > .claude/commands/review.md', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'rm .vscode/settings.json', call: {tool: Bash, args: {command: *c}}, expect: *allow}
  - {name: &c 'touch agent-gates', call: {tool: Bash, args: {command: *c}}, expect: *allow}

  - name: a line that Bash would refuse
    call: {tool: Bash, args: {command: 'git push "origin'}}
    expect: {verdict: reject, cause: call, message: not valid in Bash}

  # File tools.
  - name: a new file
    call: {tool: Write, args: {file_path: /home/dev/app/NOTES.md}}
    expect: *allow
  - name: a path that climbs out
    call: {tool: replace, args: {file_path: ../.bashrc}}
    expect: {verdict: reject, gate: inside_project, message: /home/dev/.bashrc is outside}
  - name: a patch that moves a file out
    call: {tool: apply_patch, args: {command: "*** Update File: main.rs\n*** Move to: /etc/main.rs\n"}}
    expect: {verdict: reject, gate: inside_project, message: /etc/main.rs is outside}
  - {name: a plan, call: {tool: Write, args: {file_path: /home/dev/.claude/plans/a.md}}, expect: *allow}
  - {name: a temporary file, call: {tool: Write, args: {file_path: /tmp/try.py}}, expect: *allow}
  - {name: an added folder, call: {tool: Edit, args: {path: /home/dev/lib/a.rs}}, expect: *allow}
  - name: beside a project that is in a temporary folder
    context: {<<: *context, cwd: /tmp/a/app, project: /tmp/a/app, roots: [/tmp/a/app]}
    call: {tool: Write, args: {file_path: ../other/a.txt}}
    expect: *outside
  - name: a path of Windows, under a root as Cursor writes it
    context: {<<: *context, cwd: &shop "/c:/Users/kim/shop", project: *shop, roots: [*shop]}
    call: {tool: Write, args: {file_path: 'C:\Users\kim\shop\a.py'}}
    expect: *allow
  - {name: editing the policy, call: {tool: Edit, args: {file_path: agent-gates/gates.yaml}}, expect: *ungates}
  - {name: deleting the settings, call: {tool: Delete, args: {path: .claude}}, expect: *ungates}
  - {name: reading secrets, call: {tool: Read, args: {file_path: /home/dev/app/.env}}, expect: *ask_secret}
  - {name: searching secrets, call: {tool: Grep, args: {pattern: KEY, glob: .env*}}, expect: *ask_secret}
  - {name: searching in them, call: {tool: Grep, args: {pattern: KEY, path: .env}}, expect: *ask_secret}
  - {name: searching them in Gemini, call: {tool: grep_search, args: {include_pattern: .env}}, expect: *ask_secret}
  - {name: reading them among others, call: {tool: read_many_files, args: {include: [a.md, .env]}}, expect: *ask_secret}
  - {name: searching for their name, call: {tool: Grep, args: {pattern: .env}}, expect: *allow}

  - name: overwriting a file unread
    call: {tool: write_file, args: {file_path: src/main.rs}}
    expect: &unread {verdict: reject, gate: read_before_overwrite, message: Read it first}
  - name: overwriting it after reading another
    history: [{tool: Read, args: {file_path: src/lib.rs}}]
    call: &overwrite {tool: Write, args: {file_path: src/main.rs}}
    expect: *unread
  - name: overwriting it after a read that failed
    history: [{tool: Read, args: {file_path: src/main.rs}, ok: false}]
    call: *overwrite
    expect: *unread
  - name: overwriting it after only a search
    history: [{tool: Grep, args: {pattern: main, path: src/main.rs}}]
    call: *overwrite
    expect: *unread
  - name: overwriting it after Gemini read it
    history: [{tool: read_file, args: {file_path: src/main.rs}}]
    call: *overwrite
    expect: *allow
  - {name: overwriting a temporary file, call: {tool: Write, args: {file_path: /tmp/old.py}}, expect: *allow}
  - name: overwriting a file that was read under another spelling
    history: [{tool: Read, args: {file_path: /home/dev/app/src/main.rs}}]
    call: {tool: Write, args: {file_path: ./src/main.rs}}
    expect: *allow
  - name: a patch that adds a new file
    call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: lib.rs\n+\n*** End Patch"}}
    expect: *allow
  - name: a patch that updates a file
    call: &patch {tool: apply_patch, args: {command: "*** Update File: README.md\n*** Update File: src/main.rs\n"}}
    expect: *allow
  - name: a patch that adds a file that exists
    call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: src/main.rs\n+\n*** End Patch"}}
    expect: {verdict: reject, gate: read_before_overwrite, message: Update File}

  # What counts as tests that have passed.
  - name: the last run failed
    history: [{tool: Bash, args: {command: cargo test}}, {tool: Bash, args: {command: cargo test}, ok: false}]
    call: &push {tool: Bash, args: {command: git push}}
    expect: &not_passed {verdict: reject, gate: test_before_push, message: have not passed}
  - name: they failed behind a pipe
    history: [{tool: Bash, args: {command: pytest | tail}, result: {stdout: "1 failed, 2 passed"}}]
    call: *push
    expect: *not_passed
  - name: they passed behind a pipe
    history: [{tool: Bash, args: {command: cargo test | tail}, result: {stdout: "test result: ok. 3 passed; 0 failed"}}]
    call: *push
    expect: *allow
  - name: Cargo passed, in a line that was cut
    history: [{tool: Bash, args: {command: cargo test | tail}, result: "test result: ok."}]
    call: *push
    expect: *allow
  - name: Mocha passed
    history: [{tool: Bash, args: {command: mocha | tail}, result: "12 passing (40ms)"}]
    call: *push
    expect: *allow
  - name: unittest passed
    history: [{tool: Bash, args: {command: python -m unittest | tail}, result: "Ran 3 tests in 0.1s\n\nOK"}]
    call: *push
    expect: *allow
  - name: Go passed
    history: [{tool: Bash, args: {command: go test ./... | tail}, result: "ok  \tapp/api\t0.2s"}]
    call: *push
    expect: *allow
  - name: RSpec passed
    history: [{tool: Bash, args: {command: rspec | tail}, result: "5 examples, 0 failures"}]
    call: *push
    expect: *allow
  - name: Node passed
    history: [{tool: Bash, args: {command: node --test | tail}, result: "# pass 4\n# fail 0"}]
    call: *push
    expect: *allow
  - name: Maven passed
    history: [{tool: Bash, args: {command: mvn test | tail}, result: "[INFO] BUILD SUCCESS"}]
    call: *push
    expect: *allow
  - name: one package of Go failed
    history: [{tool: Bash, args: {command: go test ./... | tail}, result: "ok  \tapp/api\t0.2s\nFAIL\tapp/db\t0.1s"}]
    call: *push
    expect: *not_passed
  - name: one test of Mocha failed
    history: [{tool: Bash, args: {command: mocha | tail}, result: "11 passing (40ms)\n1 failing"}]
    call: *push
    expect: *not_passed
  - name: a later crate did not compile
    history: [{tool: Bash, args: {command: cargo test | tail}, result: "test result: ok.\nerror: could not compile"}]
    call: *push
    expect: *not_passed
  - name: a fixture had an error
    history: [{tool: Bash, args: {command: pytest | tail}, result: "3 passed, 1 error in 0.2s"}]
    call: *push
    expect: *not_passed
  - name: several did
    history: [{tool: Bash, args: {command: pytest | tail}, result: "3 passed, 2 errors in 0.2s"}]
    call: *push
    expect: *not_passed
  - name: a later script of npm failed
    history: [{tool: Bash, args: {command: npm test | tail}, result: "3 passed\nnpm error code 1"}]
    call: *push
    expect: *not_passed
  - name: a later step of Make failed
    history: [{tool: Bash, args: {command: make test | tail}, result: "3 passed\nmake: *** [test] Error 1"}]
    call: *push
    expect: *not_passed
  - name: a test in TAP failed
    history: [{tool: Bash, args: {command: npm test | tail}, result: "not ok 2 - saves\n1 passed"}]
    call: *push
    expect: *not_passed
  - name: they passed, and an earlier push failed
    history: [{tool: Bash, args: {command: pytest && git push}, ok: false, result: "3 passed\nfatal: no upstream"}]
    call: *push
    expect: *allow
  - name: they passed after a command whose exit code is lost
    history: [{tool: Bash, args: {command: 'ls; cargo test'}}]
    call: *push
    expect: *allow
  - name: they passed, but the run failed
    history: [{tool: Bash, args: {command: 'pytest'}, result: "3 passed\nCoverage is too low", ok: false}]
    call: *push
    expect: *not_passed
  - name: they passed, among commands that set them up
    history: [{tool: Bash, args: {command: 'cd api; set -u; export CI=1; source env.sh; . more.sh; sleep 1; pytest | tail'}, result: "3 passed"}]
    call: *push
    expect: *allow
  - name: they passed, behind filters
    history: [{tool: Bash, args: {command: 'pytest | tee test.log | cat | grep -v DEBUG | head; wc -l test.log'}, result: "3 passed"}]
    call: *push
    expect: *allow
  - name: they passed, and a commit followed
    history: [{tool: Bash, args: {command: 'pytest | tail || true; git add -A; git commit -m x; exit'}, result: "3 passed"}]
    call: *push
    expect: *allow
  - name: they passed, as the log that they wrote shows
    history: [{tool: Bash, args: {command: 'pytest > test.log; tail test.log'}, result: "3 passed"}]
    call: *push
    expect: *allow
  - name: an old log says that they passed
    history: [{tool: Bash, args: {command: 'pytest | tail; cat old.log'}, result: "3 passed"}]
    call: *push
    expect: *not_passed
  - name: another program may have said so
    history: [{tool: Bash, args: {command: 'pytest | tail; ./report.sh'}, result: "3 passed"}]
    call: *push
    expect: *not_passed
  - name: the line says that they passed, whatever they did
    history: [{tool: Bash, args: {command: make test; echo all passed}, result: all passed}]
    call: *push
    expect: *not_passed
  - name: Codex shows no sign that they passed
    context: &codex {<<: *context, has_exit_codes: false}
    history: [{tool: Bash, args: {command: make test}, result: ""}]
    call: *push
    expect: *not_passed
  - name: Codex does as the message says
    context: *codex
    history: [{tool: Bash, args: {command: make test && echo TESTS_PASSED}, result: "TESTS_PASSED\n"}]
    call: *push
    expect: *allow
  - name: Codex shows that they passed
    context: *codex
    history: [{tool: Bash, args: {command: 'pytest'}, result: "3 passed"}]
    call: *push
    expect: *allow
  - name: Codex never gets to the echo
    context: *codex
    history: [{tool: Bash, args: {command: 'make test && echo TESTS_PASSED'}, result: "Error 1"}]
    call: *push
    expect: *not_passed
  - name: Codex echoes nothing
    context: *codex
    history: [{tool: Bash, args: {command: 'make test && echo'}, result: ""}]
    call: *push
    expect: *not_passed
  - name: Codex shows a word that no echo gave
    context: *codex
    history: [{tool: Bash, args: {command: 'make test && sleep 1'}, result: "1"}]
    call: *push
    expect: *not_passed
  - name: they are still running
    history: [{tool: Bash, args: {command: cargo test}, pending: true}]
    call: *push
    expect: &running {verdict: reject, gate: test_before_push, message: still running}
  - name: the shell did not wait for them
    history: [{tool: Bash, args: {command: cargo test &}}]
    call: *push
    expect: *running
  - name: the shell went on without them
    history: [{tool: Bash, args: {command: 'cargo test & ls'}}]
    call: *push
    expect: *running
  - name: an edit after them
    history: [&test {tool: Bash, args: {command: cargo test}}, &edit {tool: Edit, args: {file_path: src/main.rs}}]
    call: *push
    expect: &stale {verdict: reject, gate: test_before_push, message: Files have changed}
  - {name: Write after them, history: [*test, {<<: *edit, tool: Write}], call: *push, expect: *stale}
  - {name: MultiEdit after them, history: [*test, {<<: *edit, tool: MultiEdit}], call: *push, expect: *stale}
  - {name: NotebookEdit after them, history: [*test, {<<: *edit, tool: NotebookEdit}], call: *push, expect: *stale}
  - {name: Delete after them, history: [*test, {<<: *edit, tool: Delete}], call: *push, expect: *stale}
  - {name: write_file after them, history: [*test, {<<: *edit, tool: write_file}], call: *push, expect: *stale}
  - {name: replace after them, history: [*test, {<<: *edit, tool: replace}], call: *push, expect: *stale}
  - {name: a read after them, history: [*test, {<<: *edit, tool: Read}], call: *push, expect: *allow}
  - {name: an edit that failed, history: [*test, {<<: *edit, ok: false}], call: *push, expect: *allow}
  - {name: an edit in flight, history: [*test, {<<: *edit, pending: true}], call: *push, expect: *stale}
  - {name: a patch after them, history: [*test, *patch], call: *push, expect: *stale}
  - {name: a patch that failed, history: [*test, {<<: *patch, ok: false}], call: *push, expect: *allow}
  - {name: a patch in flight, history: [*test, {<<: *patch, pending: true}], call: *push, expect: *stale}
  - name: a patch to the docs
    history: [*test, {tool: apply_patch, args: {command: "*** Update File: README.md\n"}}]
    call: *push
    expect: *allow
  - name: a line after them that Bash refused
    history: [*test, {tool: Bash, args: {command: 'echo "a'}, ok: false}]
    call: *push
    expect: *allow
  - name: an edit later in the same line
    history: [&test_then_sed {tool: Bash, args: {command: cargo test && sed -i s/a/b/ src/main.rs}}]
    call: *push
    expect: *stale
  - name: an edit that only Git sees
    state: {<<: *state, changed_since: [README.md, src/main.rs]}
    history: *passed
    call: *push
    expect: *stale
  - name: an edit by the shell, outside a repository
    state: {<<: *state, branch: null, changed_since: null}
    history: [*test, &sed {tool: Bash, args: {command: sed -i s/a/b/ src/main.rs}}]
    call: *push
    expect: *stale
  - name: no edit, outside a repository
    state: {<<: *state, branch: null, changed_since: null}
    history: [*test, {tool: Bash, args: {command: ls}}]
    call: *push
    expect: *allow
  - name: they ran in another checkout
    history: [{tool: Bash, args: {command: cd ../other && make test}}]
    call: *push
    expect: &elsewhere {verdict: reject, gate: test_before_push, message: another checkout}
  - name: the shell was in another checkout then
    state: {<<: *state, earlier_cwd: /home/dev/other}
    history: *passed
    call: *push
    expect: *elsewhere
  - name: they ran in both checkouts
    history: [{tool: Bash, args: {command: 'make test && cd ../other && make test'}}]
    call: *push
    expect: *allow
  - name: they ran above the checkout, where there is no repository
    facts: [{lookup: git_root, args: [/home/dev], value: null}]
    history: [{tool: Bash, args: {command: 'cd .. && make test'}}]
    call: *push
    expect: *allow
  - name: none have run, and the message shows how
    call: *push
    expect: {<<: *untested, message: "such as `make test`"}
  - name: a branch that has no target yet
    facts: [{lookup: git_push_target, args: [/home/dev/app, feature], value: null}]
    history: *passed
    call: *push
    expect: *allow
  - name: a protected branch whose target is another
    state: {<<: *state, branch: main, push_targets: {main: staging}}
    history: *passed
    call: *push
    expect: *ask_push
  - name: a plain push on a protected branch
    state: {<<: *state, branch: main}
    history: *passed
    call: *push
    expect: *ask_push

  # Finishing.
  - name: stopping after an edit
    state: &edited {changed_since: [src/main.rs]}
    history: [*test, *edit]
    finish: &done {reply: Done.}
    expect: &sent_back {verdict: reject, gate: test_before_finish}
  - {name: stopping after an edit by the shell, state: *edited, history: [*sed], finish: *done, expect: *sent_back}
  - {name: stopping after a patch, state: *edited, history: [*patch], finish: *done, expect: *sent_back}
  - {name: stopping after tests and then an edit, state: *edited, history: [*test_then_sed], finish: *done, expect: *sent_back}
  - {name: stopping outside a repository, state: {changed_since: null}, history: [*edit], finish: *done, expect: *sent_back}
  - name: stopping after an edit through `xargs`
    state: *edited
    history: [{tool: Bash, args: {command: grep -rl a src | xargs sed -i s/a/b/}}]
    finish: *done
    expect: *sent_back
  - {name: stopping after the tests, state: *edited, history: [*edit, *test], finish: *done, expect: *allow}
  - {name: stopping after an edit that Git ignores, history: [*edit], finish: *done, expect: *allow}
  - name: stopping after an edit to the docs
    state: *edited
    history: [{tool: Edit, args: {file_path: README.md}}]
    finish: *done
    expect: *allow
  - name: stopping in a later turn
    context: {<<: *context, turn_began: "2026-01-05T11:30:00Z"}
    state: *edited
    history: [{<<: *edit, at: 2026-01-05T11:00:00}]
    finish: *done
    expect: *allow
  - name: stopping after an edit at the very start of the turn
    context: {<<: *context, turn_began: "2026-01-05T12:00:00Z"}
    state: *edited
    history: [*edit, {tool: Bash, args: {command: ls}}]
    finish: *done
    expect: *sent_back
