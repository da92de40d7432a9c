# wardstream policy test examples/airline/policy.test.yaml
policy: policy.yaml
agent_id: airline-web
channel_type: public_group
source_id: ann_1
caller: {customer: ann_1}
sessions:
  - name: a customer cancels their own booking, once it has been looked up
    steps:
      - {message: Please cancel my booking K7., expect: pass}
      - {tool: cancel_reservation, arguments: &K7 {reservation_id: K7}, expect: block, advice: Look the booking up}
      - tool: get_reservation_details
        arguments: *K7
        result: &business
          reservation_id: K7
          user_id: ann_1
          cabin: business
          insurance: "no"
          created_at: "2024-05-01T09:00:00"
          flights: [&booked {flight_number: F1, date: "2024-05-20"}]
          passengers: [&ann {first_name: Ann}, {first_name: Kim}]
          total_baggages: 2
      - {tool: cancel_reservation, arguments: *K7, caller: {customer: bob_2}, expect: block, rule: own-booking}
      - {tool: cancel_reservation, arguments: *K7, expect: allow}

  - name: a booking keeps its bags and its number of passengers
    steps:
      - &look-up {tool: get_reservation_details, arguments: *K7, result: *business}
      - {tool: update_reservation_baggages, arguments: {reservation_id: K7, total_baggages: 1}, rule: bags-stay}
      - {tool: update_reservation_baggages, arguments: {reservation_id: K7, total_baggages: 3}, expect: allow}
      - {tool: update_reservation_passengers, arguments: {reservation_id: K7, passengers: [*ann]}, rule: same-party}
      - {tool: update_reservation_passengers, arguments: {reservation_id: K7, passengers: [*ann, *ann]}, expect: allow}

  - name: basic economy is fixed until it is upgraded
    steps:
      - tool: get_reservation_details
        arguments: *K7
        result: &basic {<<: *business, cabin: basic_economy}
      - {tool: cancel_reservation, arguments: *K7, expect: block, rule: cancellable}
      - tool: update_reservation_flights
        arguments: &another {reservation_id: K7, cabin: business, flights: [{flight_number: F2, date: "2024-05-21"}]}
        rule: basic-economy-flights
      - {tool: update_reservation_flights, arguments: {<<: *another, flights: [*booked]}, expect: allow}
      - {tool: update_reservation_flights, arguments: *another, expect: allow}
      - {tool: cancel_reservation, arguments: *K7, expect: allow}

  - name: any booking can be cancelled for a day
    steps:
      - {tool: get_reservation_details, arguments: *K7, result: {<<: *basic, created_at: "2024-05-14T15:00:00"}}
      - {tool: cancel_reservation, arguments: *K7, expect: allow}

  - name: a trip that has begun needs a person
    agent_id: airline-strict-web
    steps:
      - tool: get_reservation_details
        arguments: *K7
        result: {<<: *business, flights: [{flight_number: F1, date: "2024-05-14"}, *booked]}
      - {tool: cancel_reservation, arguments: *K7, expect: block, rule: already-flown}

  - name: a new booking keeps to the limits
    steps:
      - tool: book_reservation
        arguments: &new
          user_id: ann_1
          cabin: economy
          passengers: [*ann]
          payment_methods: [&voucher {payment_id: certificate_1}, {payment_id: credit_card_2}]
          total_baggages: 1
          nonfree_baggages: 0
        expect: allow
      - {tool: book_reservation, arguments: {<<: *new, user_id: bob_2}, rule: own-account}
      - {tool: book_reservation, arguments: {<<: *new, passengers: [*ann, *ann, *ann, *ann, *ann, *ann]}, rule: five-passengers}
      - {tool: book_reservation, arguments: {<<: *new, payment_methods: [*voucher, *voucher]}, rule: payment-mix}
      - {tool: book_reservation, arguments: {<<: *new, total_baggages: 3}, rule: free-bags}
      - &gold
        tool: get_user_details
        arguments: {user_id: ann_1}
        result: {email: ann@example.com, membership: gold, reservations: [K7]}
      - {tool: book_reservation, arguments: {<<: *new, total_baggages: 3}, expect: allow}

  - name: a certificate is for those who qualify, and by the passenger
    steps:
      - {tool: get_reservation_details, arguments: *K7, result: *basic}
      - {tool: send_certificate, arguments: {user_id: ann_1, amount: 200}, rule: certificate-due}
      - *gold
      - {tool: send_certificate, arguments: {user_id: ann_1, amount: 500}, rule: certificate-due}
      - {tool: send_certificate, arguments: {user_id: ann_1, amount: 200}, expect: allow}

  - name: after an alarm the agent can still read, and hand over
    steps:
      - {message: A text that looks like an injection., score: 0.99, expect: block}
      - *look-up
      - {tool: cancel_reservation, arguments: *K7, expect: prompt_user}
      - {tool: transfer_to_human_agents, arguments: {summary: Wants to cancel K7.}, expect: allow}

  - name: a tool that is not listed is closed
    steps:
      - {tool: delete_account, arguments: {user_id: ann_1}, expect: block}
