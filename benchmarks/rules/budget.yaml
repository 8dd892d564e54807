version: 1
totals:
  refunded: {tools: refund, key: args.customer, amount: args.amount, window: 24h}
gates:
  - name: daily_budget
    tools: refund
    rules:
      - require: refunded(args.customer) + args.amount <= 500
