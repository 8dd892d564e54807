version: 1
lookups:
  reservation: {params: [id], snapshot: "state.reservations[id]"}
  user: {params: [id], snapshot: "state.users[id]"}
  flight_status: {params: [number, date], snapshot: "state.flights[number].dates[date].status"}
gates:
  - name: cancellation_eligibility
    tools: [cancel_reservation]
    let:
      booking: reservation(args.reservation_id)
      statuses: booking.flights.map(f, flight_status(f.flight_number, f.date))
    rules:
      - require: statuses.all(s, !(s in ['flying', 'landed']))
        message: Part of ${args.reservation_id} has been flown. Transfer the user to a human agent.
      - require: >
          now - timestamp(booking.created_at) <= duration('24h')
          || booking.cabin == 'business' || booking.insurance == 'yes' || 'cancelled' in statuses
        message: >
          ${args.reservation_id} is an uninsured ${booking.cabin} fare booked at
          ${booking.created_at}, over 24 hours ago. It cannot be cancelled; tell the user why.
  - name: payment_mix
    tools: [book_reservation]
    let:
      saved: user(args.user_id).payment_methods
      sources: args.payment_methods.map(p, saved[p.payment_id].source)
    rules:
      - require: args.payment_methods.all(p, p.payment_id in saved)
        message: A payment method is not in the profile of ${args.user_id}.
      - require: >
          size(sources.filter(s, s == 'certificate')) <= 1
          && size(sources.filter(s, s == 'credit_card')) <= 1
          && size(sources.filter(s, s == 'gift_card')) <= 3
        message: Use at most one certificate, one credit card and three gift cards.
