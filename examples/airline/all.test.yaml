now: 2024-05-15T15:00:00
state: state.json
cases:
  - name: the holder gave their id
    conversation: &agreed [{role: user, text: "I am nora_quill_2041. Yes, cancel MB77KD."}]
    history: [&read {tool: get_reservation_details, args: {reservation_id: MB77KD}}]
    call: &cancel {tool: cancel_reservation, args: {reservation_id: MB77KD}}
    expect: {verdict: allow}
  - name: someone else asks
    conversation: [{role: user, text: "I am someone_else_1. Yes, cancel MB77KD."}]
    history: [*read]
    call: *cancel
    expect: {verdict: warn, gate: own_reservation}
  - name: the call before it has no result yet
    conversation: *agreed
    history: [*read, {tool: get_user_details, pending: true}]
    call: *cancel
    expect: {verdict: warn, gate: one_call_at_a_time}
  - name: a first call waits for none
    conversation: *agreed
    call: *cancel
    expect: {verdict: warn, gate: must_read_before_write}
equivalent:
  - in: own_reservation
    drop: booking != null
    reason: active_reservation has already rejected a reservation that does not exist.
