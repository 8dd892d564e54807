cases:
  - name: a case has nobody to ask, so it ends at the hold
    call: {tool: cancel_order, args: {order_id: A1}}
    expect: {verdict: hold, gate: user_agrees, message: "Cancel order A1?"}
