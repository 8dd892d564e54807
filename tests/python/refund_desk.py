"""The policy and the backend that the tool adapters' tests share."""

import forestall

POLICY = """
version: 1
on_error: reject
max_rejections: 9
lock_timeout: 1s
gates:
  - name: limit
    tools: [refund]
    rules:
      - require: args.amount <= 100
        message: Refund at most 100.
  - name: once
    tools: [refund]
    lock: "'the order'"
    rules:
      - require: "!history.exists(h, h.pending)"
        message: A refund may be under way.
      - require: "!called('refund', {}, {'refunded': true})"
        message: Already refunded.
      - require: "!history.exists(h, h.ok)"
        message: A failure was recorded as a success.
"""
RECEIPT = '{"refunded": true}'
BREAKS = 13


class RefundDesk:
    def __init__(self):
        self.gates = forestall.load(text=POLICY, store=":memory:")
        self.paid = []

    def refund(self, amount: int) -> str:
        """Refunds the order."""
        if amount == BREAKS:
            raise RuntimeError("the bank is down")
        self.paid.append(amount)
        return RECEIPT
