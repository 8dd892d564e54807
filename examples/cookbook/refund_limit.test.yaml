state:
  orders:
    A1: {order_id: A1, owner: ann, total: 100, refunded: 60}
cases:
  - name: all that is left
    call: {tool: refund, args: {order_id: A1, amount: 40}}
    expect: {verdict: allow}
  - name: a cent more
    call: {tool: refund, args: {order_id: A1, amount: 40.01}}
    expect: {verdict: reject, gate: refund_limit, message: at most 40}
  - name: a cent
    call: {tool: refund, args: {order_id: A1, amount: 0.01}}
    expect: {verdict: allow}
  - name: nothing
    call: {tool: refund, args: {order_id: A1, amount: 0}}
    expect: {verdict: reject, gate: refund_limit, message: more than 0}
  - name: a negative amount
    call: {tool: refund, args: {order_id: A1, amount: -5}}
    expect: {verdict: reject, gate: refund_limit, message: more than 0}
  - name: an unknown order
    call: {tool: refund, args: {order_id: Z9, amount: 5}}
    expect: {verdict: reject, gate: refund_limit, message: no order Z9}
  - name: an amount as text
    call: {tool: refund, args: {order_id: A1, amount: "90"}}
    expect: {verdict: reject, gate: refund_limit, cause: call}
