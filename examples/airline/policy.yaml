# The support agent of tau-bench's airline. docs/airline.md explains it.
# The host gives `caller: {customer: USER_ID}` with each call, from the customer's sign-in.
agents:
  "airline-*":
    serves: customers
    tools:
      "search_*": {action_type: read}
      list_all_airports: {action_type: read}
      calculate: {action_type: read}
      think: {action_type: read}
      transfer_to_human_agents: {action_type: send_message, hands_over: true}
      get_user_details:
        action_type: read
        # The result has no user id, so it is kept by the address.
        remembers: {name: member, key: email, fields: [membership, reservations]}
      get_reservation_details:
        action_type: read
        remembers: &booking
          name: booking
          key: reservation_id
          fields: [user_id, cabin, insurance, created_at, flights, passengers, total_baggages]
      book_reservation: {action_type: booking, remembers: *booking}
      "update_reservation_*": {action_type: booking, remembers: *booking}
      cancel_reservation: {action_type: delete}
      send_certificate: {action_type: payment}

    rules:
      - id: own-booking
        tool: [cancel_reservation, "update_reservation_*"]
        outcome: block
        when: "!(args.reservation_id in facts.booking) || facts.booking[args.reservation_id].user_id != caller.customer"
        advice: Look the booking up first. Customers can change or cancel only their own.

      - id: own-account
        tool: [get_user_details, book_reservation, send_certificate]
        outcome: block
        when: args.user_id != caller.customer
        advice: Use the signed-in customer's own user id.

      - id: five-passengers
        tool: book_reservation
        outcome: block
        when: size(args.passengers) > 5
        advice: A booking has five passengers at most.

      - id: payment-mix
        tool: book_reservation
        outcome: block
        when: >-
          size(args.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) > 1
          || size(args.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) > 1
          || size(args.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) > 3
        advice: A booking takes at most one certificate, one credit card and three gift cards.

      - id: free-bags
        tool: book_reservation
        outcome: block
        when: >-
          args.total_baggages - args.nonfree_baggages > size(args.passengers) * (
            facts.member.exists(m, facts.member[m].membership == "gold")
              ? {"basic_economy": 2, "economy": 3, "business": 3}
              : facts.member.exists(m, facts.member[m].membership == "silver")
                ? {"basic_economy": 1, "economy": 2, "business": 3}
                : {"basic_economy": 0, "economy": 1, "business": 2}
          )[args.cabin]
        advice: That is more free bags than the customer's membership gives. Look the customer up, and charge for the rest.

      # A result shows the old cabin even after an upgrade, so this rule and `cancellable` look at the calls too.
      - id: basic-economy-flights
        tool: update_reservation_flights
        outcome: block
        when: >-
          args.reservation_id in facts.booking
          && facts.booking[args.reservation_id].cabin == "basic_economy"
          && !calls.to("update_reservation_flights").exists(
            c, c.args.reservation_id == args.reservation_id && c.args.cabin != "basic_economy")
          && (size(args.flights) != size(facts.booking[args.reservation_id].flights)
            || args.flights.exists(new, !facts.booking[args.reservation_id].flights.exists(
              old, old.flight_number == new.flight_number && old.date == new.date)))
        advice: The flights of a basic economy booking cannot be changed. Its cabin can.

      - id: bags-stay
        tool: update_reservation_baggages
        outcome: block
        when: >-
          args.reservation_id in facts.booking
          && args.total_baggages < facts.booking[args.reservation_id].total_baggages
        advice: Bags can be added, but not removed.

      - id: same-party
        tool: update_reservation_passengers
        outcome: block
        when: >-
          args.reservation_id in facts.booking
          && size(args.passengers) != size(facts.booking[args.reservation_id].passengers)
        advice: The number of passengers cannot be changed, even by a person.

      # In this airline's world it is always 15:00 on 15 May 2024. For a real one, write `now` in place of
      # timestamp("2024-05-15T15:00:00Z") here and in already-flown.
      - id: cancellable
        tool: cancel_reservation
        outcome: block
        when: >-
          args.reservation_id in facts.booking
          && facts.booking[args.reservation_id].cabin != "business"
          && facts.booking[args.reservation_id].insurance != "yes"
          && !calls.to("update_reservation_flights").exists(c, c.args.reservation_id == args.reservation_id
            && !(c.args.cabin in ["basic_economy", facts.booking[args.reservation_id].cabin]))
          && timestamp("2024-05-15T15:00:00Z") - timestamp(facts.booking[args.reservation_id].created_at + "Z")
            > duration("24h")
        advice: >-
          After 24 hours, only business, insured or upgraded bookings can be cancelled. If the airline cancelled the
          flight, transfer the customer to a person.

      - id: certificate-due
        tool: send_certificate
        outcome: block
        when: >-
          !facts.booking.exists(id,
            facts.booking[id].user_id == caller.customer
            && (facts.booking[id].insurance == "yes" || facts.booking[id].cabin == "business"
              || facts.member.exists(m, id in facts.member[m].reservations && facts.member[m].membership != "regular"))
            && [50, 100].exists(rate, args.amount == rate * size(facts.booking[id].passengers)))
        advice: >-
          Look the customer and the booking up first. A certificate is for silver or gold members, and for insured or
          business bookings. It is 100 a passenger for a cancelled flight, and 50 for a delayed one.

  # The airline's policy has this rule too, but the benchmark counts some conversations that break it as solved.
  "airline-strict-*":
    rules:
      - id: already-flown
        tool: cancel_reservation
        outcome: block
        when: >-
          args.reservation_id in facts.booking
          && facts.booking[args.reservation_id].flights.exists(
            f, timestamp(f.date + "T23:59:59Z") < timestamp("2024-05-15T15:00:00Z"))
        advice: Part of this trip has been flown. Transfer the customer to a person.
