now: 2026-01-05T12:00:00
context: {cwd: /home/dev/app/src, project: /home/dev/app}
state:
  files:
    /home/dev/app/src/main.rs: {size: 120, is_folder: false}
cases:
  - name: a new file
    call: {tool: Write, args: {file_path: /home/dev/app/NOTES.md}}
    expect: {verdict: allow}
  - name: a path that climbs out
    call: {tool: replace, args: {file_path: ../../.bashrc}}
    expect: {verdict: reject, gate: inside_project, message: /home/dev/.bashrc is outside}
  - name: a patch that moves a file out
    call: {tool: apply_patch, args: {command: "*** Update File: main.rs\n*** Move to: /etc/main.rs\n"}}
    expect: {verdict: reject, gate: inside_project, message: /etc/main.rs is outside}

  - name: overwriting a file unread
    call: {tool: write_file, args: {file_path: main.rs}}
    expect: {verdict: reject, gate: read_before_overwrite, message: Read it first}
  - name: overwriting a file that was read under another spelling
    history: [{tool: Read, args: {file_path: /home/dev/app/src/main.rs}}]
    call: {tool: Write, args: {file_path: ./main.rs}}
    expect: {verdict: allow}
  - name: a patch that adds a new file
    call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: lib.rs\n+\n*** End Patch"}}
    expect: {verdict: allow}
  - name: a patch that adds a file that exists
    call: {tool: apply_patch, args: {command: "*** Begin Patch\n*** Add File: main.rs\n+\n*** End Patch"}}
    expect: {verdict: reject, gate: read_before_overwrite, message: Update File}

  - name: a command that only mentions pushing
    call: {tool: Bash, args: {command: 'git commit -m "Explain git push"'}}
    expect: {verdict: allow}
  - name: pushing untested
    call: {tool: run_shell_command, args: {command: git add . && git push}}
    expect: {verdict: reject, gate: test_before_push, message: Run `cargo test`}
  - name: pushing after the tests pass
    history: [&passed {tool: Bash, args: {command: cargo test}, result: 3 passed; 0 failed, at: 2026-01-05T11:00:00}]
    call: &push {tool: Bash, args: {command: git push origin main}}
    expect: {verdict: allow}
  - name: the last run failed
    history: [*passed, {tool: Bash, args: {command: cargo test}, ok: false}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: have not passed}
  - name: only the output says that they failed
    history: [{tool: Bash, args: {command: pytest -q}, result: 2 failed in 0.4s}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: have not passed}
  - name: an edit after the tests
    history: [*passed, {tool: Edit, args: {file_path: main.rs}, at: 2026-01-05T11:30:00}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: Files have changed}

  - name: a pipe hides the exit code
    history: [{tool: Bash, args: {command: 'cargo test 2>&1 | tail -5'}, result: {stdout: 'test result: FAILED. 1 failed', interrupted: false}}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: have not passed}
  - name: a failure on standard error
    history: [{tool: Bash, args: {command: 'cargo test || true'}, result: {stdout: '', stderr: 'error: could not compile `app`'}}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: have not passed}
  - name: a failure in Gemini's words
    history: [{tool: Bash, args: {command: 'pytest | tail'}, result: {llmContent: 'Output: 1 error in 0.1s', error: null}}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: have not passed}
  - name: a pass in an object
    history: [{tool: Bash, args: {command: 'cargo test | tail'}, result: {stdout: 'test result: ok. 3 passed; 0 failed'}}]
    call: *push
    expect: {verdict: allow}
  - name: tests with a time limit
    history: [{tool: Bash, args: {command: 'timeout 60 cargo test'}, result: 3 passed}]
    call: *push
    expect: {verdict: allow}
  - name: tests by their path
    history: [{tool: Bash, args: {command: '.venv/bin/pytest'}, result: 3 passed}]
    call: *push
    expect: {verdict: allow}
  - name: tests behind several launchers
    history: [{tool: Bash, args: {command: 'cd app && env CI=1 timeout -k 5 2m .venv/bin/python3.12 -m pytest -q'}, result: 3 passed}]
    call: *push
    expect: {verdict: allow}
  - name: a command that only mentions the tests
    history: [{tool: Bash, args: {command: 'timeout 60 pip install pytest'}, result: done}]
    call: *push
    expect: {verdict: reject, gate: test_before_push, message: No tests have run}
