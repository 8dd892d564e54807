# The rules of the airline policy that are about the conversation. They only warn: see their audit in
# docs/conversation.md. The proxy cannot serve them, which is why they are not in gates.yaml.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/airline/policy.md
mode: warn
tools: tools.json
writes: [book_reservation, cancel_reservation, send_certificate, "update_reservation_*"]

constants:
  transfer_text: YOU ARE BEING TRANSFERRED TO A HUMAN AGENT. PLEASE HOLD ON.

gates:
  - name: explicit_yes
    description: Before any write, the user confirms with an explicit yes.
    tools: [book_reservation, cancel_reservation, "update_reservation_*"]
    let:
      from_user: conversation.filter(m, m.role == 'user')
    rules:
      - require: size(from_user) > 0 && from_user[size(from_user) - 1].text.matches(r'(?i)\byes\b')
        message: List the details of this action, and get an explicit yes from the user first.
        cites: obtain explicit user confirmation (yes)

  - name: user_gave_id
    description: The user id comes from the user.
    tools: [get_user_details, book_reservation, send_certificate]
    rules:
      - require: user_said(args.user_id)
        message: The user has not given the id ${args.user_id}. Ask them for their user id.
        cites: obtain the user id from the user

  - name: known_payment
    description: A payment method is one from the user's profile, and is not made up.
    tools: [book_reservation, update_reservation_flights, update_reservation_baggages]
    let:
      ids: "tool == 'book_reservation' ? args.payment_methods.map(p, p.payment_id) : [args.payment_id]"
      unknown: ids.filter(id, !user_said(id) && !returned(id))
    rules:
      - require: size(unknown) == 0
        message: Neither the user nor a tool gave ${unknown.join(', ')}. Take the id from get_user_details.

  - name: transfer_message
    description: A transfer is a call, and then a fixed message to the user.
    cites:
      - first make a tool call to transfer_to_human_agents
      - PLEASE HOLD ON
    event: finish
    let:
      announces: reply.contains(transfer_text)
    rules:
      - when: called('transfer_to_human_agents')
        require: announces
        message: "End with these words: ${transfer_text}"
      - when: announces
        require: called('transfer_to_human_agents')
        message: Call transfer_to_human_agents before you announce a transfer.
