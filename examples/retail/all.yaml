# The whole retail policy: both files of gates, and what no rule decides.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/retail/policy.md
include: [gates.yaml, conversation.yaml]

waived:
  - cites:
      - cancel or modify pending orders
      - return or exchange delivered orders
      - modify their default user address
      - about their own profile
      - Domain basic > *
      - no need to place a new order
    reason: It describes the shop, and asks nothing of the agent.
  - cites: deny user requests that are against this policy
    reason: The gates together do this.
  - cites: but nothing else
    reason: No tool has an argument with which to break it.
  - cites:
      - changed to 'cancelled'
      - kept as 'pending'
      - original payment method will be refunded
      - changed to 'return requested'
      - changed to 'exchange requested'
    reason: The tools set the status and make the refund.
  - cites:
      - give subjective recommendations
      - If you respond to the user
      - must list the action details
      - confirm all the details are correct
      - Modify items > remind the customer
      - Exchange delivered order > remind the customer
      - the list of items to be returned
    reason: It is about what the agent says, and when.
  - cites: [cannot be handled within the scope, all items to be changed are collected]
    reason: It takes a judgement of what the user wants.
