# With `on_error: allow`, a limit that is mistaken for an error lets the call through.
version: 1
on_error: allow
limits: {steps: 20000}
lookups:
  banned: {params: [id], snapshot: "state[id]"}
gates:
  - name: payment
    tools: pay
    rules:
      - require: args.?items.orValue([]).all(a, args.items.all(b, a + b >= 0))
      - require: args.?ids.orValue([]).all(id, banned(id) == null)
      - require: args.amount <= 100
        message: Pay less.
  - name: once
    tools: ship
    rules:
      - require: "!history.exists(h, h.tool == 'ship')"
        message: Already shipped.
