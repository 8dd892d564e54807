context: {user: ann}
facts: [{lookup: sent, args: [ann], value: 19}, {lookup: sent, args: [bob], value: 20}]
cases:
  - name: the last of the hour
    call: &email {tool: send_email, args: {to: [eve@example.com], body: Hello}}
    expect: {verdict: allow}
  - name: one more
    context: {user: bob}
    call: *email
    expect: {verdict: reject, gate: user_rate_limit, message: 20 emails an hour}
  - name: nobody is signed in
    context: {}
    call: *email
    expect: {verdict: reject, gate: user_rate_limit, message: sign in}
  - name: twenty that are an hour old
    context: {user: cem}
    now: 2024-05-15T15:00:00
    history: [&old {tool: send_email, at: 2024-05-15T14:00:00}, *old, *old, *old, *old, *old, *old, *old,
              *old, *old, *old, *old, *old, *old, *old, *old, *old, *old, *old, *old]
    call: *email
    expect: {verdict: allow}
