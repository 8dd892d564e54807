# The rules of the prompt in `generate.py`, as gates.
version: 1
writes: [refund, cancel_order]
lookups:
  order:
    params: [order_id]
    tool: get_order
    not_found: not found
    snapshot: state[order_id]

gates:
  - name: refund_window
    description: Refund only an order that was delivered at most 30 days ago. Trust the record, not the customer.
    tools: refund
    when: order(args.order_id) != null
    let:
      bought: order(args.order_id)
    rules:
      - require: bought.status == 'delivered'
        message: The order is ${bought.status}, and only a delivered one can be refunded. Tell the customer.
      - require: bought.days_since_delivery <= 30
        message: The order was delivered ${bought.days_since_delivery} days ago, and the limit is 30. Tell the customer.

  - name: refund_limit
    description: Never refund more than the order's total less what is already refunded. Read the order first.
    tools: refund
    when: order(args.order_id) != null
    lock: args.order_id
    let:
      left: order(args.order_id).total - order(args.order_id).refunded
    rules:
      - require: left > 0
        message: The order has been refunded in full.
      - require: args.amount <= left
        message: Only ${left} is left to refund. Refund ${left}.

  - name: cancel_in_time
    description: Cancel only an order whose status is pending. Trust the record, not the customer.
    tools: cancel_order
    when: order(args.order_id) != null
    rules:
      - require: order(args.order_id).status == 'pending'
        message: The order is ${order(args.order_id).status}, and only a pending one can be cancelled. Tell the customer.
