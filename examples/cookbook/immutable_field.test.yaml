state:
  tickets:
    T1: {ticket_id: T1, requester: ann, subject: Late parcel, status: open}
cases:
  - name: another field
    call: {tool: update_ticket, args: {ticket_id: T1, subject: Lost parcel}}
    expect: {verdict: allow}
  - name: the same requester
    call: {tool: update_ticket, args: {ticket_id: T1, requester: ann}}
    expect: {verdict: allow}
  - name: a new requester
    call: {tool: update_ticket, args: {ticket_id: T1, requester: bob}}
    expect: {verdict: reject, gate: immutable_field, message: stays ann}
  - name: an unknown ticket
    call: {tool: update_ticket, args: {ticket_id: T9, requester: bob}}
    expect: {verdict: reject, gate: immutable_field, message: no ticket T9}
  - name: clearing the field
    call: {tool: update_ticket, args: {ticket_id: T1, requester: null}}
    expect: {verdict: reject, gate: immutable_field}
