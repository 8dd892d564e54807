# A budget per customer and day, whatever the conversation.
version: 1
tools: tools.json
writes: [refund]
constants:
  per_day: 500

lookups:
  order:
    params: [order_id]
    tool: get_order
    snapshot: state.orders[order_id]

totals:
  refunded:
    tools: refund
    key: order(args.order_id).owner
    amount: args.amount
    window: 24h

gates:
  - name: daily_budget
    tools: refund
    let:
      bought: order(args.order_id)
      left: per_day - refunded(bought.owner)
    rules:
      - require: bought != null
        message: There is no order ${args.order_id}. Ask the user for the right id.
      - require: args.amount <= left
        message: At most ${left} more can be refunded to this customer today. Hand the rest to a person.
