state: state.json

# These guards matter only where a gate runs without those before it, as in an audit.
equivalent:
  - in: one_user
    drop: caller != null
    reason: authentication has already rejected a call with no caller.
  - in:
      [final_after_item_change, items_in_order, item_swap, saved_payment_method, payment_change,
       refund_method]
    drop: purchase != null
    reason: order_status has already rejected an order that does not exist.
  - in: item_swap
    drop: args.item_ids.all(id, size(ordered(id)) > 0)
    reason: &in_order items_in_order has already rejected an item that is not in the order.
  - in: item_swap
    from: purchase != null && args.item_ids.all(id, size(ordered(id)) > 0)
    to: purchase != null || args.item_ids.all(id, size(ordered(id)) > 0)
    reason: *in_order
  - {in: item_swap, from: args.item_ids.all, to: args.item_ids.exists, reason: *in_order}
  - {in: item_swap, from: size(ordered(id)) > 0, to: size(ordered(id)) >= 0, reason: *in_order}
  - in: [payment_change, refund_method]
    drop: method != null
    reason: &saved saved_payment_method has already rejected a method that is not in the profile.
  - in: [payment_change, refund_method]
    from: purchase != null && method != null
    to: purchase != null || method != null
    reason: *saved

cases:
  # The call itself
  - name: a cancellation with no arguments
    call: {tool: cancel_pending_order}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks order_id, reason."}
  - name: an exchange with no arguments
    call: {tool: exchange_delivered_order_items}
    expect:
      verdict: reject
      gate: well_formed_call
      message: lacks order_id, item_ids, new_item_ids, payment_method_id.
  - name: a new address for an order with no arguments
    call: {tool: modify_pending_order_address}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks order_id."}
  - name: a swap with no arguments
    call: {tool: modify_pending_order_items}
    expect:
      verdict: reject
      gate: well_formed_call
      message: lacks order_id, item_ids, new_item_ids, payment_method_id.
  - name: a change of payment with no arguments
    call: {tool: modify_pending_order_payment}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks order_id, payment_method_id."}
  - name: a new address for the user with no arguments
    call: {tool: modify_user_address}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks user_id."}
  - name: a return with no arguments
    call: {tool: return_delivered_order_items}
    expect:
      verdict: reject
      gate: well_formed_call
      message: lacks order_id, item_ids, payment_method_id.
  - name: an item that is not in a list
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: "101", payment_method_id: credit_card_1}
    expect: {verdict: reject, gate: well_formed_call, message: item_ids as a list}
  - name: a second item as a number
    call:
      tool: return_delivered_order_items
      args: {order_id: "#W3", item_ids: ["101", 201], payment_method_id: credit_card_1}
    expect: {verdict: reject, gate: well_formed_call, message: each as text}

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
  - name: a search that failed, then one that found the user
    history: [{tool: find_user_id_by_email, ok: false, result: "Error: user not found"}, *nora]
    call: {tool: get_user_details, args: {user_id: nora_quill_2041}}
    expect: {verdict: allow}
  - name: a call that is no search
    history: [{tool: calculate, args: {expression: 2 + 2}, result: 4}]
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
  - name: an order by mistake
    history: [*nora, {tool: get_order_details, args: {order_id: "#W1"}}]
    call: {tool: cancel_pending_order, args: {order_id: "#W1", reason: ordered by mistake}}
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
  - name: a change after one to another order
    history:
      - *nora
      - {tool: modify_pending_order_payment, args: {order_id: "#W1"}}
      - {tool: get_order_details, args: {order_id: "#W2"}}
    call: {tool: modify_pending_order_payment, args: {order_id: "#W2", payment_method_id: paypal_2}}
    expect: {verdict: allow}
  - name: a gift card that covers the order to the cent
    facts:
      - lookup: user
        args: [nora_quill_2041]
        value: {payment_methods: {gift_card_3: {source: gift_card, balance: 38.1}}}
    history: [*nora, {tool: get_order_details, args: {order_id: "#W1"}}]
    call:
      tool: modify_pending_order_payment
      args: {order_id: "#W1", payment_method_id: gift_card_3}
    expect: {verdict: allow}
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
  - name: a swap paid by another user's method
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args: {order_id: "#W1", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: paypal_4}
    expect: {verdict: reject, gate: saved_payment_method, message: paypal_4 is not in}
  - name: the second of two items is the same
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101", "201"]
        new_item_ids: ["102", "201"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: Item 201 would be swapped for itself}
  - name: the second of two items is another product
    history: [*nora]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101", "201"]
        new_item_ids: ["102", "103"]
        payment_method_id: credit_card_1
    expect: {verdict: reject, gate: item_swap, message: Item 103 is not a variant}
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
  - name: one kettle becomes what the other was
    facts:
      - lookup: order
        args: ["#W1"]
        value:
          user_id: nora_quill_2041
          status: pending
          items:
            - {product_id: "10", item_id: "101", price: 30.1}
            - {product_id: "10", item_id: "102", price: 40.2}
    history: [*nora, {tool: get_order_details, args: {order_id: "#W1"}}]
    call:
      tool: modify_pending_order_items
      args:
        order_id: "#W1"
        item_ids: ["101", "102"]
        new_item_ids: ["102", "103"]
        payment_method_id: credit_card_1
    expect: {verdict: allow}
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
