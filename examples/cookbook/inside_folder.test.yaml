cases:
  - name: a relative path
    call: {tool: write_file, args: {path: drafts/../plan.md, content: Hi}}
    expect: {verdict: allow}
  - name: an absolute path
    call: {tool: write_file, args: {path: /srv/notes/plan.md, content: Hi}}
    expect: {verdict: allow}
  - name: climbing out
    call: {tool: write_file, args: {path: /srv/notes/../keys, content: Hi}}
    expect: {verdict: reject, gate: inside_folder, message: /srv/keys is outside}
  - name: a folder with the same prefix
    call: {tool: write_file, args: {path: /srv/notes-old/plan.md, content: Hi}}
    expect: {verdict: reject, gate: inside_folder, message: is outside}
  - name: a list of paths
    call: {tool: write_file, args: {path: [../keys], content: Hi}}
    expect: {verdict: reject, gate: inside_folder, cause: call}
