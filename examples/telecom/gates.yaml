# The rules of the τ²-bench telecom desk that its records can decide. See README.md beside this file.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/telecom/main_policy.md
tools: tools.json
timezone: America/New_York

writes: &writes [send_payment_request, suspend_line, resume_line, refuel_data, enable_roaming, disable_roaming]

constants:
  max_refuel_gb: 2

# One tool reads every kind of record. Several writes answer in prose, so `changed_by` tells a replay
# which records they leave out of date. `make_payment` is the user's own.
lookups:
  customer:
    params: [customer_id]
    tool: get_customer_by_id
    not_found: not found
    snapshot: state.customers.findLast(it, it.customer_id == customer_id)
    returned_by: [get_customer_by_phone, get_customer_by_name]
    changed_by: [refuel_data]
  line:
    params: [line_id]
    tool: get_details_by_id
    args: {id: line_id}
    not_found: not found
    snapshot: state.lines.findLast(it, it.line_id == line_id)
    returned_by: [suspend_line, resume_line]
  bill:
    params: [bill_id]
    tool: get_details_by_id
    args: {id: bill_id}
    not_found: not found
    snapshot: state.bills.findLast(it, it.bill_id == bill_id)
    returned_by: [get_bills_for_customer]

definitions:
  bills_with:
    params: [statuses]
    expr: customer(args.customer_id).bill_ids.filter(id, bill(id).status in statuses)

gates:
  - name: known_customer
    description: The agent has looked the customer up before it changes anything of theirs.
    tools: *writes
    rules:
      - require: >
          called('get_customer_by_id', {'customer_id': args.customer_id})
          || called('get_details_by_id', {'id': args.customer_id})
          || returned(args.customer_id, 'get_customer_by_phone')
          || returned(args.customer_id, 'get_customer_by_name')
        message: Identify the customer first, by phone number, by id, or by name and date of birth.
        cites: must first identify the customer

  - name: overdue_bill
    description: A payment is requested only for an overdue bill, and for one at a time.
    tools: send_payment_request
    lock: args.customer_id
    let:
      asked: bill(args.bill_id)
      awaited: bills_with(['Awaiting Payment'])
    rules:
      - require: asked != null && asked.customer_id == args.customer_id
        message: This customer has no bill ${args.bill_id}. List their bills, and choose the overdue one.
      - require: asked.status == 'Overdue'
        message: The status of ${args.bill_id} is ${asked.status}. Request payment only for an overdue bill.
        cites:
          - make sure it is overdue
          - always check that the bill is overdue
          - payment request for the overdue bill
      - require: size(awaited) == 0
        message: ${awaited[0]} already awaits payment. Have the user pay that first.
        cites: only have one bill in the AWAITING PAYMENT status

  - name: contract_in_force
    description: A line whose contract has ended stays suspended, even if every bill is paid.
    tools: resume_line
    let:
      resumed: line(args.line_id)
    rules:
      - require: resumed != null
        message: There is no line ${args.line_id}. Take its id from the customer's record.
      # A contract runs to the end of its last day.
      - when: resumed.?contract_end_date.hasValue()
        require: now < timestamp(resumed.contract_end_date) + duration('1d')
        message: >-
          The contract of ${args.line_id} ended on ${resumed.contract_end_date}, so you cannot lift
          its suspension. Tell the user, and transfer them to a person.
        cites: not allowed to lift the suspension

  - name: bills_paid
    description: A suspension is lifted only once every overdue bill has been paid.
    tools: resume_line
    let:
      unpaid: bills_with(['Overdue', 'Awaiting Payment'])
    rules:
      - require: customer(args.customer_id) != null
        message: There is no customer ${args.customer_id}. Look the customer up first.
      - require: size(unpaid) == 0
        message: ${unpaid.join(', ')} must be paid first. Check that it shows as paid, then resume the line.
        cites: suspension after the user has paid all their overdue bills

  - name: refuel_limit
    description: No more data is added than the desk allows.
    tools: refuel_data
    rules:
      - require: args.gb_amount > 0 && args.gb_amount <= max_refuel_gb
        message: Refuel more than 0 and at most ${max_refuel_gb} GB. Ask the user for such an amount.
        cites: can be refueled is 2GB

waived:
  - cites:
      - The current time is
      - As a telecom agent
      - Domain Basics > *
      - Customer Lookup > *
      - Line Suspension > *
      - make a payment for an overdue bill
      - This will change the status
      - After the payment is made
      - tool will not check
      - data usage per month
      - connectivity will be lost
      - You can add more data
      - outside their home network. We offer data roaming
    reason: It describes the service, and asks nothing that a call could break.
  - cites: deny user requests that are against this policy
    reason: The gates together do this.
  - cites: [Change Plan > *, use the make_payment tool]
    reason: The agent has no such tool.
  - cites:
      - give subjective recommendations
      - If you respond to the user
      - Inform the user that a payment request
      - Check their payment requests
      - before informing the user that the bill has been paid
      - how much data they want
      - Data Refueling > Confirm the price
    reason: It is about what the agent says, and when.
  - cites: [cannot be handled within the scope, try your best, If a user is traveling, enable it at no cost]
    reason: It takes a judgement of what the user wants.
