# A rate per signed-in user, whatever the conversation.
version: 1
tools: tools.json
writes: [send_email]
constants:
  per_hour: 20

totals:
  sent:
    tools: send_email
    key: context.user
    window: 1h

gates:
  - name: user_rate_limit
    tools: send_email
    rules:
      - require: has(context.user)
        message: Nobody is signed in. Ask the user to sign in first.
      - require: sent(context.user) < per_hour
        message: The limit is ${per_hour} emails an hour. Tell the user to try again later.
