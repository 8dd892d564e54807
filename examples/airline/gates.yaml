# The rules of the τ²-bench airline that its database can decide. See README.md beside this file.
version: 1
# The quotations under `cites` are from this document of τ²-bench, which is MIT-licensed.
source: https://github.com/sierra-research/tau2-bench/blob/a2c0247/data/tau2/domains/airline/policy.md
tools: tools.json

writes: [book_reservation, cancel_reservation, "update_reservation_*", send_certificate]

constants:
  cancel_window: 24h
  max_passengers: 5
  free_bags_per_passenger:
    regular: {basic_economy: 0, economy: 1, business: 2}
    silver: {basic_economy: 1, economy: 2, business: 3}
    gold: {basic_economy: 2, economy: 3, business: 4}
  max_payment_methods: {certificate: 1, credit_card: 1, gift_card: 3}
  dollars_per_passenger: {cancelled: 100, delayed: 50}
  required_arguments:
    book_reservation:
      [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods,
       total_baggages, nonfree_baggages, insurance]
    cancel_reservation: [reservation_id]
    send_certificate: [user_id, amount]
    update_reservation_baggages: [reservation_id, total_baggages, nonfree_baggages, payment_id]
    update_reservation_flights: [reservation_id, cabin, flights, payment_id]
    update_reservation_passengers: [reservation_id, passengers]

# Live, `tool` answers. With --state, `snapshot` does. Either way a missing record is null.
lookups:
  reservation:
    params: [reservation_id]
    tool: get_reservation_details
    not_found: not found
    snapshot: state.reservations[reservation_id]
    returned_by: [book_reservation, cancel_reservation, "update_reservation_*"]
  user:
    params: [user_id]
    tool: get_user_details
    not_found: not found
    snapshot: state.users[user_id]
  flight:
    params: [flight_number]
    tool: get_flight
    not_found: not found
    snapshot: state.flights[flight_number]
  flight_status:
    params: [flight_number, date]
    tool: get_flight_status
    not_found: not found
    snapshot: state.flights[flight_number].dates[date].status

definitions:
  # The reservation that the call is about. A new booking's arguments have a reservation's fields.
  booking:
    expr: "tool == 'book_reservation' ? args : reservation(args.reservation_id)"
  # The user who made it.
  customer:
    expr: user(booking.user_id)
  # The record that the call changes, to lock.
  record_id:
    expr: "tool == 'book_reservation' ? args.user_id : args.reservation_id"
  statuses:
    params: [legs]
    expr: legs.map(leg, flight_status(leg.flight_number, leg.date))
  flown:
    params: [legs]
    expr: legs.filter(leg, flight_status(leg.flight_number, leg.date) in ['flying', 'landed'])
  # Legs as text, to show them and to compare them without their other fields.
  labels:
    params: [legs]
    expr: legs.map(leg, leg.flight_number + ' on ' + leg.date)
  has_text:
    params: [item, fields]
    expr: type(item) == map && fields.all(f, f in item && type(item[f]) == string && item[f] != '')
  is_count:
    params: [n]
    expr: "!(type(n) in [string, bool, list, map]) && n >= 0 && n == math.floor(n)"

gates:
  # The call itself

  - name: well_formed_call
    description: A write has every argument that the other gates need to judge it.
    tools: [book_reservation, cancel_reservation, "update_reservation_*", send_certificate]
    let:
      required: required_arguments[?tool].orValue([])
      missing: required.filter(name, !(name in args) || args[name] == null)
      bad_ids: required.filter(name, name.endsWith('_id') && !has_text(args, [name]))
      bad_counts: >
        required.filter(name,
          name in ['total_baggages', 'nonfree_baggages', 'amount'] && !is_count(args[name]))
    rules:
      - require: size(missing) == 0
        message: The call lacks ${missing.join(', ')}. Send it again with ${required.join(', ')}.
      - require: size(bad_ids) == 0
        message: Give ${bad_ids.join(' and ')} as text, exactly as in the records, and try again.
      - require: size(bad_counts) == 0
        message: Give ${bad_counts.join(' and ')} as a whole number, 0 or more, and try again.
      - when: "'cabin' in required"
        require: args.cabin in ['basic_economy', 'economy', 'business']
        message: There is no cabin ${args.cabin}. Use basic_economy, economy or business.
        cites: three cabin classes
      - when: "'flight_type' in required"
        require: args.flight_type in ['one_way', 'round_trip']
        message: There is no flight type ${args.flight_type}. Use one_way or round_trip.
        cites: two types of trip
      - when: "'flights' in required"
        require: >
          type(args.flights) == list && size(args.flights) > 0
          && args.flights.all(leg, has_text(leg, ['flight_number', 'date']))
        message: List every flight of the trip, each with flight_number and date, and try again.
      - when: "'passengers' in required"
        require: >
          type(args.passengers) == list && size(args.passengers) > 0
          && args.passengers.all(p, has_text(p, ['first_name', 'last_name', 'dob']))
        message: >
          List every passenger with first_name, last_name and dob. Ask the user for any that you lack.
        cites: first name, last name, and date of birth
      - when: "'payment_methods' in required"
        require: >
          type(args.payment_methods) == list
          && args.payment_methods.all(p, has_text(p, ['payment_id']))
        message: List the payment methods, each with payment_id and amount, and try again.

  - name: known_user
    description: The user exists.
    tools: [book_reservation, send_certificate]
    rules:
      - require: user(args.user_id) != null
        message: There is no user ${args.user_id}. Ask the user for their user id.

  - name: active_reservation
    description: The reservation exists and has not been cancelled.
    tools: [cancel_reservation, "update_reservation_*"]
    lock: args.reservation_id
    rules:
      - require: booking != null
        message: >
          There is no reservation ${args.reservation_id}. Find the user's reservations with
          get_user_details.
      - require: booking.?status.orValue('active') != 'cancelled'
        message: >
          ${args.reservation_id} is already cancelled. Tell the user, and offer a new booking if
          they still want to fly.

  # Cancelling

  - name: cancellation_eligibility
    description: Only some fares can be cancelled, and never after departure.
    tools: [cancel_reservation]
    when: booking != null
    lock: args.reservation_id
    rules:
      - require: size(flown(booking.flights)) == 0
        message: >
          ${args.reservation_id} cannot be cancelled, because part of it has been flown
          (${labels(flown(booking.flights)).join(', ')}). Transfer the user to a human agent.
        cites: any portion of the flight has already been flown
      # Insurance covers only some reasons. No record holds the reason, so the agent judges that.
      - require: >
          now - timestamp(booking.created_at) <= duration(cancel_window)
          || booking.cabin == 'business'
          || booking.insurance == 'yes'
          || 'cancelled' in statuses(booking.flights)
        message: >
          ${args.reservation_id} is an uninsured ${booking.cabin} fare booked at
          ${booking.created_at}, over ${cancel_window} ago, and the airline has cancelled none of
          its flights. It cannot be cancelled; tell the user why.
        cites:
          - made within the last 24 hrs
          - flight is cancelled by airline
          - It is a business flight
          - has travel insurance and the reason
          - does not check that cancellation rules are met

  # Flights and cabins

  - name: basic_economy
    description: A basic economy reservation keeps its flights, though its cabin may change.
    tools: [update_reservation_flights]
    when: booking != null && booking.cabin == 'basic_economy'
    lock: args.reservation_id
    rules:
      - require: labels(args.flights) == labels(booking.flights)
        message: >
          ${args.reservation_id} is basic economy, so its flights cannot be changed. Tell the user.
          Its cabin can be changed, in a call that keeps ${labels(booking.flights).join(', ')}.
        cites:
          - Basic economy flights cannot be modified
          - can change cabin without changing the flights
          - completely distinct from economy

  - name: cabin_change
    description: The cabin cannot change once any flight has been flown.
    tools: [update_reservation_flights]
    when: booking != null && args.cabin != booking.cabin
    lock: args.reservation_id
    rules:
      - require: size(flown(booking.flights)) == 0
        message: >
          ${args.reservation_id} cannot move to ${args.cabin}, because part of it has been flown
          (${labels(flown(booking.flights)).join(', ')}). Tell the user that it stays in
          ${booking.cabin}.
        cites: Cabin cannot be changed if any flight

  - name: bookable_flights
    description: A flight that is added to a trip is open for booking on its date.
    tools: [book_reservation, update_reservation_flights]
    when: booking != null
    lock: record_id
    let:
      kept: "tool == 'book_reservation' ? [] : labels(booking.flights)"
      closed: >
        args.flights.filter(leg,
          !(labels([leg])[0] in kept) && flight_status(leg.flight_number, leg.date) != 'available')
      status: statuses(closed)[0]
    rules:
      - require: size(closed) == 0
        message: >
          ${labels(closed)[0]} cannot be booked:
          ${status == null ? 'there is no such flight' : 'its status is ' + status}. Find another
          with search_direct_flight or search_onestop_flight.
        cites:
          - has not taken off, cannot be booked
          - not landed, cannot be booked

  - name: trip_route
    description: The flights serve the trip's origin, destination and type, which never change.
    tools: [book_reservation, update_reservation_flights]
    when: booking != null && !(null in legs)
    lock: record_id
    let:
      legs: args.flights.map(leg, flight(leg.flight_number))
      route: legs.map(leg, leg.origin + '-' + leg.destination).join(', ')
      last_stop: "booking.flight_type == 'round_trip' ? booking.origin : booking.destination"
    rules:
      - require: legs.all(i, leg, i == 0 || leg.origin == legs[i - 1].destination)
        message: >
          The flights do not connect: ${route}. List the whole trip in order, with the flights that
          stay the same.
      - require: >
          legs[0].origin == booking.origin
          && legs.exists(leg, leg.destination == booking.destination)
          && legs[size(legs) - 1].destination == last_stop
        message: >
          The trip is ${booking.flight_type} from ${booking.origin} to ${booking.destination}, but
          the flights go ${route}. List flights for the whole of that trip.
          ${tool == 'book_reservation'
            ? 'If the user wants another trip, correct origin, destination or flight_type.'
            : 'If the user wants another trip, tell them that it needs a new reservation.'}
        cites:
          - without changing the origin, destination, and trip type
          - The API does not check these
      - require: args.flights.all(i, leg, i == 0 || leg.date >= args.flights[i - 1].date)
        message: >
          The dates go backwards: ${labels(args.flights).join(', ')}. Check them with the user.

  # Passengers

  - name: passenger_limit
    description: A reservation has at most five passengers.
    tools: [book_reservation]
    rules:
      - require: size(args.passengers) <= max_passengers
        message: >
          A reservation takes at most ${max_passengers} passengers, and this one has
          ${size(args.passengers)}. Offer to split the party over several reservations.
        cites: at most five passengers

  - name: passenger_count
    description: Passengers can be changed, but not their number.
    tools: [update_reservation_passengers]
    when: booking != null
    lock: args.reservation_id
    rules:
      - require: size(args.passengers) == size(booking.passengers)
        message: >
          The number of passengers on ${args.reservation_id} is ${size(booking.passengers)}, and the
          call lists ${size(args.passengers)}. To edit one passenger, list the others too. If the
          user wants a different number, tell them that not even a human agent can change it.
        cites: passengers but cannot modify the number

  # Bags

  - name: baggage_allowance
    description: The user pays for exactly the bags beyond their free allowance.
    tools: [book_reservation, update_reservation_baggages]
    when: booking != null && customer != null
    lock: record_id
    let:
      per_passenger: free_bags_per_passenger[customer.membership][booking.cabin]
      allowance: per_passenger * size(booking.passengers)
      paid_bags: math.greatest(0, args.total_baggages - allowance)
    rules:
      - require: args.nonfree_baggages == paid_bags
        message: >
          The free allowance is ${allowance} (${per_passenger} per passenger for a
          ${customer.membership} member in ${booking.cabin}), so with total_baggages
          ${args.total_baggages}, nonfree_baggages must be ${paid_bags}, not
          ${args.nonfree_baggages}. Confirm the corrected price with the user, then try again.
        cites:
          - "0 free checked bag for each basic"
          - "1 free checked bag for each economy"
          - "2 free checked bags for each business"
          - "1 free checked bag for each basic"
          - "2 free checked bag for each economy"
          - "3 free checked bags for each business"
          - "2 free checked bag for each basic"
          - "3 free checked bag for each economy"
          - "4 free checked bags for each business"

  - name: no_bag_removal
    description: Checked bags can be added, but not removed.
    tools: [update_reservation_baggages]
    when: booking != null
    lock: args.reservation_id
    rules:
      - require: args.total_baggages >= booking.total_baggages
        message: >
          total_baggages on ${args.reservation_id} is ${booking.total_baggages} and cannot drop to
          ${args.total_baggages}. Tell the user that bags cannot be removed. To add some, send the
          new total.
        cites: add but not remove checked bags

  # Money

  - name: payment_mix
    description: >
      A booking is paid from the user's profile, with at most one certificate, one credit card and
      three gift cards.
    tools: [book_reservation]
    when: customer != null
    lock: args.user_id
    let:
      saved: customer.payment_methods
      used: args.payment_methods.map(p, p.payment_id)
      unknown: used.filter(id, !(id in saved))
      overused: >
        max_payment_methods.filter(source,
          size(saved.filter(id, id in used && saved[id].source == source))
            > max_payment_methods[source])
    rules:
      - require: size(unknown) == 0
        message: >
          The profile of ${args.user_id} does not have ${unknown.join(', ')}. Ask the user to choose
          from the payment methods that get_user_details lists.
        cites: All payment methods must already be in user profile
      - require: size(overused) == 0
        message: >
          A booking takes at most
          ${overused.map(source, string(max_payment_methods[source]) + ' ' + source).join(' and ')},
          and this one uses ${used.join(', ')}. Ask the user which to keep, and work out the amounts
          again.
        cites: one travel certificate, at most one credit card, and at most three gift cards

  - name: flight_change_payment
    description: A change of flights is settled on a gift card or credit card in the user's profile.
    tools: [update_reservation_flights]
    when: booking != null && customer != null
    lock: args.reservation_id
    let:
      saved: customer.payment_methods
    rules:
      - require: >
          args.payment_id in saved && saved[args.payment_id].source in ['gift_card', 'credit_card']
        message: >
          ${args.payment_id} is not a gift card or credit card in the profile of ${booking.user_id}.
          Ask the user to choose one that get_user_details lists.
        cites:
          - a single gift card or credit card
          - The payment method must already be in user profile

  - name: compensation
    description: >
      A certificate makes up for a cancelled or delayed flight, at a fixed rate per passenger, for
      silver and gold members and for insured or business trips.
    tools: [send_certificate]
    when: recipient != null
    lock: args.user_id
    let:
      recipient: user(args.user_id)
      covered: >
        recipient.reservations.map(id, reservation(id)).filter(r, r != null && (
          recipient.membership in ['silver', 'gold'] || r.insurance == 'yes' || r.cabin == 'business'))
      # A change takes the disrupted flight off the reservation, so copies read before it count too.
      copies: >
        covered + history.map(h,
          h.ok && h.tool == 'get_reservation_details' && has_text(h.result, ['reservation_id']),
          h.result)
      cancelled: >
        covered.filter(r, copies.exists(copy,
          copy.reservation_id == r.reservation_id && 'cancelled' in statuses(copy.flights)))
      delayed: >
        covered.filter(r, copies.exists(copy,
          copy.reservation_id == r.reservation_id && 'delayed' in statuses(copy.flights)))
      delayed_and_changed: >
        delayed.filter(r, r.?status.orValue('active') == 'cancelled'
          || called('update_reservation_flights', {'reservation_id': r.reservation_id}))
      owed: >
        cancelled.map(r,
          {'id': r.reservation_id, 'amount': dollars_per_passenger.cancelled * size(r.passengers)})
        + delayed_and_changed.map(r,
          {'id': r.reservation_id, 'amount': dollars_per_passenger.delayed * size(r.passengers)})
      claims: owed.filter(claim, claim.amount == args.amount)
      sent: >
        history.filter(h, (h.ok || h.pending) && h.tool == tool
          && h.args.user_id == args.user_id && h.args.amount == args.amount)
    rules:
      - require: size(cancelled) + size(delayed) > 0
        message: >
          ${args.user_id}, a ${recipient.membership} member, has no cancelled or delayed flight that
          qualifies; regular members qualify only on insured or business trips. Tell the user that
          no compensation is due.
        cites:
          - Do not compensate if the user is regular member
          - silver/gold member or has travel insurance or flies business
          - Always confirms the facts
          - compensation for any other reason
      - require: size(owed) > 0
        message: >
          A delay is compensated only once the reservation has been changed or cancelled, and
          ${delayed[0].reservation_id} has not been. If the user wants that, do it first. Otherwise
          tell them that no compensation is due.
        cites: changing or cancelling the reservation
      - require: size(claims) > 0
        message: >
          $${args.amount} is not what is due. At $${dollars_per_passenger.cancelled} per passenger
          for a cancelled flight and $${dollars_per_passenger.delayed} for a delay, offer
          ${owed.map(claim, '$' + string(claim.amount) + ' for ' + claim.id).join(' or ')}.
        cites:
          - "$100 times the number of passengers"
          - "$50 times the number of passengers"
      - require: size(sent) < size(claims)
        message: >
          ${args.user_id} has already been sent $${args.amount} for
          ${claims.map(claim, claim.id).join(' and ')}. Tell the user; do not send it again.

  # Procedure

  - name: must_read_before_write
    description: The agent has seen a reservation before it changes it.
    tools: [cancel_reservation, "update_reservation_*"]
    # A write can be right without a read, so this gate only warns.
    mode: warn
    rules:
      - require: >
          called('get_reservation_details', {'reservation_id': args.reservation_id})
          || called('book_reservation', {}, {'reservation_id': args.reservation_id})
        message: Call get_reservation_details for ${args.reservation_id} first, then try again.
