# What every interface must make of the same calls. `test_scenarios.py` runs this table through the
# command line, the servers and Python, and `crates/forestall/tests/suite/scenarios.rs` through the
# Rust library. An interface leaves out only the scenarios that it cannot carry.
#
# A scenario
#   require   The one rule of a gate on `pay`. Or else:
#   policy    The policy, less its `version` and its `lookups`
#   lookup    Keys for the lookup `order(id)`, besides the source that each interface gives it
#   records   What that source answers for an id. Any other id has no record
#   schema    The schema of `pay`, from the host where it has one and else from the `tools` file
#   model     The name in `typed_tools.py` of the model that validates the arguments of `pay`
#   given     Circumstances: `no session`, `broken store`
#   env       Environment variables
#   refused   Text in the error with which the policy fails to load. Or else:
#   calls     The calls, in one session
# An answer, of a source or of a tool, is one of
#   value     JSON
#   text      Text
#   fails     An error, with this text. Beside it, `pending` says how a test case would hold it
#   hangs     None in time
#   mcp       This result of `tools/call`
#   http      This `status`, `type` and `body`, in this `encoding`
# A call
#   tool      By default `pay`. No gate covers `charge` or `read`, unless the policy says so
#   args      Its arguments
#   answer    What the tool answers, if it runs
#   after     What happens first: `a broken edit`
#   expect    The verdict, then the cause of its first evaluation error if it has one
#   says      Text in the message. No message may hold the secret `hunter2`

# The call is at fault

- name: an amount of the wrong type
  require: args.amount <= 100
  calls:
    - {args: {amount: "900"}, expect: reject call, says: Send a number}
    - {args: {amount: "5"}, expect: reject call, says: "`amount` is a string"}
    - {args: {amount: null}, expect: reject call, says: "`amount` is null"}
    - {args: {amount: [500]}, expect: reject call, says: "`amount` is a list"}
    - {args: {amount: true}, expect: reject call}
    - {args: {amount: 900}, expect: reject}
    - {args: {amount: 50}, expect: allow}

- name: an amount of the wrong type, where a person would be asked
  policy: |
    gates: [{name: g, tools: pay, rules: [{require: args.amount <= 100, otherwise: ask}]}]
  calls:
    - {args: {amount: "900"}, expect: reject call, says: Send a number}
    - {args: {amount: 900}, expect: hold}

- name: an amount of the wrong type in a condition
  policy: |
    gates: [{name: g, tools: pay, when: args.amount > 100, rules: [{require: false}]}]
  calls:
    - {args: {amount: "900"}, expect: reject call}
    - {args: {amount: 50}, expect: allow}

- name: a wrong type that reaches the rule through other names
  policy: |
    definitions:
      total: {params: [items], expr: "items.map(i, i.price).sum()"}
    gates:
      - name: g
        tools: pay
        let: {basket: "args.items + args.?extras.orValue([])"}
        rules: [{require: total(basket) <= 100}]
  calls:
    - {args: {items: [{price: 1}, {price: "900"}]}, expect: reject call, says: "`items[1].price`"}
    - {args: {items: [], extras: [{price: null}]}, expect: reject call, says: "`extras[0].price`"}
    - {args: {items: [{price: 900}, {}]}, expect: reject call, says: "`items[1].price` is missing"}
    - {args: {items: "[]"}, expect: reject call, says: Send a list}
    - {args: {items: [{price: 1}]}, expect: allow}

- name: one item in place of a list
  require: args.lines.all(line, line.count <= 5)
  calls:
    - {args: {lines: {count: 9}}, expect: reject call, says: Send a list}

- name: a bool as text or as a number
  policy: |
    gates:
      - {name: a, tools: pay, rules: [{require: args.force != true}]}
      - {name: b, tools: charge, when: args.urgent == true, rules: [{require: false}]}
  calls:
    - {args: {force: "true"}, expect: reject call, says: Send a bool}
    - {args: {force: 1}, expect: reject call}
    - {tool: charge, args: {urgent: "Yes"}, expect: reject call}
    - {args: {force: if needed}, expect: allow}
    - {args: {force: false}, expect: allow}

- name: a nested value where the schema has a plain one
  require: "!(args.key in ['X', 'Y']) && !('ceo' in args.to) && args.cc != 'all'"
  schema:
    type: object
    properties:
      key: {type: string}
      to: {type: array, items: {type: string}}
      cc: {type: [string, array]}
  calls:
    - {args: {key: [X], to: [], cc: ann}, expect: reject call, says: "`key` is a list"}
    - {args: {key: A, to: [[ceo]], cc: ann}, expect: reject call, says: "`to[0]` is a list"}
    - {args: {key: A, to: [ann], cc: [bob]}, expect: allow}

- name: a step that was skipped
  require: history.filter(h, h.tool == 'read')[0].result.frozen == false
  calls:
    - {args: {}, expect: reject call, says: needs an earlier call}
    - {tool: read, args: {}, answer: {value: {frozen: false}}, expect: allow}
    - {args: {}, expect: allow}

- name: two amounts as text
  require: args.amount + args.fee <= 100
  calls:
    - {args: {amount: "900", fee: "1"}, expect: reject call, says: '`amount` is a string (`"900"`)'}

- name: a value that cannot be read
  policy: |
    constants: {limits: {gold: 500}}
    gates:
      - name: g
        tools: pay
        rules:
          - require: timestamp(args.day) >= timestamp('2024-01-01')
          - require: 100 / args.parts <= limits[args.tier]
  calls:
    - {args: {day: tomorrow, parts: 1, tier: gold}, expect: reject call, says: "`day` cannot be"}
    - {args: {day: "2024-05-15", parts: 0, tier: gold}, expect: reject call, says: "`parts`"}
    - {args: {day: "2024-05-15", parts: 1, tier: Gold}, expect: reject call, says: "`tier`"}
    - {args: {day: "2024-05-15", parts: 1, tier: gold}, expect: allow}

- name: null for an optional argument
  require: args.amount + args.?tip.orValue(0) <= 100
  schema: &tipped
    type: object
    properties: {amount: {type: number}, tip: {type: [number, "null"]}}
    required: [amount]
  calls: &tips
    - {args: {amount: 900, tip: null}, expect: reject}
    - {args: {amount: 50, tip: null}, expect: allow}
    - {args: {amount: 50}, expect: allow}
    - {args: {amount: 50, tip: 60}, expect: reject}
    - {args: {amount: 50, tip: "60"}, expect: reject call, says: "`tip` is a string"}

- name: null for an optional argument that `has` guards
  policy: |
    gates:
      - name: g
        tools: pay
        rules:
          - require: args.amount <= 100
          - {when: has(args.tip), require: args.amount + args.tip <= 100}
  calls: *tips

- name: null that clears a field is present
  require: "!has(args.owner)"
  calls:
    - {args: {owner: null}, expect: reject}
    - {args: {}, expect: allow}

- name: an argument that the schema knows is absent
  require: args.amount + args.tip <= 100
  schema: *tipped
  calls:
    - {args: {tip: 900}, expect: reject call, says: "`amount` is missing"}
    - {args: {amount: 900}, expect: reject call, says: "`tip` is missing"}
    - {args: {amount: 900, tip: null}, expect: reject call, says: Send a number}

- name: an id that names no record
  require: now - timestamp(order(args.id).created_at) <= duration('24h')
  records: {QX41ZP: {value: {created_at: "2024-05-02T09:14:00"}}}
  calls:
    - {args: {id: QX41ZP}, expect: reject}
    - {args: {id: qx41zp}, expect: reject call, says: there is no such record}
    - {args: {id: "QX41ZP "}, expect: reject call, says: '`id` is `"QX41ZP "`'}
    - {args: {id: null}, expect: reject call}

- name: an id whose fact is a plain value
  require: args.amount <= order(args.id)
  records: {A: {value: 100}}
  calls:
    - {args: {id: a, amount: 900}, expect: reject call, says: no such record}
    - {args: {id: A, amount: "900"}, expect: reject call, says: Send a number}
    - {args: {id: A, amount: 50}, expect: allow}

- name: a running total, with an amount as text
  policy: &running_total |
    definitions:
      spent:
        expr: history.filter(h, h.tool in ['pay', 'charge'] && (h.ok || h.pending)).map(h, h.args.amount).sum()
    gates: [{name: g, tools: pay, rules: [{require: spent + args.amount <= 500}]}]
  calls:
    - {args: {amount: "5"}, expect: reject call}
    - {args: {amount: 9000}, expect: reject}
    - {args: {amount: 9000}, expect: reject}
    - {args: {amount: 400}, expect: allow}
    - {args: {amount: 400}, expect: reject}

- name: a running total, with text in the history
  policy: *running_total
  calls:
    - {tool: charge, args: {amount: "5"}, expect: allow}
    - {args: {amount: 9000}, expect: reject call, says: an earlier call of `charge` cannot be read}

- name: a running total, with no amount in the history
  policy: *running_total
  calls:
    - {args: {}, expect: allow gate}
    - {args: {amount: 9000}, expect: reject call, says: hand over to a person}

- name: an odd result in the history
  require: history.exists(h, h.tool == 'read' && h.result.id == args.id)
  calls:
    - {tool: read, args: {}, answer: {text: Nothing there}, expect: allow}
    - {args: {id: A}, expect: reject outside, says: the result of an earlier call of `read`}
    - {tool: read, args: {}, answer: {value: {id: A}}, expect: allow}
    - {args: {id: A}, expect: allow}

- name: a bug in one part of a rule does not excuse the call
  require: order('A').totl > 0 && args.amount <= 100
  records: &order_of_100 {A: {value: {total: 100, status: shipped}}}
  calls:
    - {args: {amount: "900"}, expect: reject call}
    - {args: {amount: 900}, expect: reject}
    - {args: {amount: 50}, expect: allow gate}

# Something outside failed

- name: a lookup that fails or times out
  require: args.amount <= order(args.id).total
  lookup: {timeout: 1s}
  records: {A: {fails: "postgres://shop:hunter2@db is down"}, B: {hangs: true}}
  calls:
    - {args: {id: A, amount: 9000}, expect: reject outside, says: could not be checked}
    - {args: {id: B, amount: 9000}, expect: reject outside, says: may be tried again}

- name: a failure that is reported as a result
  require: args.amount <= order(args.id).total
  records:
    A: {text: Service unavailable}
    B: {value: {error: too many requests, retry: 5}}
    C: {text: Order C not found}
    D: {value: {success: false, message: rate limit}}
    E: {value: {message: Order not found}}
    F: {value: []}
  calls:
    - {args: {id: A, amount: 9000}, expect: reject outside}
    - {args: {id: B, amount: 9000}, expect: reject outside}
    - {args: {id: C, amount: 9000}, expect: reject call, says: no such record}
    - {args: {id: D, amount: 9000}, expect: reject outside}
    - {args: {id: E, amount: 9000}, expect: reject call}
    - {args: {id: F, amount: 9000}, expect: reject call}

- name: an error in place of a record that only has to exist
  require: order(args.id) != null
  records: {A: {mcp: {content: [], structuredContent: {error: down}}}}
  calls:
    - {args: {id: A}, expect: reject outside}

- name: a record that the call does not name is missing
  require: order('limits').total >= args.amount
  calls:
    - {args: {amount: 9000}, expect: reject outside}

- name: no session
  given: [no session]
  policy: &mixed |
    gates:
      - {name: plain, tools: charge, rules: [{require: args.amount <= 100}]}
      - {name: once, tools: pay, rules: [{require: "!called('pay')"}]}
  calls:
    - {args: {}, expect: reject outside, says: could not be checked}
    - {tool: charge, args: {amount: 50}, expect: allow}

- name: a broken store, and the history
  given: [broken store]
  policy: *mixed
  calls:
    - {args: {}, expect: reject outside, says: may be tried again}
    - {tool: charge, args: {amount: 50}, expect: allow outside}
    - {tool: charge, args: {amount: 900}, expect: reject outside, says: must satisfy}

- name: a broken store, and locks and approvals
  given: [broken store]
  policy: |
    gates:
      - {name: locks, tools: pay, lock: args.id, rules: [{require: args.amount <= 100}]}
      - {name: asks, tools: charge, rules: [{require: args.amount <= 100, otherwise: ask}]}
  calls:
    - {args: {id: A, amount: 50}, expect: reject outside, says: may be tried again}
    - {tool: charge, args: {amount: 900}, expect: reject outside, says: may be tried again}

- name: a typo in an edit
  require: args.amount <= 100
  calls:
    - {args: {amount: 50}, expect: allow}
    - {after: a broken edit, args: {amount: 900}, expect: reject, says: must satisfy}
    - {args: {amount: 50}, expect: allow}

# The gate is at fault

- name: a misspelt field of a fact
  require: args.amount <= order(args.id).totl
  records: *order_of_100
  calls:
    - {args: {id: A, amount: 9000}, expect: allow gate}

- name: a misspelt field in `select`
  require: args.amount <= order(args.id)
  lookup: {select: result.totl}
  records: *order_of_100
  calls:
    - {args: {id: A, amount: 9000}, expect: allow gate}

- name: a misused type of a fact
  require: order(args.id).status > 0
  records: *order_of_100
  calls:
    - {args: {id: A}, expect: allow gate}

- name: a misspelt argument, with no schema
  require: args.amout <= 100
  calls: &bug_in_gate
    - {args: {amount: 900}, expect: allow gate}

- name: a misspelt argument, with a schema
  require: args.amout <= 100
  schema: *tipped
  calls: *bug_in_gate

- name: a misused type of an argument, with a schema
  require: args.amount.startsWith('1')
  schema: *tipped
  calls: *bug_in_gate

- name: a rule that no argument could satisfy
  require: now - args.amount <= duration('1h')
  calls: *bug_in_gate

# An explicit `on_error` covers every cause

- name: on_error allow
  policy: |
    on_error: allow
    gates: [{name: g, tools: pay, rules: [{require: args.amount <= order(args.id).total}]}]
  records: &one_of_each {A: {value: {total: 100}}, B: {fails: down}, C: {value: {totl: 1}}}
  calls:
    - {args: {id: A, amount: "900"}, expect: allow call}
    - {args: {id: B, amount: 900}, expect: allow outside}
    - {args: {id: C, amount: 900}, expect: allow gate}

- name: on_error reject
  policy: |
    gates:
      - {name: g, tools: pay, on_error: reject, rules: [{require: args.amount <= order(args.id).total}]}
  records: *one_of_each
  calls:
    - {args: {id: A, amount: "900"}, expect: reject call}
    - {args: {id: B, amount: 900}, expect: reject outside}
    - {args: {id: C, amount: 900}, expect: reject gate}

# What can be known at load

- name: a constant with a comma
  policy: |
    constants:
      cap: 1,000
    gates: [{name: g, tools: pay, rules: [{require: args.amount <= cap}]}]
  refused: the constant `1,000` is text

- name: a constant with an underscore, through other names
  policy: |
    constants:
      caps: {gold: 1_000, basic: 100}
    gates:
      - {name: g, tools: pay, let: {cap: "caps[args.tier]"}, rules: [{require: cap - args.amount >= 0}]}
  refused: the constant `1_000` is text

- name: a constant that is meant as text
  policy: |
    constants: {year: "2024", code: "1,000"}
    gates: [{name: g, tools: pay, rules: [{require: args.day >= year && args.code == code}]}]
  calls:
    - {args: {day: "2024-05-15", code: "1,000"}, expect: allow}

- name: a database that cannot be read
  require: order(args.id) != null
  lookup: {sql: {database: "mysql://shop@localhost/shop", query: select 1}}
  refused: must be a SQLite file's path or a `postgres://` URL

- name: a database that cannot be read, in a variable
  require: order(args.id) != null
  lookup: {sql: {database: "${SHOP_DATABASE}", query: select 1}}
  env: {SHOP_DATABASE: "mysql://shop@localhost/shop"}
  refused: must be a SQLite file's path or a `postgres://` URL

# A gate sees what the tool gets

- name: a decimal of many digits
  policy: |
    gates:
      - {name: a, tools: pay, rules: [{require: args.x <= 0.999999999999999999}]}
      - {name: b, tools: charge, let: {most: "0.999999999999999999"}, rules: [{require: args.x <= most}]}
  calls:
    - {args: {x: 1}, expect: reject}
    - {tool: charge, args: {x: 1}, expect: reject}
    - {args: {x: 0.5}, expect: allow}

- name: an aliased argument
  # LangChain shows the model the field's name, and the other frameworks show its alias.
  require: args.?amount.or(args.?refundAmount).value() <= 100
  model: Aliased
  calls:
    - {args: {refundAmount: 500}, expect: reject}
    - {args: {refundAmount: "500"}, expect: reject}
    - {args: {refundAmount: 50}, expect: allow}

- name: a validator that strips and lowers
  require: args.account != 'admin'
  model: Normalised
  calls:
    - {args: {account: " Admin "}, expect: reject}
    - {args: {account: " Ann "}, expect: allow}

- name: a result in content blocks
  require: "called('read', {}, {'id': args.id})"
  calls:
    - {tool: read, args: {}, answer: {mcp: {content: [{type: text, text: '{"id": "A"}'}]}}, expect: allow}
    - {args: {id: A}, expect: allow}
    - tool: read
      args: {}
      answer: {mcp: {content: [{type: text, text: Found it.}], structuredContent: {id: B}}}
      expect: allow
    - {args: {id: B}, expect: allow}
    - {args: {id: C}, expect: reject}

- name: a call that failed is no success
  require: called('read')
  calls:
    - {tool: read, args: {}, answer: {fails: the disk is full}, expect: allow}
    - {args: {}, expect: reject}

- name: an MCP result that says it failed is no success
  require: called('read')
  calls:
    - {tool: read, args: {}, answer: {mcp: {content: [{type: text, text: Wrong PIN.}], isError: true}}, expect: allow}
    - {args: {}, expect: reject}
    - {tool: read, args: {}, answer: {mcp: {content: [{type: text, text: Right.}], isError: false}}, expect: allow}
    - {args: {}, expect: allow}

# A fact is read right

- name: an empty answer over MCP
  require: &exists order(args.id) != null
  records:
    A: {mcp: {content: []}}
    B: {mcp: {content: [], structuredContent: null}}
    C: {mcp: {content: [{type: text, text: ""}]}}
    D: {mcp: {content: [{type: image, data: "", mimeType: image/png}]}}
  calls: &three_empty
    - {args: {id: A}, expect: reject}
    - {args: {id: B}, expect: reject}
    - {args: {id: C}, expect: reject}
    - {args: {id: D}, expect: allow}

- name: an empty answer over HTTP
  require: *exists
  records:
    A: {http: {status: 204}}
    B: {http: {type: application/json}}
    C: {http: {type: text/plain, body: "\n"}}
    D: {http: {type: text/plain, body: there}}
  calls: *three_empty

- name: text in an embedded resource
  require: &unshipped order(args.id).status != 'shipped'
  records:
    A: {mcp: {content: [{type: resource, resource: {uri: "shop://A", text: '{"status": "shipped"}'}}]}}
  calls: &shipped
    - {args: {id: A}, expect: reject}

- name: half an emoji in a record's text
  require: *unshipped
  records: {A: {text: '{"status": "shipped", "note": "Thanks \ud83d"}'}}
  calls: *shipped

- name: half an emoji in structured content
  require: *unshipped
  records: {A: {mcp: '{"content": [], "structuredContent": {"status": "shipped", "note": "\ud83d"}}'}}
  calls: *shipped

- name: half an emoji in a JSON body
  require: *unshipped
  records: {A: {http: {type: application/json, body: '{"status": "shipped", "note": "\ud83d"}'}}}
  calls: *shipped

- name: the charset of an HTTP answer
  require: order(args.id).name != 'Zoë'
  records:
    A: {http: {type: "application/json; charset=ISO-8859-1", body: '{"name": "Zoë"}', encoding: latin-1}}
    B: {http: {type: 'text/plain; Charset="utf-16le"', body: '{"name": "Zoë"}', encoding: utf-16-le}}
    C: {http: {type: application/json, body: '{"name": "Zoë"}', encoding: latin-1}}
  calls:
    - {args: {id: A}, expect: reject}
    - {args: {id: B}, expect: reject}
    - {args: {id: C}, expect: reject outside}

# Locks and results mean the same everywhere

- name: a lock with no key, where errors reject
  policy: |
    on_error: reject
    gates: [{name: g, tools: pay, lock: args.account, rules: [{require: true}]}]
  calls:
    - {args: {}, expect: reject gate, says: could not be checked}
    - {args: {account: a}, expect: allow}

- name: a lock whose key the call spoils
  policy: |
    gates: [{name: g, tools: pay, lock: args.account.lowerAscii(), rules: [{require: true}]}]
  calls:
    - {args: {account: 7}, expect: reject call}
    - {args: {account: A}, expect: allow}

- name: a result that is a number as text
  require: "history.all(h, type(h.result) != string) && history.exists(h, h.result == 42)"
  calls:
    - {tool: read, args: {}, answer: {text: "42"}, expect: allow}
    - {tool: read, args: {}, answer: {value: "42"}, expect: allow}
    - {tool: read, args: {}, answer: {text: "true"}, expect: allow}
    - {args: {}, expect: allow}

- name: a result that only looks like a number
  require: called('read', {}, '007')
  calls:
    - {tool: read, args: {}, answer: {text: "007"}, expect: allow}
    - {args: {}, expect: allow}

- name: a failure that only says that no answer came
  require: history.filter(h, h.ok || h.pending).map(h, h.args.amount).sum() + args.amount <= 100
  calls:
    - {args: {amount: 60}, answer: {fails: The card was declined}, expect: allow}
    - {args: {amount: 60}, answer: {fails: "timeout must be a number"}, expect: allow}
    - {args: {amount: 60}, answer: {fails: "connect ETIMEDOUT 10.0.0.1:443"}, expect: allow}
    - {args: {amount: 30}, answer: {fails: Request timed out, pending: true}, expect: allow}
    - {args: {amount: 30}, answer: {fails: 504 Gateway Time-out, pending: true}, expect: allow}
    - {args: {amount: 30}, answer: {fails: DEADLINE_EXCEEDED, pending: true}, expect: allow}
    - {args: {amount: 30}, expect: reject}
