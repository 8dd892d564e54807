cases:
  - name: up to the cap
    history: [{tool: refund, args: {order_id: A1, amount: 400}}]
    call: {tool: refund, args: {order_id: A2, amount: 100}}
    expect: {verdict: allow}
  - name: over the cap
    history: [{tool: refund, args: {order_id: A1, amount: 400}}]
    call: {tool: refund, args: {order_id: A2, amount: 101}}
    expect: {verdict: reject, gate: running_total, message: at most 100 more}
  - name: a refund in flight counts
    history: [{tool: refund, args: {order_id: A1, amount: 400}, ok: false, pending: true}]
    call: {tool: refund, args: {order_id: A2, amount: 101}}
    expect: {verdict: reject, gate: running_total, message: at most 100 more}
  - name: a failed refund does not
    history: [{tool: refund, args: {order_id: A1, amount: 400}, ok: false}]
    call: {tool: refund, args: {order_id: A2, amount: 500}}
    expect: {verdict: allow}
  - name: nor does another tool
    history: [{tool: get_order, args: {order_id: A1}}]
    call: {tool: refund, args: {order_id: A1, amount: 500}}
    expect: {verdict: allow}
  - name: a cent
    call: {tool: refund, args: {order_id: A2, amount: 0.01}}
    expect: {verdict: allow}
  - name: nothing
    call: {tool: refund, args: {order_id: A2, amount: 0}}
    expect: {verdict: reject, gate: running_total, message: more than 0}
  - name: a negative amount
    call: {tool: refund, args: {order_id: A2, amount: -400}}
    expect: {verdict: reject, gate: running_total, message: more than 0}
  - name: an amount as text
    call: {tool: refund, args: {order_id: A2, amount: "900"}}
    expect: {verdict: reject, gate: running_total, cause: call}
