# The whole airline policy: both files of gates, the rules that need both, and what no rule decides.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/airline/policy.md
include: [gates.yaml, conversation.yaml]

gates:
  - name: own_reservation
    description: A reservation is changed only for the user who holds it, and who has given their id.
    tools: [cancel_reservation, "update_reservation_*"]
    mode: warn
    when: booking != null
    rules:
      - require: user_said(booking.user_id)
        message: >
          The user has not given the id of whoever holds ${args.reservation_id}. Ask for their user
          id, and change only their own reservations.
        cites:
          - Modify flight > must provide their user id
          - Cancel flight > must provide their user id
          - Modify flight > obtain the user id and reservation id
          - Cancel flight > obtain the user id and reservation id

  - name: one_call_at_a_time
    description: A write waits for the results of the calls before it.
    tools: [book_reservation, cancel_reservation, "update_reservation_*", send_certificate]
    mode: warn
    rules:
      - require: size(history) == 0 || !history[size(history) - 1].pending
        message: Make one call at a time. Read the result of the last, then try again.
        cites: only make one tool call at a time

waived:
  - cites: [The current time is, you can help users, You also handle, Domain Basic > *, Even a human agent]
    reason: It describes the airline, and asks nothing of the agent.
  - cites: deny user requests that are against this policy
    reason: The gates together do this.
  - cites:
      - must be the same across all the flights
      - All passengers must fly the same flights
      - must remain the same across all the flights
      - cannot add insurance after initial booking
    reason: No tool has an argument with which to break it.
  - cites:
      - remaining amount of a travel certificate
      - Each extra baggage is 50 dollars
      - "30 dollars per passenger"
      - their prices will not be updated
      - required to pay for the difference
      - refunded the difference
      - refund will go to original payment methods
    reason: The tools work out prices and refunds.
  - cites:
      - obtain the reason for cancellation
      - reason for cancellation is covered by insurance
    reason: No argument or record holds the reason.
  - cites:
      - give subjective recommendations
      - should not respond to the user simultaneously
      - If you respond to the user
      - must list the action details
      - should then ask for the trip type
      - ask if the user wants to buy
      - Modify flight > should help locate it
      - Cancel flight > should help locate it
      - Do not proactively offer
    reason: It is about what the agent says, and when.
  - cites: [cannot be handled within the scope, bags that the user does not need]
    reason: It takes a judgement of what the user wants.
