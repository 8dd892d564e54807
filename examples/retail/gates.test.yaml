state: state.json
cases:
  # Who is asking
  - name: the caller's own profile
    history: [&nora {tool: find_user_id_by_email, result: nora_quill_2041}]
    call: {tool: get_user_details, args: {user_id: nora_quill_2041}}
    expect: {verdict: allow}
  - name: a user who only gave an id
    call: {tool: get_user_details, args: {user_id: nora_quill_2041}}
    expect: {verdict: reject, gate: authentication, message: not authenticated}
  - name: a search that failed
    history: [{tool: find_user_id_by_email, ok: false}]
    call: {tool: get_user_details, args: {user_id: nora_quill_2041}}
    expect: {verdict: reject, gate: authentication, message: not authenticated}
  - name: a second user who was also found
    history: [*nora, {tool: find_user_id_by_email, result: ivo_marsh_7730}]
    call: {tool: get_user_details, args: {user_id: ivo_marsh_7730}}
    expect: {verdict: reject, gate: one_user, message: Deny requests}
  - name: another user's order
    history: [*nora]
    call: {tool: get_order_details, args: {order_id: "#W5"}}
    expect: {verdict: reject, gate: one_user, message: is not an order of}
  - name: the caller's address
    history: [*nora]
    call: {tool: modify_user_address, args: {user_id: nora_quill_2041}}
    expect: {verdict: allow}
  - name: another user's address
    history: [*nora]
    call: {tool: modify_user_address, args: {user_id: ivo_marsh_7730}}
    expect: {verdict: reject, gate: one_user, message: Deny requests}
  - name: a write before the user is found
    call: {tool: modify_user_address, args: {user_id: nora_quill_2041}}
    expect: {verdict: reject, gate: authentication, message: not authenticated}
  - name: cancelling another user's order
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W5", reason: no longer needed}}
    expect: {verdict: reject, gate: one_user, message: is not an order of}

  # Cancelling
  - name: a pending order
    history: [*nora, {tool: get_order_details, args: {order_id: "#W1"}}]
    call: {tool: cancel_pending_order, args: {order_id: "#W1", reason: no longer needed}}
    expect: {verdict: allow}
  - name: no reason
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W1"}}
    expect: {verdict: reject, gate: well_formed_call, message: lacks reason}
  - name: a null reason
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W1", reason: null}}
    expect: {verdict: reject, gate: well_formed_call, message: reason as text}
  - name: an id without its hash
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: W1, reason: no longer needed}}
    expect: {verdict: reject, gate: order_status, message: no order W1}
  - name: a delivered order
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W3", reason: no longer needed}}
    expect: {verdict: reject, gate: order_status, message: Offer a return}
  - name: an order whose items were modified
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W4", reason: no longer needed}}
    expect: {verdict: reject, gate: final_after_item_change, message: have been modified}
  - name: a new address for that order
    history: [*nora]
    call: {tool: modify_pending_order_address, args: {order_id: "#W4"}}
    expect: {verdict: reject, gate: final_after_item_change, message: have been modified}
  - name: another reason
    history: [*nora]
    call: {tool: cancel_pending_order, args: {order_id: "#W1", reason: too dear}}
    expect: {verdict: reject, gate: cancellation_reason, message: not an accepted reason}
  - name: an order that was not read
    history: [*nora, {tool: get_order_details, args: {order_id: "#W2"}}]
    call: {tool: cancel_pending_order, args: {order_id: "#W1", reason: no longer needed}}
    expect: {verdict: warn, gate: must_read_before_write, message: W1 first}

  # Changing the payment
  - name: a gift card that covers the order
    history: [*nora, {tool: get_order_details, args: {order_id: "#W2"}}]
    call:
      tool: modify_pending_order_payment
      args: {order_id: "#W2", payment_method_id: gift_card_3}
    expect: {verdict: allow}
  - name: a second change
    history: [*nora, {tool: modify_pending_order_payment, args: {order_id: "#W2"}}]
    call: {tool: modify_pending_order_payment, args: {order_id: "#W2", payment_method_id: paypal_2}}
    expect: {verdict: reject, gate: once_per_order, message: only once}
  - name: another user's method
    history: [*nora]
    call: {tool: modify_pending_order_payment, args: {order_id: "#W1", payment_method_id: paypal_4}}
    expect: {verdict: reject, gate: saved_payment_method, message: paypal_4 is not in}
  - name: the original method
    history: [*nora]
    call:
      tool: modify_pending_order_payment
      args: {order_id: "#W1", payment_method_id: credit_card_1}
    expect: {verdict: reject, gate: payment_change, message: in the first place}
  - name: a gift card that falls short
    history: [*nora]
    call:
      tool: modify_pending_order_payment
      args: {order_id: "#W1", payment_method_id: gift_card_3}
    expect: {verdict: reject, gate: payment_change, message: costs $38.1}

  # Exchanging
  - name: a gift card that covers the difference to the cent
    history: [*nora, {tool: get_order_details, args: {order_id: "#W3"}}]
    call:
      tool: exchange_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: gift_card_3}
    expect: {verdict: allow}
  - name: a gift card that does not
    history: [*nora]
    call:
      tool: exchange_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101"], new_item_ids: ["103"], payment_method_id: gift_card_3}
    expect: {verdict: reject, gate: item_swap, message: difference is $24.9}
  - name: fewer new items than old
    history: [*nora]
    call:
      tool: exchange_delivered_order_items
      args:
        order_id: "#W3"
        item_ids: ["101", "201"]
        new_item_ids: ["102"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: one new item for each}
  - name: the same item
    history: [*nora]
    call:
      tool: exchange_delivered_order_items
      args:
        order_id: "#W3"
        item_ids: ["101"]
        new_item_ids: ["101"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: swapped for itself}
  - name: another product
    history: [*nora]
    call:
      tool: exchange_delivered_order_items
      args:
        order_id: "#W3"
        item_ids: ["101"]
        new_item_ids: ["202"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: not a variant}
  - name: a variant that is sold out
    history: [*nora]
    call:
      tool: exchange_delivered_order_items
      args:
        order_id: "#W3"
        item_ids: ["101"]
        new_item_ids: ["104"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: not available}
  - name: a swap in a pending order
    history: [*nora, {tool: get_order_details, args: {order_id: "#W1"}}]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101"]
        new_item_ids: ["102"]
        payment_method_id: credit_card_1
    expect: {verdict: allow}
  - name: two differences that add up
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101", "201"]
        new_item_ids: ["102", "202"]
        payment_method_id: gift_card_3
    expect: {verdict: reject, gate: item_swap, message: difference is $11.6}
  - name: lists in different orders
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101", "201"]
        new_item_ids: ["202", "102"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: not a variant}
  - name: an item that is not in the order
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["102"]
        new_item_ids: ["103"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: items_in_order, message: holds 0 of item 102}

  # Returning
  - name: both mugs to the original method
    history: [*nora, {tool: get_order_details, args: {order_id: "#W3"}}]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: ["201", "201"], payment_method_id: credit_card_1}
    expect: {verdict: allow}
  - name: no items
    history: [*nora]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: [], payment_method_id: credit_card_1}
    expect: {verdict: reject, gate: well_formed_call, message: one or more ids}
  - name: an order that has not been delivered
    history: [*nora]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W1", item_ids: ["101"], payment_method_id: gift_card_3}
    expect: {verdict: reject, gate: order_status, message: Offer to cancel}
  - name: two of an item that was bought once
    history: [*nora]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101", "101"], payment_method_id: credit_card_1}
    expect: {verdict: reject, gate: items_in_order, message: holds 1 of item 101}
  - name: a refund to a gift card
    history: [*nora, {tool: get_order_details, args: {order_id: "#W3"}}]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101"], payment_method_id: gift_card_3}
    expect: {verdict: allow}
  - name: a refund to another saved method
    history: [*nora]
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101"], payment_method_id: paypal_2}
    expect: {verdict: reject, gate: refund_method, message: cannot go to paypal_2}
