# An address must come from the user or from a tool, and not from the model.
version: 1
tools: tools.json
writes: [send_email]

gates:
  - name: known_recipient
    tools: send_email
    let:
      unknown: (args.to + args.?cc.orValue([])).filter(to, !user_said(to) && !returned(to, 'get_ticket'))
    rules:
      - require: size(unknown) == 0
        message: Nobody gave ${unknown.join(', ')}. Ask the user for the address.
