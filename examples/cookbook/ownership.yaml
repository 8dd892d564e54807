# Ownership by the signed-in user.
version: 1
tools: tools.json
writes: [cancel_order]
lookups:
  order:
    params: [order_id]
    tool: get_order
    not_found: not found
    snapshot: state.orders[order_id]

gates:
  - name: ownership
    tools: cancel_order
    let:
      bought: order(args.order_id)
    rules:
      - require: has(context.user)
        message: Nobody is signed in. Ask the user to sign in first.
      - require: bought != null && bought.owner == context.user
        message: The user has no order ${args.order_id}. Ask them to check the id.
