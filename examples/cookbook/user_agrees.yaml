# The user confirms each cancellation themselves.
version: 1
tools: tools.json
writes: [cancel_order]

gates:
  - name: user_agrees
    tools: cancel_order
    rules:
      - require: "false"
        otherwise: confirm
        message: Cancel order ${args.order_id}?
