cases:
  - name: the user gave their id
    conversation: [{role: user, text: I am mia_li_3668.}]
    call: &read {tool: get_user_details, args: {user_id: mia_li_3668}}
    expect: {verdict: allow}
  - name: the agent guessed it
    conversation: [{role: user, text: I am Mia Li.}]
    call: *read
    expect: {verdict: warn, gate: user_gave_id}

  - name: a yes, and a card from the profile
    conversation: &agreed [{role: assistant, text: "One bag, $50?"}, {role: user, text: "Yes, please."}]
    history: [&profile {tool: get_user_details, result: {payment_methods: {credit_card_1: {}}}}]
    call: &bags {tool: update_reservation_baggages, args: {payment_id: credit_card_1}}
    expect: {verdict: allow}
  - name: a card that nobody gave
    conversation: *agreed
    call: *bags
    expect: {verdict: warn, gate: known_payment}
  - name: the yes was to something earlier
    conversation: [{role: user, text: "Yes."}, {role: assistant, text: Done.}, {role: user, text: Add a bag.}]
    history: [*profile]
    call: *bags
    expect: {verdict: warn, gate: explicit_yes}
  - name: only the agent has said yes
    conversation: [{role: assistant, text: "Yes, I can do that."}]
    history: [*profile]
    call: *bags
    expect: {verdict: warn, gate: explicit_yes}
  - name: a card that the user gave
    conversation: [{role: user, text: "Yes, with credit_card_1."}]
    call: *bags
    expect: {verdict: allow}
  - name: a booking with a card that nobody gave
    conversation: [{role: user, text: "Yes, book it for mia_li_3668."}]
    history: [*profile]
    call:
      tool: book_reservation
      args: {user_id: mia_li_3668, payment_methods: [{payment_id: credit_card_1}, {payment_id: gift_card_2}]}
    expect: {verdict: warn, gate: known_payment, message: gave gift_card_2}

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
