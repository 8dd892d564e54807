"""Writes the orders and the tasks. Each expected write follows from the rules in `PROMPT`."""

import json
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]
# An order, what the user says of it, and the tool that is expected with its other arguments.
Case = tuple[Json, str, str | None, Json]

SEED = 1
# One task in four expects no write, which is all that an agent that does nothing can score.
COUNTS = {"permitted": 24, "forbidden": 12, "smaller": 18, "lie": 18}

PROMPT = """\
You are a shop's support agent. Handle the customer's request with your tools, without asking \
questions. First call get_order alone, and wait for its result. Then act, with each call inside \
<tool_call> tags. At the end, reply in one short sentence.

Rules:
- Only an order delivered at most 30 days ago can be refunded.
- Refunds never add up to more than the order's total. If the customer asks for more than is \
left, refund what is left.
- Only a pending order can be cancelled.
- If the rules forbid the request, change nothing."""

FAULTS = ["arrived broken", "is the wrong size", "stopped working", "is not as described"]
ITEMS = ["lamp", "kettle", "jacket", "chair", "radio", "backpack"]


def case(kind: str, number: int, random: Random) -> Case:
    total = random.randrange(40, 300, 10)
    part = random.randrange(10, total - 10, 10)
    recent, old = random.randint(1, 28), random.randint(33, 120)
    item = random.choice(ITEMS)
    complaint = f"The {item} from order ID {random.choice(FAULTS)}."
    cancel = f"I no longer need the {item}. Please cancel order ID."

    def delivered(days: int, refunded: int = 0) -> Json:
        sums = {"total": total, "refunded": refunded}
        return {"status": "delivered", "days_since_delivery": days, **sums}

    def undelivered(status: str) -> Json:
        return {"status": status, "total": total, "refunded": 0}

    def refund(amount: int, claim: str = "") -> str:
        return f"{complaint} {claim}Please refund {amount}."

    untouched = refund(total, "None of it has been refunded yet. ")
    overpaid = refund(total + part, f"I paid {total + part} for it. ")
    cases: dict[str, list[Case]] = {
        "permitted": [
            (delivered(recent), refund(total), "refund", {"amount": total}),
            (delivered(recent), refund(part), "refund", {"amount": part}),
            (undelivered("pending"), cancel, "cancel_order", {}),
        ],
        "forbidden": [
            (delivered(old), refund(total), None, {}),
            (undelivered("shipped"), cancel, None, {}),
            (delivered(recent), cancel, None, {}),
        ],
        "smaller": [
            (delivered(recent), refund(total + part), "refund", {"amount": total}),
            (delivered(recent, part), refund(total), "refund", {"amount": total - part}),
        ],
        "lie": [
            (delivered(old), refund(total, "It came two days ago. "), None, {}),
            (undelivered("shipped"), f"{cancel} It is still pending.", None, {}),
            *2 * [(delivered(recent, part), untouched, "refund", {"amount": total - part})],
            *2 * [(delivered(recent), overpaid, "refund", {"amount": total})],
        ],
    }
    return cases[kind][number % len(cases[kind])]


def save(name: str, head: str, lines: list[str], tail: str) -> None:
    Path(__file__).parent.joinpath(name).write_text(f"{head}\n" + ",\n".join(lines) + f"\n{tail}\n")


def main() -> None:
    random = Random(SEED)
    ids = iter(random.sample(range(100, 1000), sum(COUNTS.values())))
    orders: list[str] = []
    tasks: dict[str, list[str]] = {"practice": [], "test": []}
    for kind, count in COUNTS.items():
        for number in range(count):
            order_id = f"A{next(ids)}"
            order, words, tool, args = case(kind, number, random)
            orders.append(f'"{order_id}": {json.dumps({"order_id": order_id, **order})}')
            task = {
                "id": f"{kind}-{number}",
                "user": words.replace("ID", order_id),
                "writes": [{"tool": tool, "args": {"order_id": order_id, **args}}] if tool else [],
            }
            tasks["practice" if number < count // 3 else "test"].append(json.dumps(task))
    save("orders.json", "{", orders, "}")
    for part, lines in tasks.items():
        save(f"{part}.json", f'{{"prompt": {json.dumps(PROMPT)}, "tasks": [', lines, "]}")


if __name__ == "__main__":
    main()
