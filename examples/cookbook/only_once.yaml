# One refund for each order, ever.
version: 1
tools: tools.json
writes: [refund]

totals:
  refunds:
    tools: refund
    key: args.order_id

gates:
  - name: only_once
    tools: refund
    rules:
      - require: refunds(args.order_id) == 0
        message: ${args.order_id} has had its refund, or may have. Hand any other to a person.
