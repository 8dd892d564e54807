version: 1
lock_timeout: 10m
lookups:
  balance: {params: [account]}
status:
  registry: registry.yaml
gates:
  - name: payment_cap
    tools: pay
    rules:
      - require: args.amount <= 100
        message: ${args.amount} is over 100. Pay less.
  - name: covered_refund
    tools: refund
    rules:
      - require: context.user == args.account
        message: ${context.user} does not own ${args.account}.
      - require: args.amount <= balance(args.account)
        message: The balance is ${balance(args.account)}.
  - name: one_edit
    tools: edit
    lock: args.account
    rules:
      - require: "!history.exists(h, h.tool == 'edit' && h.ok)"
        message: It has been edited.

  # This always rejects, with a message that shows the test what rules see.
  - name: history_probe
    tools: show_history
    let:
      seen: "history.map(h, [h.tool, h.pending ? 'pending' : h.ok ? 'ok' : 'failed', h.result])"
    rules:
      - require: "false"
        message: ${seen == args.expected} ${seen}
