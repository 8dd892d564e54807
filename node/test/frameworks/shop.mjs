// The policies that the adapters' tests share.

import { z } from "zod";

export const SHOP = `
max_rejections: 99
lock_timeout: 1s
gates:
  - name: cap
    tools: refund
    lock: args.order
    rules:
      - require: history.filter(h, h.tool == 'refund' && (h.ok || h.pending)).map(h, h.args.amount).sum() + args.amount <= 100
        message: Over 100.
  - name: known
    tools: send
    rules: [{require: user_said(args.to) || returned(args.to), message: Unknown.}]
  - name: agreed
    tools: cancel
    rules:
      - {require: "!called('ship')", message: It has shipped.}
      - {require: args.order == 'draft', otherwise: confirm, message: "Cancel \${args.order}?"}
  - name: probe
    tools: show
    rules:
      - require: "false"
        message: "\${history.map(h, h.pending ? 'pending' : h.ok ? 'ok' : 'failed').join(' ')}."
`;
export const TICKET = `
max_rejections: 3
gates:
  - name: ticket
    event: finish
    rules: [{require: "reply.contains('ticket')", message: Name the ticket.}]
`;

export const REFUND = z.object({ order: z.string(), amount: z.number() });
export const ORDER = z.object({ order: z.string() });
export const ADDRESS = z.object({ to: z.string() });
export const NOTHING = z.object({});
export const EIGHTY = { order: "A", amount: 80 };
export const HELD = /approval by a person is pending/;

/** How each call of the session has ended. */
export const history = async (gates, id = "s") =>
  (await gates.session(id).decide("show", {})).message;
