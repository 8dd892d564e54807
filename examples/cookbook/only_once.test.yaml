now: 2024-05-15T15:00:00
cases:
  - name: the first refund of this order
    history: [{tool: refund, args: {order_id: A2, amount: 10}}]
    call: &refund {tool: refund, args: {order_id: A1, amount: 10}}
    expect: {verdict: allow}
  - name: a second, years later
    history: [{tool: refund, args: {order_id: A1, amount: 10}, at: 2019-01-01T00:00:00}]
    call: *refund
    expect: {verdict: reject, gate: only_once, message: A1 has had its refund}
  - name: the first one failed
    history: [{tool: refund, args: {order_id: A1, amount: 10}, ok: false}]
    call: *refund
    expect: {verdict: allow}
