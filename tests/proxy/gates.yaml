version: 1
max_rejections: 1000
lock_timeout: 10m
lookups:
  balance:
    params: [account]
    tool: get_balance
    args: {account_id: account}
    not_found: not found
    timeout: 10m
gates:
  - name: payment_cap
    tools: pay
    rules:
      - require: args.amount <= 100
        message: ${args.amount} is over 100. Pay less.
  - name: covered_refund
    tools: refund
    lock: args.account
    rules:
      - require: args.amount <= balance(args.account)
        message: The balance is ${balance(args.account)}.
  - name: one_edit_at_a_time
    tools: edit
    lock: args.account
    rules:
      - require: args.account != 'frozen'
  - name: covered_merge
    tools: merge
    rules:
      - require: balance(args.left) + balance(args.right) >= 0

  # These always reject, with a message that shows the test what rules see.
  - name: history_probe
    tools: compare_history
    let:
      seen: "history.map(h, [h.tool, h.pending ? 'pending' : h.ok ? 'ok' : 'failed', h.result])"
    rules:
      - require: "false"
        message: ${seen == args.expected} ${seen}
  - name: fact_probe
    tools: compare_fact
    rules:
      - require: "false"
        message: ${balance('a') == args.expected} ${balance('a')}
  - name: caller_probe
    tools: show_caller
    rules:
      - require: "false"
        message: ${session} ${context.?user.orValue('nobody')}
