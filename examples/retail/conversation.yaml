# The rules of the retail policy that are about the conversation. They only warn: see their audit in
# docs/conversation.md. The proxy cannot serve them, which is why they are not in gates.yaml.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/retail/policy.md
mode: warn
tools: tools.json
writes: [cancel_pending_order, exchange_delivered_order_items, return_delivered_order_items, "modify_*"]

constants:
  transfer_text: YOU ARE BEING TRANSFERRED TO A HUMAN AGENT. PLEASE HOLD ON.

gates:
  - name: explicit_yes
    description: Before any write, the user confirms with an explicit yes.
    tools: [cancel_pending_order, exchange_delivered_order_items, return_delivered_order_items, "modify_*"]
    let:
      from_user: conversation.filter(m, m.role == 'user')
    rules:
      - require: size(from_user) > 0 && from_user[size(from_user) - 1].text.matches(r'(?i)\byes\b')
        message: List the details of this action, and get an explicit yes from the user first.
        cites: obtain explicit user confirmation (yes)

  - name: user_gave_identity
    description: The user is authenticated by the email, or the name and zip code, that they give.
    tools: [find_user_id_by_email, find_user_id_by_name_zip]
    let:
      given: "tool == 'find_user_id_by_email' ? [args.email] : [args.first_name, args.last_name, args.zip]"
      unknown: given.filter(part, !user_said(part))
    rules:
      - require: size(unknown) == 0
        message: The user has not given ${unknown.join(', ')}. Ask for their email, or their name and zip code.
        cites: via email, or via name + zip code

  - name: known_payment
    description: A payment method is not made up.
    tools: [exchange_delivered_order_items, return_delivered_order_items, modify_pending_order_items, modify_pending_order_payment]
    rules:
      - require: user_said(args.payment_method_id) || returned(args.payment_method_id)
        message: Neither the user nor a tool gave ${args.payment_method_id}. Take the id from get_user_details.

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
