state:
  tickets:
    T1: {ticket_id: T1, requester: ann, subject: Late parcel, status: open}
    T2: {ticket_id: T2, requester: ann, subject: Wrong size, status: closed}
cases:
  - name: a legal move
    call: {tool: update_ticket, args: {ticket_id: T1, status: solved}}
    expect: {verdict: allow}
  - name: no move
    call: {tool: update_ticket, args: {ticket_id: T1, status: open}}
    expect: {verdict: allow}
  - name: a skipped step
    call: {tool: update_ticket, args: {ticket_id: T1, status: closed}}
    expect: {verdict: reject, gate: state_transition, message: open or solved}
  - name: out of a final status
    call: {tool: update_ticket, args: {ticket_id: T2, status: open}}
    expect: {verdict: reject, gate: state_transition, message: can only be closed}
  - name: an unknown ticket
    call: {tool: update_ticket, args: {ticket_id: T9, status: open}}
    expect: {verdict: reject, gate: state_transition, message: no ticket T9}
  - name: an unknown status
    call: {tool: update_ticket, args: {ticket_id: T1, status: done}}
    expect: {verdict: reject, gate: state_transition}
