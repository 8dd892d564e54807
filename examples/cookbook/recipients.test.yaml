cases:
  - name: listed domains in any case
    call: {tool: send_email, args: {to: [Ann@Example.com], cc: [bob@example.org], body: Hi}}
    expect: {verdict: allow}
  - name: an outsider on copy
    call: {tool: send_email, args: {to: [ann@example.com], cc: [eve@other.example], body: Hi}}
    expect: {verdict: reject, gate: recipients, message: Remove eve@other.example}
  - name: a longer domain
    call: {tool: send_email, args: {to: [eve@example.com.other.example], body: Hi}}
    expect: {verdict: reject, gate: recipients, message: Remove eve}
  - name: two addresses in one
    call: {tool: send_email, args: {to: ["eve@other.example, ann@example.com"], body: Hi}}
    expect: {verdict: reject, gate: recipients, message: Remove eve}
  - name: a field that the gate does not read
    call: {tool: send_email, args: {to: [ann@example.com], bcc: [eve@other.example], body: Hi}}
    expect: {verdict: reject, gate: schema}
