cases:
  - name: the user gave their name and zip code
    conversation: [{role: user, text: "Mia Li, 10001."}]
    call: &find {tool: find_user_id_by_name_zip, args: {first_name: Mia, last_name: Li, zip: "10001"}}
    expect: {verdict: allow}
  - name: the agent guessed the zip code
    conversation: [{role: user, text: I am Mia Li.}]
    call: *find
    expect: {verdict: warn, gate: user_gave_identity, message: not given 10001}
  - name: the agent guessed the name
    conversation: [{role: user, text: My zip code is 10001.}]
    call: *find
    expect: {verdict: warn, gate: user_gave_identity, message: "not given Mia, Li"}
  - name: the agent guessed the email
    conversation: [{role: user, text: I am Mia Li.}]
    call: {tool: find_user_id_by_email, args: {email: mia.li@example.com}}
    expect: {verdict: warn, gate: user_gave_identity, message: not given mia.li@example.com}

  - name: a yes, and a card from the profile
    conversation: &agreed [{role: assistant, text: "Pay by card?"}, {role: user, text: "Yes, please."}]
    history: [&profile {tool: get_user_details, result: {payment_methods: {credit_card_1: {}}}}]
    call: &pay {tool: modify_pending_order_payment, args: {payment_method_id: credit_card_1}}
    expect: {verdict: allow}
  - name: a card that nobody gave
    conversation: *agreed
    call: *pay
    expect: {verdict: warn, gate: known_payment}
  - name: no yes
    conversation: [{role: user, text: Use my card.}]
    history: [*profile]
    call: *pay
    expect: {verdict: warn, gate: explicit_yes}
  - name: only the agent has said yes
    conversation: [{role: assistant, text: "Yes, I can do that."}]
    history: [*profile]
    call: *pay
    expect: {verdict: warn, gate: explicit_yes}
  - name: a card that the user gave
    conversation: [{role: user, text: "Yes, with credit_card_1."}]
    call: *pay
    expect: {verdict: allow}

  - name: a transfer that is announced
    history: [&transfer {tool: transfer_to_human_agents, args: {summary: Help}}]
    finish: &announce {reply: YOU ARE BEING TRANSFERRED TO A HUMAN AGENT. PLEASE HOLD ON.}
    expect: {verdict: allow}
  - name: a transfer in other words
    history: [*transfer]
    finish: {reply: Somebody will be with you.}
    expect: {verdict: warn, gate: transfer_message, message: End with these words}
  - name: an announcement with no transfer
    finish: *announce
    expect: {verdict: warn, gate: transfer_message, message: Call transfer_to_human_agents}
  - name: a turn with no transfer
    finish: {reply: Is there anything else?}
    expect: {verdict: allow}
