now: 2025-02-25T12:08:00
state: state.json
cases:
  - name: a write for a customer who was not looked up
    call: &roam {tool: enable_roaming, args: {customer_id: C1, line_id: L1}}
    expect: {verdict: reject, gate: known_customer}
  - name: a customer who was looked up by id
    history: [{tool: get_customer_by_id, args: {customer_id: C1}}]
    call: *roam
    expect: {verdict: allow}
  - name: a customer whose details were read
    history: [{tool: get_details_by_id, args: {id: C1}}]
    call: *roam
    expect: {verdict: allow}
  - name: a customer who was found by phone
    history: [{tool: get_customer_by_phone, result: {customer_id: C1}}]
    call: *roam
    expect: {verdict: allow}
  - name: only another customer was looked up
    history: [{tool: get_customer_by_id, args: {customer_id: C2}}, {tool: get_details_by_id, args: {id: C2}}]
    call: *roam
    expect: {verdict: reject, gate: known_customer}
  - name: a request for an overdue bill
    history: &found [{tool: get_customer_by_name, result: [C1, C2, C3, C9]}]
    call: {tool: send_payment_request, args: {customer_id: C2, bill_id: B2}}
    expect: {verdict: allow}
  - name: a request for another customer's bill
    history: *found
    call: {tool: send_payment_request, args: {customer_id: C1, bill_id: B2}}
    expect: {verdict: reject, gate: overdue_bill, message: has no bill}
  - name: a request for a bill that does not exist
    history: *found
    call: {tool: send_payment_request, args: {customer_id: C1, bill_id: B9}}
    expect: {verdict: reject, gate: overdue_bill, message: has no bill B9}
  - name: a request for a bill that is paid
    history: *found
    call: {tool: send_payment_request, args: {customer_id: C1, bill_id: B1}}
    expect: {verdict: reject, gate: overdue_bill, message: is Paid}
  - name: a second request
    history: *found
    call: {tool: send_payment_request, args: {customer_id: C3, bill_id: B3}}
    expect: {verdict: reject, gate: overdue_bill, message: B4 already awaits}
  - name: resuming on the contract's last day
    history: *found
    call: {tool: resume_line, args: {customer_id: C1, line_id: L1}}
    expect: {verdict: allow}
  - name: resuming on the day after
    history: *found
    call: {tool: resume_line, args: {customer_id: C1, line_id: L2}}
    expect: {verdict: reject, gate: contract_in_force, message: ended on 2025-02-24}
  - name: resuming at midnight, as the last day ends
    now: 2025-02-26T00:00:00
    history: *found
    call: {tool: resume_line, args: {customer_id: C1, line_id: L1}}
    expect: {verdict: reject, gate: contract_in_force, message: ended on 2025-02-25}
  - name: resuming a line that does not exist
    history: *found
    call: {tool: resume_line, args: {customer_id: C1, line_id: L9}}
    expect: {verdict: reject, gate: contract_in_force, message: no line}
  - name: resuming with a bill overdue
    history: *found
    call: {tool: resume_line, args: {customer_id: C2, line_id: L3}}
    expect: {verdict: reject, gate: bills_paid, message: B2 must be paid}
  - name: resuming while a payment is awaited
    facts: [{lookup: bill, args: [B2], value: {customer_id: C2, status: Awaiting Payment}}]
    history: *found
    call: {tool: resume_line, args: {customer_id: C2, line_id: L3}}
    expect: {verdict: reject, gate: bills_paid, message: B2 must be paid}
  - name: resuming for a customer who has gone
    history: *found
    call: {tool: resume_line, args: {customer_id: C9, line_id: L1}}
    expect: {verdict: reject, gate: bills_paid, message: no customer}
  - name: refuelling to the limit
    history: *found
    call: {tool: refuel_data, args: {customer_id: C1, line_id: L1, gb_amount: 2}}
    expect: {verdict: allow}
  - name: refuelling past it
    history: *found
    call: {tool: refuel_data, args: {customer_id: C1, line_id: L1, gb_amount: 2.5}}
    expect: {verdict: reject, gate: refuel_limit}
  - name: refuelling half a gigabyte
    history: *found
    call: {tool: refuel_data, args: {customer_id: C1, line_id: L1, gb_amount: 0.5}}
    expect: {verdict: allow}
  - name: refuelling nothing
    history: *found
    call: {tool: refuel_data, args: {customer_id: C1, line_id: L1, gb_amount: 0}}
    expect: {verdict: reject, gate: refuel_limit}
