# An immutable field.
version: 1
tools: tools.json
writes: [update_ticket]
lookups:
  ticket:
    params: [ticket_id]
    tool: get_ticket
    not_found: not found
    snapshot: state.tickets[ticket_id]

gates:
  - name: immutable_field
    tools: update_ticket
    when: has(args.requester)
    let:
      current: ticket(args.ticket_id)
    rules:
      - require: current != null
        message: There is no ticket ${args.ticket_id}. Ask the user for the right id.
      - require: args.requester == current.requester
        message: The requester stays ${current.requester}. Leave it out, or open a new ticket.
