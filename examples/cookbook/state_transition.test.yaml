state:
  tickets:
    T1: {ticket_id: T1, requester: ann, subject: Late parcel, status: open}
    T2: {ticket_id: T2, requester: ann, subject: Wrong size, status: closed}
    T3: {ticket_id: T3, requester: ann, subject: Torn box, status: solved}
cases:
  - name: a legal move
    call: {tool: update_ticket, args: {ticket_id: T1, status: solved}}
    expect: {verdict: allow}
  - name: closing a solved ticket
    call: {tool: update_ticket, args: {ticket_id: T3, status: closed}}
    expect: {verdict: allow}
  - name: reopening it
    call: {tool: update_ticket, args: {ticket_id: T3, status: open}}
    expect: {verdict: allow}
  - name: another field
    call: {tool: update_ticket, args: {ticket_id: T2, subject: Too small}}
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
