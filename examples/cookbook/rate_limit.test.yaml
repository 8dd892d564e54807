now: 2024-05-15T15:00:00
cases:
  - name: a third within the hour
    history:
      - {tool: send_email, at: 2024-05-15T14:01:00}
      - {tool: send_email, at: 2024-05-15T14:50:00}
    call: {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: reject, gate: rate_limit, message: 2 emails an hour}
  - name: the first is an hour old
    history:
      - {tool: send_email, at: 2024-05-15T14:00:00}
      - {tool: send_email, at: 2024-05-15T14:50:00}
    call: {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: allow}
  - name: an email in flight counts
    history:
      - {tool: send_email, at: 2024-05-15T14:01:00}
      - {tool: send_email, at: 2024-05-15T14:50:00, ok: false, pending: true}
    call: {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: reject, gate: rate_limit, message: 2 emails an hour}
  - name: an email that failed does not
    history:
      - {tool: send_email, at: 2024-05-15T14:01:00}
      - {tool: send_email, at: 2024-05-15T14:50:00, ok: false}
    call: {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: allow}
  - name: nor does another tool
    history:
      - {tool: send_email, at: 2024-05-15T14:01:00}
      - {tool: get_ticket, at: 2024-05-15T14:50:00}
    call: {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: allow}
