context: {user: ann}
state:
  orders:
    A1: {order_id: A1, owner: ann, total: 100, refunded: 60}
cases:
  - name: the owner
    call: {tool: cancel_order, args: {order_id: A1}}
    expect: {verdict: allow}
  - name: another user
    context: {user: bob}
    call: {tool: cancel_order, args: {order_id: A1}}
    expect: {verdict: reject, gate: ownership, message: has no order A1}
  - name: an unknown order reads the same
    call: {tool: cancel_order, args: {order_id: Z9}}
    expect: {verdict: reject, gate: ownership, message: has no order Z9}
  - name: nobody is signed in
    context: {}
    call: {tool: cancel_order, args: {order_id: A1}}
    expect: {verdict: reject, gate: ownership, message: sign in first}
  - name: the agent names a user
    context: {user: bob}
    call: {tool: cancel_order, args: {order_id: A1, user: ann}}
    expect: {verdict: reject, gate: ownership}
