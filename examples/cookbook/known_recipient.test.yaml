cases:
  - name: the user gave it
    conversation: [{role: user, text: Write to Ann@Example.com.}]
    call: &email {tool: send_email, args: {to: [ann@example.com], body: Hello}}
    expect: {verdict: allow}
  - name: a ticket has it
    conversation: [{role: user, text: Answer ticket T1.}]
    history: [{tool: get_ticket, args: {ticket_id: T1}, result: {requester: ann@example.com}}]
    call: *email
    expect: {verdict: allow}
  - name: only the agent has said it
    conversation: [{role: user, text: Write to Ann.}, {role: assistant, text: "To ann@example.com, then."}]
    call: *email
    expect: {verdict: reject, gate: known_recipient, message: Nobody gave ann@example.com}
  - name: the user gave a longer one
    conversation: [{role: user, text: Write to jo.ann@example.com.au}]
    call: *email
    expect: {verdict: reject, gate: known_recipient}
  - name: a result only echoes what the agent sent
    conversation: []
    history: [{tool: get_ticket, args: {ticket_id: ann@example.com}, result: No ticket ann@example.com}]
    call: *email
    expect: {verdict: reject, gate: known_recipient}
