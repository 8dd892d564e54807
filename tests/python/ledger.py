"""A tool `pay(account)` that locks its account, and ways to see what its calls have left."""

import forestall

POLICY = """
version: 1
gates:
  - name: one_at_a_time
    tools: pay
    lock: args.account
    rules:
      - require: args.account != 'large'
        otherwise: ask
        message: A person must approve this.
  - name: show
    tools: show
    rules:
      - require: "false"
        message: "${history.map(h, h.pending ? 'pending' : h.ok ? 'ok' : 'failed').join(' ')}."
  - name: find
    tools: find
    rules:
      - require: "!history.exists(h, h.result == args.result)"
        message: Found.
"""


class Ledger:
    """Each account has a session of its own name."""

    def __init__(self, lock_timeout="1s", store=":memory:"):
        self.policy = f"lock_timeout: {lock_timeout}\nmax_rejections: 1000\n{POLICY}"
        self.gates = forestall.load(text=self.policy, store=store)

    def history(self, account="a"):
        return self.gates.session(account).decide("show", {}).message.removesuffix(".").split()

    def has_result(self, result, account="a"):
        return self.gates.session(account).decide("find", {"result": result}).message == "Found."

    def lock(self, account="a"):
        """Waits for the lock: it is `free`, `ran out`, or is still `held`."""
        session = self.gates.session()
        decision = session.decide("pay", {"account": account})
        session.abandon(decision, may_have_run=False)
        if not decision.errors:
            return "free"
        return "ran out" if "may have run" in decision.message else "held"
