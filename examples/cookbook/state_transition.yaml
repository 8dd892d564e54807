# A legal state transition.
version: 1
tools: tools.json
writes: [update_ticket]
constants:
  transitions: {open: [solved], solved: [open, closed]}
lookups:
  ticket:
    params: [ticket_id]
    tool: get_ticket
    not_found: not found
    snapshot: state.tickets[ticket_id]

gates:
  - name: state_transition
    tools: update_ticket
    when: has(args.status)
    lock: args.ticket_id
    let:
      current: ticket(args.ticket_id)
      allowed: "[current.status] + transitions[?current.status].orValue([])"
    rules:
      - require: current != null
        message: There is no ticket ${args.ticket_id}. Ask the user for the right id.
      - require: args.status in allowed
        message: The ticket is ${current.status}, so its status can only be ${allowed.join(' or ')}.
