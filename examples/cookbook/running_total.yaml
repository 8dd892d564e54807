# A running total per session.
version: 1
tools: tools.json
writes: [refund]
constants:
  cap: 500

gates:
  - name: running_total
    tools: refund
    let:
      spent: history.filter(h, h.tool == tool && (h.ok || h.pending)).map(h, h.args.amount).sum()
    rules:
      - require: args.amount > 0
        message: A refund must be more than 0, not ${args.amount}.
      - require: spent + args.amount <= cap
        message: Refund at most ${cap - spent} more in this conversation.
