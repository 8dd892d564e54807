"""A policy on the conversation, with its tools."""

import forestall

POLICY = """
version: 1
gates:
  - name: known_card
    tools: pay
    rules:
      - require: user_said(args.card) || returned(args.card)
        message: Nobody gave ${args.card}.
  - name: agreed
    tools: cancel
    rules:
      - {require: "args.order == 'small'", otherwise: confirm, message: "Cancel ${args.order}?"}
  - name: ticket
    event: finish
    when: reply == 'Refunded.'
    rules:
      - require: called('ticket')
        message: Make a ticket for card_9.
"""


class Shop:
    def __init__(self):
        self.gates = forestall.load(text=POLICY, store=":memory:")
        self.ran = []

    def tools(self):
        def profile():
            """Gives the user's card."""
            return {"card": "card_2"}

        def pay(card: str):
            """Pays."""
            self.ran.append(card)

        def cancel(order: str):
            """Cancels."""
            self.ran.append(order)

        def ticket():
            """Makes a ticket."""
            self.ran.append("ticket")

        return [profile, pay, cancel, ticket]


def pay(card):
    return "pay", {"card": card}
