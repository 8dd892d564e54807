version: 1
lookups:
  balance: {params: [account]}
status:
  registry: ../service/registry.yaml
gates:
  - name: payment_cap
    tools: pay
    rules:
      - require: args.amount <= 100
        message: ${args.amount} is over 100.
  - name: covered_refund
    tools: refund
    rules:
      - require: args.amount <= balance(args.account).amount
        message: ${args.account} cannot cover it.
  - name: closing
    tools: close
    rules:
      - require: "false"
        otherwise: ask
        message: Closing ${args.account} needs approval.
  - name: unusual_transfer
    tools: transfer
    mode: warn
    rules:
      - require: args.amount <= 10
        message: ${args.amount} is unusual.
  - name: transfer_cap
    tools: transfer
    rules:
      - require: args.amount <= 100
        message: Transfer less.
  - name: known_payee
    tools: transfer
    rules:
      - require: args.?to.orValue('') != 'stranger'
        message: The payee is unknown.
