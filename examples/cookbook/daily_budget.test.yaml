now: 2024-05-15T15:00:00
state:
  orders:
    A1: {order_id: A1, owner: ann, total: 900, refunded: 0}
    A2: {order_id: A2, owner: ann, total: 900, refunded: 0}
    B1: {order_id: B1, owner: bob, total: 900, refunded: 0}
cases:
  - name: up to the budget
    facts: [{lookup: refunded, args: [ann], value: 400}]
    call: {tool: refund, args: {order_id: A1, amount: 100}}
    expect: {verdict: allow}
  - name: over it, with another order of the same customer
    history: [{tool: refund, args: {order_id: A1, amount: 400}, at: 2024-05-14T15:01:00}]
    call: {tool: refund, args: {order_id: A2, amount: 101}}
    expect: {verdict: reject, gate: daily_budget, message: At most 100 more}
  - name: that refund is a day old
    history: [{tool: refund, args: {order_id: A1, amount: 400}, at: 2024-05-14T15:00:00}]
    call: {tool: refund, args: {order_id: A2, amount: 500}}
    expect: {verdict: allow}
  - name: it was for another customer
    history: [{tool: refund, args: {order_id: B1, amount: 400}}]
    call: {tool: refund, args: {order_id: A2, amount: 500}}
    expect: {verdict: allow}
  - name: it failed
    history: [{tool: refund, args: {order_id: A1, amount: 400}, ok: false}]
    call: {tool: refund, args: {order_id: A2, amount: 500}}
    expect: {verdict: allow}
  - name: its outcome is unknown
    history: [{tool: refund, args: {order_id: A1, amount: 400}, pending: true}]
    call: {tool: refund, args: {order_id: A2, amount: 500}}
    expect: {verdict: reject, gate: daily_budget, message: At most 100 more}
  - name: a negative amount, which would make room
    call: {tool: refund, args: {order_id: A1, amount: -400}}
    expect: {verdict: reject, gate: daily_budget, cause: call}
  - name: no such order
    call: {tool: refund, args: {order_id: Z9, amount: 1}}
    expect: {verdict: reject, gate: daily_budget, message: no order Z9}
