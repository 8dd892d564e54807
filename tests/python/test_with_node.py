"""A Node process and a Python process on one store share locks and totals."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import forestall

POLICY = """
version: 1
totals:
  refunded: {tools: refund, key: args.customer, amount: args.amount}
gates:
  - {name: budget, tools: refund, rules: [{require: refunded(args.customer) + args.amount <= 500}]}
  - {name: one_at_a_time, tools: count, lock: args.file, rules: [{require: "true"}]}
"""
NODE = """
import { readFile, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { load } from "forestall";

const [policy, file] = process.argv.slice(1);
const gates = load(policy);
const refund = gates.guard("refund", () => true);
const count = gates.guard("count", async () => {
  const before = Number(await readFile(file));
  await sleep(2);
  await writeFile(file, String(before + 1));
});
console.log("ready");
const both = async () => {
  await count({ file });
  return refund({ customer: "ann", amount: 10 }).catch(() => false);
};
console.log(JSON.stringify(await Promise.all(Array.from({ length: 40 }, both))));
"""


def test_locks_and_totals_bind_both(root, tmp_path):
    policy = tmp_path / "gates.yaml"
    policy.write_text(POLICY)
    counter = tmp_path / "counter"
    counter.write_text("0")
    gates = forestall.load(policy)

    @gates.guard
    def count(file):
        before = int(counter.read_text())
        time.sleep(0.002)
        counter.write_text(str(before + 1))

    @gates.guard
    def refund(customer, amount):
        return True

    def both(_):
        count(str(counter))
        return bool(refund("ann", 10))

    command = ["node", "--input-type=module", "-e", NODE, policy, counter]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE) as node:
        assert node.stdout.readline() == b"ready\n"
        with ThreadPoolExecutor(8) as pool:
            paid = list(pool.map(both, range(40)))
        paid += json.loads(node.stdout.readline())
    assert (counter.read_text(), sum(paid)) == ("80", 50)
