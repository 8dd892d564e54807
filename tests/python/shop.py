"""A refund policy for the tests of the Python package."""

import forestall

POLICY = """
version: 1
lookups:
  balance:
    params: [account]
    snapshot: state.balances[account]
gates:
  - name: covered
    description: A refund is covered by the balance.
    tools: refund
    lock: args.account
    rules:
      - require: balance(args.account) != null
        message: There is no account ${args.account}.
      - require: args.amount <= balance(args.account)
        message: Refund at most ${balance(args.account)}.
"""
SMALL = {"account": "a", "amount": 10}
LARGE = {"account": "a", "amount": 101}


def shop(settings="", **options):
    """The policy, by default with 100 in account `a`."""
    return forestall.load(text=settings + POLICY, **{"state": {"balances": {"a": 100}}} | options)


def refund(account, amount):
    return f"refunded {amount} to {account}"
