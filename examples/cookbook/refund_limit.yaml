# A refund no larger than the order.
version: 1
tools: tools.json
writes: [refund]
lookups:
  order:
    params: [order_id]
    tool: get_order
    not_found: not found
    snapshot: state.orders[order_id]

gates:
  - name: refund_limit
    tools: refund
    lock: args.order_id
    let:
      bought: order(args.order_id)
      left: bought.total - bought.refunded
    rules:
      - require: args.amount > 0
        message: A refund must be more than 0, not ${args.amount}.
      - require: bought != null
        message: There is no order ${args.order_id}. Ask the user for the right id.
      - require: args.amount <= left
        message: Refund at most ${left}, which is what is left of ${args.order_id}.
