# An allow-list of recipients.
version: 1
tools: tools.json
writes: [send_email]

gates:
  # The rule reads `to` and `cc`. The schema refuses any other field, such as a `bcc`.
  - name: schema
    tools: send_email
    schema: true

  - name: recipients
    tools: send_email
    let:
      outsiders: >
        (args.to + args.?cc.orValue([])).filter(address,
          !address.lowerAscii().matches('^[a-z0-9._+-]+@example[.](com|org)$'))
    rules:
      - require: size(outsiders) == 0
        message: Remove ${outsiders.join(', ')}. Give plain addresses at example.com or example.org.
