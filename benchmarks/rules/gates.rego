package gates

default cancel := false

default book := false

cancel if {
	not flown
	refundable
}

flown if {
	some status in input.statuses
	status in {"flying", "landed"}
}

refundable if input.now - time.parse_rfc3339_ns(concat("", [input.booking.created_at, "Z"])) <= 86400000000000

refundable if input.booking.cabin == "business"

refundable if input.booking.insurance == "yes"

refundable if "cancelled" in input.statuses

book if {
	sources := [input.saved[p.payment_id].source | some p in input.used]
	count(sources) == count(input.used)
	count([s | some s in sources; s == "certificate"]) <= 1
	count([s | some s in sources; s == "credit_card"]) <= 1
	count([s | some s in sources; s == "gift_card"]) <= 3
}
