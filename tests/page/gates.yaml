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
