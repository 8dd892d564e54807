# The pack has its own cases. These are for what you add to it.
context:
  cwd: /home/dev/app
  project: /home/dev/app
  home: /home/dev
  roots: [/home/dev/app]
  scratch: [/tmp]
  protected: []
  has_exit_codes: true
# What the hook would find on the disk and in Git.
state: {files: {}, branch: feature, push_targets: {}, differences: {}, uncommitted: {}}

cases:
  - name: a push with no tests
    call: {tool: Bash, args: {command: git push}}
    expect: {verdict: reject, gate: test_before_push}
  - name: a push after the test command
    call: {tool: Bash, args: {command: make test && git push}}
    expect: {verdict: allow}
  - name: a forced push to a protected branch
    call: {tool: Bash, args: {command: git push --force origin main}}
    expect: {verdict: reject, gate: safe_push}
