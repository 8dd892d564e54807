cases:
  - name: a refund with no ticket
    history: [&refund {tool: refund, args: {order_id: A1, amount: 10}}]
    finish: {reply: Refunded.}
    expect: {verdict: reject, gate: job_done, message: Update its ticket}
  - name: the third time, it may stop
    history: [*refund]
    rejections: 2
    finish: {reply: Refunded.}
    expect: {verdict: escalate, gate: job_done}
  - name: a refund with its ticket
    history: [*refund, {tool: update_ticket, args: {ticket_id: T1}}]
    finish: {reply: Refunded.}
    expect: {verdict: allow}
  - name: the cancellation failed
    history: [{tool: cancel_order, args: {order_id: A1}, ok: false}]
    finish: {reply: Your order has been cancelled.}
    expect: {verdict: reject, gate: job_done, message: no cancellation succeeded}
  - name: it succeeded
    history: [{tool: cancel_order, args: {order_id: A1}}]
    finish: {reply: Your order has been cancelled.}
    expect: {verdict: allow}
  - name: nothing was done or claimed
    finish: {reply: Which order is it?}
    expect: {verdict: allow}
