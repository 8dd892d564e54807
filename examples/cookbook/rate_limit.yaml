# A rate per hour.
version: 1
tools: tools.json
writes: [send_email]
constants:
  per_hour: 2

gates:
  - name: rate_limit
    tools: send_email
    let:
      recent: >
        history.filter(h, h.tool == tool && (h.ok || h.pending) && now - h.at < duration('1h'))
    rules:
      - require: size(recent) < per_hour
        message: >
          The limit is ${per_hour} emails an hour. Try again at ${recent[0].at + duration('1h')}.
