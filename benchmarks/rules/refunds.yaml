version: 1
gates:
  - name: refund_limit
    tools: [refund, locked_refund]
    rules:
      - require: args.amount <= 85
  - name: large_refund
    tools: [refund, locked_refund]
    mode: warn
    rules:
      - require: args.amount <= 80
  - name: one_at_a_time
    tools: locked_refund
    lock: args.customer
    rules:
      - require: args.amount > 0
