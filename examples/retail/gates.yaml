# The rules of the τ²-bench shop that its database or the session can decide. See README.md.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/retail/policy.md
tools: tools.json

writes: &writes
  [cancel_pending_order, "modify_pending_order_*", modify_user_address,
   return_delivered_order_items, exchange_delivered_order_items]

constants:
  cancel_reasons: [no longer needed, ordered by mistake]
  # What the gates read. The tools check the rest, such as the lines of an address.
  judged_arguments:
    cancel_pending_order: [order_id, reason]
    exchange_delivered_order_items: [order_id, item_ids, new_item_ids, payment_method_id]
    modify_pending_order_address: [order_id]
    modify_pending_order_items: [order_id, item_ids, new_item_ids, payment_method_id]
    modify_pending_order_payment: [order_id, payment_method_id]
    modify_user_address: [user_id]
    return_delivered_order_items: [order_id, item_ids, payment_method_id]

# Live, `tool` answers. With --state, `snapshot` does. Either way a missing record is null.
lookups:
  order:
    params: [order_id]
    tool: get_order_details
    not_found: not found
    snapshot: state.orders[order_id]
    returned_by: [cancel_pending_order, "modify_pending_order_*", "*_delivered_order_items"]
  user:
    params: [user_id]
    tool: get_user_details
    not_found: not found
    snapshot: state.users[user_id]
    returned_by: [modify_user_address]
  product:
    params: [product_id]
    tool: get_product_details
    not_found: not found
    snapshot: state.products[product_id]

definitions:
  # The first user whom the agent found is the one whom the conversation is with, or null.
  caller:
    expr: >
      history.map(h, h.ok && h.tool.startsWith('find_user_id_by_'), h.result)[?0].orValue(null)
  # The order that the call is about.
  purchase:
    expr: order(args.order_id)
  original_method:
    expr: purchase.payment_history[0].payment_method_id
  wallet:
    expr: user(purchase.user_id).payment_methods
  # The payment method that the call names, or null.
  method:
    expr: wallet[?args.payment_method_id].orValue(null)
  # Orders share their user's gift cards, so a call that may move a balance locks both.
  order_and_wallet:
    expr: "caller == null ? [args.order_id] : [args.order_id, caller]"
  ordered:
    params: [id]
    expr: purchase.items.filter(item, item.item_id == id)

gates:
  # The call itself

  - name: well_formed_call
    description: A write has every argument that the other gates need to judge it.
    tools: *writes
    let:
      judged: judged_arguments[?tool].orValue([])
      missing: judged.filter(name, !(name in args))
      bad_text: judged.filter(name, !name.endsWith('_ids') && type(args[name]) != string)
      bad_lists: >
        judged.filter(name, name.endsWith('_ids') && !(type(args[name]) == list
          && size(args[name]) > 0 && args[name].all(id, type(id) == string)))
    rules:
      - require: size(missing) == 0
        message: The call lacks ${missing.join(', ')}. Add what is missing and try again.
      - require: size(bad_text) == 0
        message: Give ${bad_text.join(' and ')} as text and try again.
      - require: size(bad_lists) == 0
        message: Give ${bad_lists.join(' and ')} as a list of one or more ids, each as text.

  # Who is asking

  - name: authentication
    description: The agent finds the user by email, or by name and zip code, before it helps them.
    tools: ["get_*", list_all_product_types, "cancel_*", "modify_*", "*_delivered_order_items"]
    rules:
      - require: caller != null
        message: >
          The user is not authenticated, even if they gave a user id. Ask for their email, or their
          name and zip code, and call find_user_id_by_email or find_user_id_by_name_zip first.
        cites:
          - have to authenticate the user identity
          - even when the user already provides the user id
          - Once the user has been authenticated

  - name: one_user
    description: A conversation reads and changes only the records of the user whom it is with.
    cites: only help one user per conversation
    tools: [get_user_details, get_order_details, "cancel_*", "modify_*", "*_delivered_order_items"]
    when: caller != null
    rules:
      - when: tool in ['get_user_details', 'modify_user_address']
        require: args.user_id == caller
        message: This conversation is with ${caller}. Deny requests about ${args.user_id}.
      - when: tool.contains('_order') && purchase != null
        require: purchase.user_id == caller
        message: >
          ${args.order_id} is not an order of ${caller}. Check the id against get_user_details, and
          deny requests about other users' orders.

  # The order

  - name: order_status
    description: A pending order can be cancelled or modified, a delivered one returned or exchanged.
    tools: &order_writes [cancel_pending_order, "modify_pending_order_*", "*_delivered_order_items"]
    lock: order_and_wallet
    let:
      needed: "tool.contains('_pending_') ? 'pending' : 'delivered'"
      instead: >
        {'pending': 'Offer to cancel or modify it instead.',
         'delivered': 'Offer a return or an exchange instead.'}
    rules:
      - require: purchase != null
        message: >
          There is no order ${args.order_id}. Order ids start with '#', and get_user_details lists
          the user's.
      - require: purchase.status.startsWith(needed)
        message: >
          ${args.order_id} is '${purchase.status}', and ${tool} needs it to be '${needed}'.
          ${instead[?purchase.status].orValue('Tell the user that it cannot be changed.')}
        cites:
          - only take action on pending or delivered orders
          - only be cancelled if its status is 'pending'
          - only be modified if its status is 'pending'
          - only be returned if its status is 'delivered'
          - only be exchanged if its status is 'delivered'

  # The address tool does not enforce this rule. README.md shows what that does to an audit.
  - name: final_after_item_change
    description: Once its items are modified, an order cannot be modified again or cancelled.
    tools: [cancel_pending_order, "modify_pending_order_*"]
    when: purchase != null
    lock: args.order_id
    rules:
      - require: purchase.status != 'pending (item modified)'
        message: >
          The items of ${args.order_id} have been modified, so it can no longer be changed or
          cancelled. Tell the user. On other orders, change the address and payment before the items.
        cites: not be able to modify or cancel the order anymore

  - name: once_per_order
    description: Each tool that modifies or exchanges is used once on an order.
    tools: ["modify_pending_order_*", exchange_delivered_order_items]
    lock: args.order_id
    rules:
      - require: "!called(tool, {'order_id': args.order_id})"
        message: >
          ${tool} has already been used on ${args.order_id}. Tell the user that this change can be
          made only once.
        cites:
          - only be called once per order
          - This action can only be called once

  - name: cancellation_reason
    description: An order is cancelled for one of two reasons.
    tools: [cancel_pending_order]
    rules:
      - require: args.reason in cancel_reasons
        message: >
          '${args.reason}' is not an accepted reason. Ask the user whether the order is
          '${cancel_reasons.join("' or '")}'. If it is neither, do not cancel.
        cites:
          - either 'no longer needed' or 'ordered by mistake'
          - Other reasons are not acceptable

  # Items

  - name: items_in_order
    description: The items are in the order, as many times as the call lists them.
    tools: [modify_pending_order_items, "*_delivered_order_items"]
    when: purchase != null
    lock: args.order_id
    let:
      extra: >
        args.item_ids.filter(id, size(args.item_ids.filter(other, other == id)) > size(ordered(id)))
    rules:
      - require: size(extra) == 0
        message: >
          ${args.order_id} holds ${size(ordered(extra[0]))} of item ${extra[0]}, fewer than the call
          lists. Choose from ${purchase.items.map(item, item.item_id).join(', ')}.

  - name: item_swap
    description: >
      An item is swapped for another available variant of its product, and a gift card that pays
      the difference covers it.
    tools: [modify_pending_order_items, exchange_delivered_order_items]
    when: purchase != null && args.item_ids.all(id, size(ordered(id)) > 0)
    lock: order_and_wallet
    let:
      old: args.item_ids.map(id, ordered(id)[0])
      variants: old.map(item, product(item.product_id).variants)
      unchanged: >
        args.item_ids.filter(id, args.new_item_ids.exists(i, new, new == id && old[i].item_id == id))
      foreign: >
        args.new_item_ids.filter(id,
          args.new_item_ids.exists(i, new, new == id && !(id in variants[i])))
      chosen: args.new_item_ids.map(id, variants.filter(those, id in those)[0][id])
      sold_out: chosen.map(variant, !variant.available, variant.item_id)
      difference: chosen.map(variant, variant.price).sum() - old.map(item, item.price).sum()
    rules:
      - require: size(args.new_item_ids) == size(old)
        message: >
          item_ids has ${size(old)} and new_item_ids has ${size(args.new_item_ids)}. Give one new
          item for each old one, in the same order.
      - require: size(unchanged) == 0
        message: >
          Item ${unchanged[0]} would be swapped for itself. Leave it out, or ask the user to choose
          different options.
        cites:
          - Modify items > of different product option
          - Exchange delivered order > of different product option
      - require: size(foreign) == 0
        message: >
          Item ${foreign[0]} is not a variant of the product that it would replace. Choose one that
          get_product_details lists, and keep both lists in the same order.
        cites:
          - Modify items > any change of product types
          - Exchange delivered order > any change of product types
      - require: size(sold_out) == 0
        message: Item ${sold_out[0]} is not available. Ask the user to choose a variant that is.
        cites:
          - Modify items > an available new item
          - Exchange delivered order > an available new item
      - when: method != null && method.source == 'gift_card'
        require: method.balance >= difference
        message: >
          ${args.payment_method_id} holds $${method.balance}, and the difference is $${difference}.
          Ask the user for another payment method.
        cites:
          - Modify items > enough balance
          - Exchange delivered order > enough balance

  # Money

  - name: saved_payment_method
    description: Money moves only through a payment method in the user's profile.
    tools: [modify_pending_order_items, modify_pending_order_payment, "*_delivered_order_items"]
    when: purchase != null
    rules:
      - require: method != null
        message: >
          ${args.payment_method_id} is not in the user's profile. Ask them to choose one that
          get_user_details lists.
        cites:
          - Modify items > must provide a payment method
          - Exchange delivered order > must provide a payment method
          - needs to provide a payment method

  - name: payment_change
    description: The new payment method differs from the original, and a gift card covers the total.
    tools: [modify_pending_order_payment]
    when: purchase != null && method != null
    lock: order_and_wallet
    let:
      total: purchase.items.map(item, item.price).sum()
    rules:
      - require: args.payment_method_id != original_method
        message: >
          ${args.order_id} was paid with ${original_method} in the first place. Ask the user for a
          different method, or leave it as it is.
        cites: different from the original payment method
      - when: method.source == 'gift_card'
        require: method.balance >= total
        message: >
          ${args.payment_method_id} holds $${method.balance}, and the order costs $${total}. Ask the
          user for another payment method; the total cannot be split.
        cites: enough balance to cover the total amount

  - name: refund_method
    description: A refund goes to the original payment method or to a gift card.
    tools: [return_delivered_order_items]
    when: purchase != null && method != null
    rules:
      - require: args.payment_method_id == original_method || method.source == 'gift_card'
        message: >
          The refund cannot go to ${args.payment_method_id}. Offer ${original_method}, which paid
          for the order, or a gift card in the user's profile.
        cites: original payment method, or an existing gift card

  # Procedure

  - name: must_read_before_write
    description: The agent has checked an order's status before it acts on it.
    tools: *order_writes
    # A write can be right without a read, so this gate only warns.
    mode: warn
    rules:
      - require: "called('get_order_details', {'order_id': args.order_id})"
        message: Call get_order_details for ${args.order_id} first, then try again.
        cites:
          - Cancel pending order > check its status before
          - Modify pending order > check its status before
          - Return delivered order > check its status before
          - Exchange delivered order > check its status before
