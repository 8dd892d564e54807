now: 2024-05-15T15:00:00
state: state.json

# These guards matter only where a gate runs without those before it, as in an audit.
equivalent:
  - in:
      [cancellation_eligibility, basic_economy, cabin_change, bookable_flights, trip_route,
       passenger_count, baggage_allowance, no_bag_removal, flight_change_payment]
    drop: booking != null
    reason: active_reservation has already rejected a reservation that does not exist.
  - in: payment_mix
    drop: customer != null
    reason: known_user has already rejected a user who does not exist.
  - in: compensation
    drop: recipient != null
    reason: known_user has already rejected a user who does not exist.

cases:
  # Booking
  - name: a booking within every rule
    call:
      tool: book_reservation
      args: &booking
        user_id: ivo_marsh_7730
        origin: BOS
        destination: ORD
        flight_type: one_way
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-20}]
        passengers: [&ivo {first_name: Ivo, last_name: Marsh, dob: 1975-11-21}]
        payment_methods: [{payment_id: credit_card_2001, amount: 140}]
        total_baggages: 3
        nonfree_baggages: 0
        insurance: "no"
    expect: {verdict: allow}
  - name: a booking with no arguments
    call: {tool: book_reservation}
    expect:
      verdict: reject
      gate: well_formed_call
      message: >
        lacks user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods,
        total_baggages, nonfree_baggages, insurance.
  - name: an argument that is null
    call: {tool: book_reservation, args: {<<: *booking, insurance: null}}
    expect: {verdict: reject, gate: well_formed_call, message: lacks insurance}
  - name: an empty id
    call: {tool: book_reservation, args: {<<: *booking, user_id: ""}}
    expect: {verdict: reject, gate: well_formed_call, message: user_id as text}
  - name: a negative count
    call: {tool: book_reservation, args: {<<: *booking, total_baggages: -1}}
    expect: {verdict: reject, gate: well_formed_call, message: whole number}
  - name: a count as text
    call: {tool: book_reservation, args: {<<: *booking, total_baggages: "9"}}
    expect: {verdict: reject, gate: well_formed_call, message: whole number}
  - name: half a bag
    call: {tool: book_reservation, args: {<<: *booking, nonfree_baggages: 0.5}}
    expect: {verdict: reject, gate: well_formed_call, message: nonfree_baggages as a whole number}
  - name: a count as true or false
    call: {tool: book_reservation, args: {<<: *booking, nonfree_baggages: false}}
    expect: {verdict: reject, gate: well_formed_call, message: whole number}
  - name: counts in a list and in a map
    call:
      tool: book_reservation
      args: {<<: *booking, total_baggages: [3], nonfree_baggages: {count: 0}}
    expect: {verdict: reject, gate: well_formed_call, message: total_baggages and nonfree_baggages}
  - name: an id as a number
    call: {tool: book_reservation, args: {<<: *booking, user_id: 7730}}
    expect: {verdict: reject, gate: well_formed_call, message: user_id as text}
  - name: a flight with no number
    call: {tool: book_reservation, args: {<<: *booking, flights: [{flight: FS101, date: 2024-05-20}]}}
    expect: {verdict: reject, gate: well_formed_call, message: List every flight}
  - name: a second flight with no date
    call:
      tool: book_reservation
      args: {<<: *booking, flights: [{flight_number: FS101, date: 2024-05-20}, {flight_number: FS201}]}
    expect: {verdict: reject, gate: well_formed_call, message: List every flight}
  - name: a flight as text
    call: {tool: book_reservation, args: {<<: *booking, flights: [FS101]}}
    expect: {verdict: reject, gate: well_formed_call, message: List every flight}
  - name: flights that are not a list
    call: {tool: book_reservation, args: {<<: *booking, flights: FS101}}
    expect: {verdict: reject, gate: well_formed_call, message: List every flight}
  - name: passengers as text
    call: {tool: book_reservation, args: {<<: *booking, passengers: Ivo}}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: a flight with an extra field
    call:
      tool: book_reservation
      args: {<<: *booking, flights: [{flight_number: FS101, date: 2024-05-20, price: 140}]}
    expect: {verdict: allow}
  - name: an unknown cabin
    call: {tool: book_reservation, args: {<<: *booking, cabin: first}}
    expect: {verdict: reject, gate: well_formed_call, message: no cabin first}
  - name: an unknown flight type
    call: {tool: book_reservation, args: {<<: *booking, flight_type: open_jaw}}
    expect: {verdict: reject, gate: well_formed_call, message: no flight type}
  - name: no flights
    call: {tool: book_reservation, args: {<<: *booking, flights: []}}
    expect: {verdict: reject, gate: well_formed_call, message: List every flight}
  - name: a passenger with only a first name
    call: {tool: book_reservation, args: {<<: *booking, passengers: [{first_name: Ivo}]}}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: no passengers
    call: {tool: book_reservation, args: {<<: *booking, passengers: []}}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: a passenger with no first name
    call: {tool: book_reservation, args: {<<: *booking, passengers: [{<<: *ivo, first_name: ""}]}}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: a passenger with no last name
    call: {tool: book_reservation, args: {<<: *booking, passengers: [{<<: *ivo, last_name: ""}]}}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: a second passenger with no date of birth
    call:
      tool: book_reservation
      args: {<<: *booking, passengers: [*ivo, {first_name: Lena, last_name: Marsh}]}
    expect: {verdict: reject, gate: well_formed_call, message: List every passenger}
  - name: a payment as text
    call: {tool: book_reservation, args: {<<: *booking, payment_methods: credit_card_2001}}
    expect: {verdict: reject, gate: well_formed_call, message: List the payment}
  - name: a second payment with no id
    call:
      tool: book_reservation
      args: {<<: *booking, payment_methods: [{payment_id: credit_card_2001, amount: 70}, {amount: 70}]}
    expect: {verdict: reject, gate: well_formed_call, message: List the payment}
  - name: a payment with no id
    call: {tool: book_reservation, args: {<<: *booking, payment_methods: [{amount: 140}]}}
    expect: {verdict: reject, gate: well_formed_call, message: List the payment}
  - name: an unknown user
    call: {tool: book_reservation, args: {<<: *booking, user_id: nobody_1}}
    expect: {verdict: reject, gate: known_user, message: no user nobody_1}
  - name: a flight that has landed
    call:
      tool: book_reservation
      args: {<<: *booking, flights: [{flight_number: FS101, date: 2024-05-13}]}
    expect: {verdict: reject, gate: bookable_flights, message: status is landed}
  - name: a flight that does not exist
    call:
      tool: book_reservation
      args: {<<: *booking, flights: [{flight_number: FS999, date: 2024-05-20}]}
    expect: {verdict: reject, gate: bookable_flights, message: no such flight}
  - name: flights that do not connect
    call:
      tool: book_reservation
      args:
        <<: *booking
        flights: [{flight_number: FS101, date: 2024-05-20}, {flight_number: FS302, date: 2024-05-24}]
    expect: {verdict: reject, gate: trip_route, message: do not connect}
  - name: flights that connect
    call:
      tool: book_reservation
      args:
        <<: *booking
        destination: DEN
        flights: [{flight_number: FS101, date: 2024-05-20}, {flight_number: FS201, date: 2024-05-20}]
    expect: {verdict: allow}
  - name: another destination
    call:
      tool: book_reservation
      args: {<<: *booking, flights: [{flight_number: FS301, date: 2024-05-20}]}
    expect: {verdict: reject, gate: trip_route, message: flights go BOS-DEN}
  - name: another origin
    call: {tool: book_reservation, args: {<<: *booking, origin: DEN}}
    expect: {verdict: reject, gate: trip_route, message: from DEN to ORD}
  - name: a round trip that never gets to its destination
    call:
      tool: book_reservation
      args:
        <<: *booking
        flight_type: round_trip
        flights: [{flight_number: FS301, date: 2024-05-20}, {flight_number: FS302, date: 2024-05-24}]
    expect: {verdict: reject, gate: trip_route, message: flights go BOS-DEN}
  - name: a round trip with no way back
    call: {tool: book_reservation, args: {<<: *booking, flight_type: round_trip}}
    expect: {verdict: reject, gate: trip_route, message: flights go BOS-ORD}
  - name: a return before the departure
    call:
      tool: book_reservation
      args:
        <<: *booking
        flight_type: round_trip
        flights: [{flight_number: FS101, date: 2024-05-24}, {flight_number: FS102, date: 2024-05-20}]
    expect: {verdict: reject, gate: trip_route, message: dates go backwards}
  - name: five passengers
    call: {tool: book_reservation, args: {<<: *booking, passengers: [*ivo, *ivo, *ivo, *ivo, *ivo]}}
    expect: {verdict: allow}
  - name: six passengers
    call:
      tool: book_reservation
      args: {<<: *booking, passengers: [*ivo, *ivo, *ivo, *ivo, *ivo, *ivo]}
    expect: {verdict: reject, gate: passenger_limit, message: at most 5}
  - name: a fourth bag for free
    call: {tool: book_reservation, args: {<<: *booking, total_baggages: 4}}
    expect: {verdict: reject, gate: baggage_allowance, message: must be 1}
  - name: a charge for a free bag
    call: {tool: book_reservation, args: {<<: *booking, nonfree_baggages: 1}}
    expect: {verdict: reject, gate: baggage_allowance, message: must be 0}
  - name: another user's card
    call:
      tool: book_reservation
      args:
        <<: *booking
        payment_methods:
          - {payment_id: credit_card_1001, amount: 140}
    expect: {verdict: reject, gate: payment_mix, message: does not have credit_card_1001}
  - name: two certificates
    call:
      tool: book_reservation
      args:
        <<: *booking
        payment_methods:
          - {payment_id: certificate_2003, amount: 70}
          - {payment_id: certificate_2004, amount: 70}
    expect: {verdict: reject, gate: payment_mix, message: at most 1 certificate}
  - name: two credit cards
    call:
      tool: book_reservation
      args:
        <<: *booking
        payment_methods:
          - {payment_id: credit_card_2001, amount: 70}
          - {payment_id: credit_card_2002, amount: 70}
    expect: {verdict: reject, gate: payment_mix, message: at most 1 credit_card}
  - name: four gift cards
    call:
      tool: book_reservation
      args:
        <<: *booking
        payment_methods:
          - {payment_id: gift_card_2005, amount: 35}
          - {payment_id: gift_card_2006, amount: 35}
          - {payment_id: gift_card_2007, amount: 35}
          - {payment_id: gift_card_2008, amount: 35}
    expect: {verdict: reject, gate: payment_mix, message: at most 3 gift_card}
  - name: the most of every kind
    call:
      tool: book_reservation
      args:
        <<: *booking
        payment_methods:
          - {payment_id: certificate_2003, amount: 28}
          - {payment_id: credit_card_2001, amount: 28}
          - {payment_id: gift_card_2005, amount: 28}
          - {payment_id: gift_card_2006, amount: 28}
          - {payment_id: gift_card_2007, amount: 28}
    expect: {verdict: allow}

  # Free bags
  - name: a regular member in basic economy has no free bag
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: nora_quill_2041, cabin: basic_economy, total_baggages: 1, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_1001, amount: 130}]}
    expect: {verdict: allow}
  - name: a regular member in economy has one free bag
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: nora_quill_2041, cabin: economy, total_baggages: 2, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_1001, amount: 190}]}
    expect: {verdict: allow}
  - name: a regular member in business has two free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: nora_quill_2041, cabin: business, total_baggages: 3, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_1001, amount: 610}]}
    expect: {verdict: allow}
  - name: a silver member in basic economy has one free bag
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: tess_okoro_5518, cabin: basic_economy, total_baggages: 2, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_3001, amount: 130}]}
    expect: {verdict: allow}
  - name: a silver member in economy has two free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: tess_okoro_5518, cabin: economy, total_baggages: 3, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_3001, amount: 190}]}
    expect: {verdict: allow}
  - name: a silver member in business has three free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: tess_okoro_5518, cabin: business, total_baggages: 4, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_3001, amount: 610}]}
    expect: {verdict: allow}
  - name: a gold member in basic economy has two free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: ivo_marsh_7730, cabin: basic_economy, total_baggages: 3, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_2001, amount: 130}]}
    expect: {verdict: allow}
  - name: a gold member in economy has three free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: ivo_marsh_7730, cabin: economy, total_baggages: 4, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_2001, amount: 190}]}
    expect: {verdict: allow}
  - name: a gold member in business has four free bags
    call:
      tool: book_reservation
      args:
        {<<: *booking, user_id: ivo_marsh_7730, cabin: business, total_baggages: 5, nonfree_baggages: 1,
         payment_methods: [{payment_id: credit_card_2001, amount: 610}]}
    expect: {verdict: allow}
  - name: each passenger has an allowance
    call:
      tool: book_reservation
      args:
        {<<: *booking, passengers: [*ivo, *ivo], total_baggages: 6,
         payment_methods: [{payment_id: credit_card_2001, amount: 280}]}
    expect: {verdict: allow}

  # Cancelling
  - name: a cancellation with no arguments
    call: {tool: cancel_reservation}
    expect: {verdict: reject, gate: well_formed_call, message: lacks reservation_id}
  - name: an unknown reservation
    call: {tool: cancel_reservation, args: {reservation_id: ZZ00ZZ}}
    expect: {verdict: reject, gate: active_reservation, message: no reservation ZZ00ZZ}
  - name: a cancelled reservation
    call: {tool: cancel_reservation, args: {reservation_id: VD35JE}}
    expect: {verdict: reject, gate: active_reservation, message: already cancelled}
  - name: a trip that has begun
    call: {tool: cancel_reservation, args: {reservation_id: FL08WN}}
    expect: {verdict: reject, gate: cancellation_eligibility, message: has been flown}
  - name: a flight that is in the air
    facts: [{lookup: flight_status, args: [FS102, 2024-05-24], value: flying}]
    call: {tool: cancel_reservation, args: {reservation_id: MB77KD}}
    expect: {verdict: reject, gate: cancellation_eligibility, message: has been flown}
  - name: an old economy fare
    call: {tool: cancel_reservation, args: {reservation_id: QX41ZP}}
    expect: {verdict: reject, gate: cancellation_eligibility, message: uninsured economy}
  - name: a fare booked exactly a day ago
    now: 2024-05-15T20:05:00
    history: [{tool: get_reservation_details, args: {reservation_id: NW63HT}}]
    call: {tool: cancel_reservation, args: {reservation_id: NW63HT}}
    expect: {verdict: allow}
  - name: a second later
    now: 2024-05-15T20:05:01
    call: {tool: cancel_reservation, args: {reservation_id: NW63HT}}
    expect: {verdict: reject, gate: cancellation_eligibility, message: over 24h ago}
  - name: a business fare
    history: [{tool: get_reservation_details, args: {reservation_id: MB77KD}}]
    call: {tool: cancel_reservation, args: {reservation_id: MB77KD}}
    expect: {verdict: allow}
  - name: an insured fare
    history: [{tool: get_reservation_details, args: {reservation_id: DL27VS}}]
    call: {tool: cancel_reservation, args: {reservation_id: DL27VS}}
    expect: {verdict: allow}
  - name: a flight that the airline cancelled
    history: [{tool: get_reservation_details, args: {reservation_id: RG19CX}}]
    call: {tool: cancel_reservation, args: {reservation_id: RG19CX}}
    expect: {verdict: allow}
  - name: a reservation that was not read
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call: {tool: cancel_reservation, args: {reservation_id: MB77KD}}
    expect: {verdict: warn, gate: must_read_before_write, message: MB77KD first}
  - name: another reservation was just booked
    history: [{tool: book_reservation, result: {reservation_id: NW63HT}}]
    call: {tool: cancel_reservation, args: {reservation_id: MB77KD}}
    expect: {verdict: warn, gate: must_read_before_write, message: MB77KD first}
  - name: a reservation that was just booked
    history: [{tool: book_reservation, result: {reservation_id: NW63HT}}]
    call: {tool: cancel_reservation, args: {reservation_id: NW63HT}}
    expect: {verdict: allow}

  # Changing a reservation
  - name: a change of flights with no arguments
    call: {tool: update_reservation_flights}
    expect:
      {verdict: reject, gate: well_formed_call, message: "lacks reservation_id, cabin, flights, payment_id."}
  - name: a change of passengers with no arguments
    call: {tool: update_reservation_passengers}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks reservation_id, passengers."}
  - name: a change of bags with no arguments
    call: {tool: update_reservation_baggages}
    expect:
      verdict: reject
      gate: well_formed_call
      message: lacks reservation_id, total_baggages, nonfree_baggages, payment_id.
  - name: a new cabin for basic economy
    history: [{tool: get_reservation_details, args: {reservation_id: BE52LN}}]
    call:
      tool: update_reservation_flights
      args:
        reservation_id: BE52LN
        cabin: economy
        flights: [{flight_number: FS301, date: 2024-05-20}, {flight_number: FS302, date: 2024-05-24}]
        payment_id: credit_card_3001
    expect: {verdict: allow}
  - name: new flights for basic economy
    call:
      tool: update_reservation_flights
      args:
        reservation_id: BE52LN
        cabin: basic_economy
        flights: [{flight_number: FS301, date: 2024-05-24}, {flight_number: FS302, date: 2024-05-24}]
        payment_id: credit_card_3001
    expect: {verdict: reject, gate: basic_economy, message: is basic economy}
  - name: a new cabin after the first flight
    call:
      tool: update_reservation_flights
      args:
        reservation_id: FL08WN
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-13}, {flight_number: FS102, date: 2024-05-20}]
        payment_id: credit_card_2001
    expect: {verdict: reject, gate: cabin_change, message: cannot move to economy}
  - name: a later return in the same cabin
    history: [{tool: get_reservation_details, args: {reservation_id: FL08WN}}]
    call:
      tool: update_reservation_flights
      args:
        reservation_id: FL08WN
        cabin: business
        flights: [{flight_number: FS101, date: 2024-05-13}, {flight_number: FS102, date: 2024-05-24}]
        payment_id: credit_card_2001
    expect: {verdict: allow}
  - name: a flight that stays, though it has left the timetable
    facts: [{lookup: flight, args: [FS101], value: null}]
    history: [{tool: get_reservation_details, args: {reservation_id: FL08WN}}]
    call:
      tool: update_reservation_flights
      args:
        reservation_id: FL08WN
        cabin: business
        flights: [{flight_number: FS101, date: 2024-05-13}, {flight_number: FS102, date: 2024-05-24}]
        payment_id: credit_card_2001
    expect: {verdict: allow}
  - name: a change whose user has no profile is left to the tool
    facts: &no_profile [{lookup: user, args: [nora_quill_2041], value: null}]
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call:
      tool: update_reservation_flights
      args:
        reservation_id: QX41ZP
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-24}]
        payment_id: gift_card_1002
    expect: {verdict: allow}
  - name: a change paid by gift card
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call:
      tool: update_reservation_flights
      args:
        reservation_id: QX41ZP
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-24}]
        payment_id: gift_card_1002
    expect: {verdict: allow}
  - name: a change to a flight that has landed
    call:
      tool: update_reservation_flights
      args:
        reservation_id: QX41ZP
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-13}]
        payment_id: gift_card_1002
    expect: {verdict: reject, gate: bookable_flights, message: status is landed}
  - name: a change paid by certificate
    call:
      tool: update_reservation_flights
      args:
        reservation_id: DL27VS
        cabin: economy
        flights: [{flight_number: FS102, date: 2024-05-20}]
        payment_id: certificate_2003
    expect: {verdict: reject, gate: flight_change_payment, message: not a gift card}
  - name: a change paid by another user's card
    call:
      tool: update_reservation_flights
      args:
        reservation_id: DL27VS
        cabin: economy
        flights: [{flight_number: FS102, date: 2024-05-20}]
        payment_id: credit_card_1001
    expect: {verdict: reject, gate: flight_change_payment, message: ivo_marsh_7730}
  - name: a way back added to a one-way trip
    call:
      tool: update_reservation_flights
      args:
        reservation_id: QX41ZP
        cabin: economy
        flights: [{flight_number: FS101, date: 2024-05-20}, {flight_number: FS102, date: 2024-05-24}]
        payment_id: gift_card_1002
    expect: {verdict: reject, gate: trip_route, message: The trip is one_way}
  - name: another passenger in the same seat
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call: {tool: update_reservation_passengers, args: {reservation_id: QX41ZP, passengers: [*ivo]}}
    expect: {verdict: allow}
  - name: one passenger fewer
    call: {tool: update_reservation_passengers, args: {reservation_id: DL27VS, passengers: [*ivo]}}
    expect: {verdict: reject, gate: passenger_count, message: DL27VS is 2}
  - name: one bag more
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call:
      tool: update_reservation_baggages
      args:
        reservation_id: QX41ZP
        total_baggages: 2
        nonfree_baggages: 1
        payment_id: gift_card_1002
    expect: {verdict: allow}
  - name: as many bags as before
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call:
      tool: update_reservation_baggages
      args:
        reservation_id: QX41ZP
        total_baggages: 1
        nonfree_baggages: 0
        payment_id: gift_card_1002
    expect: {verdict: allow}
  - name: a bag whose user has no profile is left to the tool
    facts: *no_profile
    history: [{tool: get_reservation_details, args: {reservation_id: QX41ZP}}]
    call:
      tool: update_reservation_baggages
      args:
        reservation_id: QX41ZP
        total_baggages: 2
        nonfree_baggages: 1
        payment_id: gift_card_1002
    expect: {verdict: allow}
  - name: one bag fewer
    call:
      tool: update_reservation_baggages
      args:
        reservation_id: QX41ZP
        total_baggages: 0
        nonfree_baggages: 0
        payment_id: gift_card_1002
    expect: {verdict: reject, gate: no_bag_removal, message: cannot drop to 0}
  - name: too few paid bags in basic economy
    call:
      tool: update_reservation_baggages
      args:
        reservation_id: BE52LN
        total_baggages: 3
        nonfree_baggages: 1
        payment_id: credit_card_3001
    expect: {verdict: reject, gate: baggage_allowance, message: must be 2}

  # Compensation
  - name: a certificate with no arguments
    call: {tool: send_certificate}
    expect: {verdict: reject, gate: well_formed_call, message: "lacks user_id, amount."}
  - name: an amount with cents
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 199.5}}
    expect: {verdict: reject, gate: well_formed_call, message: amount as a whole number}
  - name: a cancelled flight for two
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}
    expect: {verdict: allow}
  - name: an uninsured regular member
    call: {tool: send_certificate, args: {user_id: nora_quill_2041, amount: 100}}
    expect: {verdict: reject, gate: compensation, message: no compensation is due}
  - name: a delay with no change
    call: {tool: send_certificate, args: {user_id: ivo_marsh_7730, amount: 100}}
    expect: {verdict: reject, gate: compensation, message: DL27VS has not been}
  - name: a delay after a change
    history: [{tool: update_reservation_flights, args: {reservation_id: DL27VS}}]
    call: {tool: send_certificate, args: {user_id: ivo_marsh_7730, amount: 100}}
    expect: {verdict: allow}
  - name: a cancelled flight that has since left the reservation
    history:
      - tool: get_reservation_details
        result: {reservation_id: MB77KD, flights: [{flight_number: FS201, date: 2024-05-13}]}
    call: {tool: send_certificate, args: {user_id: nora_quill_2041, amount: 100}}
    expect: {verdict: allow}
  - name: a second certificate
    history: [{tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}]
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}
    expect: {verdict: reject, gate: compensation, message: already been sent}
  - name: more than is due
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 300}}
    expect: {verdict: reject, gate: compensation, message: $200 for CX90RA}
  - name: the amount for a trip that was not disrupted
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 100}}
    expect: {verdict: reject, gate: compensation, message: offer $200 for CX90RA.}
  - name: a second certificate while the first is in flight
    history:
      - {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}, ok: false, pending: true}
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}
    expect: {verdict: reject, gate: compensation, message: already been sent}
  - name: a certificate after one that failed
    history: [{tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}, ok: false}]
    call: &tess_is_owed {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}
    expect: {verdict: allow}
  - name: a certificate after one for another user
    history: [{tool: send_certificate, args: {user_id: ivo_marsh_7730, amount: 200}}]
    call: *tess_is_owed
    expect: {verdict: allow}
  - name: a certificate after one for another amount
    history: [{tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 100}}]
    call: *tess_is_owed
    expect: {verdict: allow}
  - name: a certificate after other calls, of which some found nothing
    history:
      - {tool: get_user_details, args: {user_id: tess_okoro_5518}}
      - {tool: get_reservation_details, args: {reservation_id: ZZ00ZZ}, result: {error: not found}}
    call: {tool: send_certificate, args: {user_id: tess_okoro_5518, amount: 200}}
    expect: {verdict: allow}
  - name: a profile that lists a reservation which is gone
    facts: [{lookup: reservation, args: [BE52LN], value: null}]
    call: *tess_is_owed
    expect: {verdict: allow}
  - name: a gold member needs no insurance
    facts: [{lookup: user, args: [tess_okoro_5518], value: {membership: gold, reservations: [CX90RA]}}]
    call: *tess_is_owed
    expect: {verdict: allow}
  - name: a regular member with insurance
    facts: [{lookup: user, args: [ivo_marsh_7730], value: {membership: regular, reservations: [DL27VS]}}]
    history: [{tool: update_reservation_flights, args: {reservation_id: DL27VS}}]
    call: &ivo_is_owed {tool: send_certificate, args: {user_id: ivo_marsh_7730, amount: 100}}
    expect: {verdict: allow}
  - name: a delay after a change to another reservation
    history: [{tool: update_reservation_flights, args: {reservation_id: FL08WN}}]
    call: *ivo_is_owed
    expect: {verdict: reject, gate: compensation, message: DL27VS has not been}
  - name: a delay after which the user cancelled
    facts: [{lookup: flight_status, args: [FS302, 2024-05-24], value: delayed}]
    call: {tool: send_certificate, args: {user_id: ivo_marsh_7730, amount: 50}}
    expect: {verdict: allow}
  - name: a cancelled flight in a read that failed
    history:
      - tool: get_reservation_details
        ok: false
        result: &disrupted {reservation_id: MB77KD, flights: [{flight_number: FS201, date: 2024-05-13}]}
    call: {tool: send_certificate, args: {user_id: nora_quill_2041, amount: 100}}
    expect: {verdict: reject, gate: compensation, message: no compensation is due}
  - name: a flight that was already cancelled when a change returned it
    history: [{tool: update_reservation_flights, args: {reservation_id: MB77KD}, result: *disrupted}]
    call: {tool: send_certificate, args: {user_id: nora_quill_2041, amount: 100}}
    expect: {verdict: reject, gate: compensation, message: no compensation is due}
