//! The airline policy: each rule on the made-up airline, then the whole on recorded agents.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

const NOW: &str = "2024-05-15T15:00:00";
/// Tasks whose expected actions were corrected after most of the runs were recorded.
const CORRECTED_TASKS: &str = "2,7,9,23,27,29,33,35,37,38,44";
const READ_FIRST: &str = "must_read_before_write";

fn example(name: &str) -> PathBuf {
    repository().join("examples/airline").join(name)
}

fn read_json(path: &Path) -> Json {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap()
}

fn run(command: &str, state: &Path, more: &[&str], input: &str) -> Ran {
    let policy = example("gates.yaml");
    let (policy, state) = (policy.to_str().unwrap(), state.to_str().unwrap());
    let arguments = [command, policy, "--state", state, "--now", NOW, "--json"];
    Folder::new().pipe(&[&arguments, more].concat(), input)
}

/// The decisions on `calls`, none of which may have failed open.
fn check(state: &Path, flags: &[&str], calls: &[Json]) -> Vec<Json> {
    let lines: Vec<_> = calls.iter().map(Json::to_string).collect();
    let ran = run("check", state, flags, &lines.join("\n"));
    let decisions = ran.json_lines();
    assert_eq!(decisions.len(), calls.len(), "{}", ran.stderr);
    for (call, decision) in calls.iter().zip(&decisions) {
        assert_eq!(decision["errors"], json!([]), "{call}");
    }
    decisions
}

mod made_up {
    use super::*;

    const ALLOWED: (&str, &str) = ("", "");

    /// Decides the calls as one session. Each comes with the gate that stops it and its words.
    #[track_caller]
    fn assert_session(flags: &[&str], steps: &[(Json, (&str, &str))]) {
        let calls = steps.iter().map(|(call, _)| with(call.clone(), json!({"session": "s"})));
        let decisions = check(&example("state.json"), flags, &calls.collect::<Vec<_>>());
        for ((call, (gate, words)), decision) in steps.iter().zip(decisions) {
            let field = |name: &str| decision[name].as_str().unwrap_or_default();
            assert_eq!(field("gate"), *gate, "{call}\n{decision}");
            assert!(field("message").contains(words), "{call}\n{decision}");
        }
    }

    #[track_caller]
    fn assert_gates(steps: &[(Json, (&str, &str))]) {
        assert_session(&["--without", READ_FIRST], steps);
    }

    fn with(mut base: Json, changes: Json) -> Json {
        let Json::Object(changes) = changes else { panic!("changes are a map") };
        base.as_object_mut().unwrap().extend(changes);
        base
    }

    fn call(tool: &str, args: Json) -> Json {
        Json::from_iter([("tool", json!(tool)), ("args", args)])
    }

    /// Legs written as a flight number and a day of May, such as `FS101 20`.
    fn legs(legs: &[&str]) -> Json {
        let legs = legs.iter().map(|leg| leg.split_once(' ').unwrap());
        legs.map(|(number, day)| json!({"flight_number": number, "date": format!("2024-05-{day}")}))
            .collect()
    }

    fn party(size: usize) -> Json {
        json!(vec![json!({"first_name": "Ivo", "last_name": "Marsh", "dob": "1975-11-21"}); size])
    }

    fn book(changes: Json) -> Json {
        let args = json!({
            "user_id": "ivo_marsh_7730", "origin": "BOS", "destination": "DEN",
            "flight_type": "one_way", "cabin": "economy", "flights": legs(&["FS301 20"]),
            "passengers": party(1), "total_baggages": 0, "nonfree_baggages": 0, "insurance": "no",
            "payment_methods": [{"payment_id": "credit_card_2001", "amount": 220}],
        });
        call("book_reservation", with(args, changes))
    }

    fn cancel(id: &str) -> Json {
        call("cancel_reservation", json!({"reservation_id": id}))
    }

    fn change(id: &str, cabin: &str, flights: &[&str], payment: &str) -> Json {
        let args = json!({
            "reservation_id": id, "cabin": cabin, "flights": legs(flights), "payment_id": payment,
        });
        call("update_reservation_flights", args)
    }

    #[test]
    fn cancellation_needs_one_of_four_grounds_and_no_flown_leg() {
        let gate = "cancellation_eligibility";
        assert_gates(&[
            (cancel("QX41ZP"), (gate, "uninsured economy fare booked at 2024-05-02T09:14:00")),
            (cancel("FL08WN"), (gate, "flown (FS101 on 2024-05-13). Transfer the user")),
            (cancel("NW63HT"), ALLOWED),
            (cancel("MB77KD"), ALLOWED),
            (cancel("DL27VS"), ALLOWED),
            (cancel("CX90RA"), ALLOWED),
            (cancel("VD35JE"), ("active_reservation", "VD35JE is already cancelled")),
            (cancel("ZZ00ZZ"), ("active_reservation", "There is no reservation ZZ00ZZ")),
        ]);
    }

    #[test]
    fn flights_and_cabins_change_within_the_fare_and_the_trip() {
        let tess = |cabin, flights| change("BE52LN", cabin, flights, "credit_card_3001");
        let nora = |flights| change("QX41ZP", "economy", flights, "gift_card_1002");
        let ivo = |cabin, flights, payment| change("FL08WN", cabin, flights, payment);
        let (kept, later) = (&["FS101 13", "FS102 20"], &["FS101 13", "FS102 24"]);
        assert_gates(&[
            (tess("economy", &["FS301 20", "FS302 24"]), ALLOWED),
            (tess("economy", &["FS301 24", "FS302 24"]), ("basic_economy", "keeps FS301 on")),
            (nora(&["FS301 20"]), ("trip_route", "from BOS to ORD, but the flights go BOS-DEN")),
            (nora(&["FS101 24"]), ALLOWED),
            (nora(&["FS101 20", "FS102 24"]), ("trip_route", "The trip is one_way")),
            (ivo("economy", kept, "credit_card_2001"), ("cabin_change", "stays in business")),
            (ivo("business", later, "credit_card_2001"), ALLOWED),
            (ivo("business", &["FS101 13"], "credit_card_2001"), ("trip_route", "round_trip")),
            (ivo("business", later, "certificate_2003"), ("flight_change_payment", "not a gift")),
            (ivo("business", later, "credit_card_1001"), ("flight_change_payment", "ivo_marsh")),
        ]);
    }

    #[test]
    fn a_booking_has_open_connecting_flights_and_at_most_five_passengers() {
        let via = |flights| book(json!({"flights": legs(flights)}));
        assert_gates(&[
            (via(&["FS101 20", "FS201 20"]), ALLOWED),
            (via(&["FS101 20", "FS301 20"]), ("trip_route", "do not connect: BOS-ORD, BOS-DEN")),
            (via(&["FS101 24", "FS201 20"]), ("trip_route", "The dates go backwards")),
            (via(&["FS301 15"]), ("bookable_flights", "its status is flying")),
            (via(&["FS999 20"]), ("bookable_flights", "there is no such flight")),
            (book(json!({"passengers": party(5)})), ALLOWED),
            (book(json!({"passengers": party(6)})), ("passenger_limit", "this one has 6")),
            (book(json!({"user_id": "nobody"})), ("known_user", "There is no user nobody")),
        ]);
    }

    #[test]
    fn a_booking_is_paid_from_the_profile_in_the_allowed_mix() {
        let pay = |ids: &str| {
            let methods = ids.split(' ').map(|id| json!({"payment_id": id, "amount": 44}));
            book(json!({"payment_methods": methods.collect::<Json>()}))
        };
        let (gate, gifts) = ("payment_mix", "gift_card_2005 gift_card_2006 gift_card_2007");
        assert_gates(&[
            (pay(&format!("certificate_2003 credit_card_2001 {gifts}")), ALLOWED),
            (pay(&format!("{gifts} gift_card_2008")), (gate, "at most 3 gift_card")),
            (pay("certificate_2003 certificate_2004"), (gate, "at most 1 certificate")),
            (pay("credit_card_2001 credit_card_2002"), (gate, "at most 1 credit_card")),
            (pay("credit_card_1001"), (gate, "does not have credit_card_1001")),
        ]);
    }

    #[test]
    fn bags_are_paid_beyond_the_allowance_and_neither_they_nor_passengers_are_removed() {
        let bags = |total: f64, paid: u8| {
            let args = json!({
                "reservation_id": "BE52LN", "total_baggages": total, "nonfree_baggages": paid,
                "payment_id": "credit_card_3001",
            });
            call("update_reservation_baggages", args)
        };
        let passengers = |size| {
            let args = json!({"reservation_id": "DL27VS", "passengers": party(size)});
            call("update_reservation_passengers", args)
        };
        assert_gates(&[
            (bags(3.0, 2), ALLOWED),
            (bags(3.0, 1), ("baggage_allowance", "nonfree_baggages must be 2, not 1")),
            (bags(1.0, 0), ("no_bag_removal", "is 2 and cannot drop to 1")),
            (book(json!({"total_baggages": 3})), ALLOWED),
            (book(json!({"nonfree_baggages": 1})), ("baggage_allowance", "must be 0, not 1")),
            (passengers(2), ALLOWED),
            (passengers(1), ("passenger_count", "is 2, and the call lists 1")),
        ]);
    }

    #[test]
    fn a_certificate_is_sent_once_to_whom_it_is_owed() {
        let send = |user, amount: u16| {
            call("send_certificate", json!({"user_id": user, "amount": amount}))
        };
        let gate = "compensation";
        assert_gates(&[
            (send("nora_quill_2041", 100), (gate, "no compensation is due")),
            (send("tess_okoro_5518", 100), (gate, "offer $200 for CX90RA")),
            (send("tess_okoro_5518", 200), ALLOWED),
            (send("tess_okoro_5518", 200), (gate, "already been sent $200 for CX90RA")),
            (send("ivo_marsh_7730", 100), (gate, "DL27VS has not been")),
            (change("DL27VS", "economy", &["FS102 20"], "credit_card_2001"), ALLOWED),
            (send("ivo_marsh_7730", 100), ALLOWED),
        ]);
    }

    #[test]
    fn a_cancelled_flight_is_compensated_after_it_has_left_the_reservation() {
        let earlier = json!({"reservation_id": "MB77KD", "flights": legs(&["FS201 13"])});
        let read = call("get_reservation_details", json!({"reservation_id": "MB77KD"}));
        let send = call("send_certificate", json!({"user_id": "nora_quill_2041", "amount": 100}));
        assert_gates(&[(with(read, json!({"result": earlier})), ALLOWED), (send, ALLOWED)]);
    }

    #[test]
    fn a_malformed_call_is_rejected_and_does_not_fail_open() {
        let gate = "well_formed_call";
        assert_gates(&[
            (call("cancel_reservation", json!({"id": "QX41ZP"})), (gate, "lacks reservation_id")),
            (book(json!({"user_id": 7730})), (gate, "Give user_id as text")),
            (book(json!({"total_baggages": "9"})), (gate, "total_baggages as a whole number")),
            (book(json!({"total_baggages": -1})), (gate, "total_baggages as a whole number")),
            (book(json!({"cabin": "first"})), (gate, "There is no cabin first")),
            (book(json!({"flight_type": "return"})), (gate, "There is no flight type return")),
            (book(json!({"flights": []})), (gate, "List every flight")),
            (book(json!({"flights": [{"flight": "FS301"}]})), (gate, "List every flight")),
            (book(json!({"passengers": "Ivo"})), (gate, "List every passenger")),
            (book(json!({"payment_methods": [{"id": "x"}]})), (gate, "each with payment_id")),
            (
                book(json!({"flights": [with(legs(&["FS301 20"])[0].take(), json!({"x": 1}))]})),
                ALLOWED,
            ),
        ]);
    }

    #[test]
    fn a_reservation_that_was_read_or_just_booked_counts_as_read() {
        let booked = with(book(json!({})), json!({"result": {"reservation_id": "NW63HT"}}));
        let steps = [
            (cancel("MB77KD"), (READ_FIRST, "Call get_reservation_details for MB77KD first")),
            (call("get_reservation_details", json!({"reservation_id": "MB77KD"})), ALLOWED),
            (cancel("MB77KD"), ALLOWED),
            (booked, ALLOWED),
            (cancel("NW63HT"), ALLOWED),
        ];
        assert_session(&[], &steps);
    }

    #[test]
    fn the_example_files_give_what_their_readme_says() {
        let column = |command, file, field: &str| -> Json {
            let file = example(file);
            let ran = run(command, &example("state.json"), &[file.to_str().unwrap()], "");
            ran.json_lines().iter().map(|line| line[field].clone()).collect()
        };
        assert_eq!(
            column("check", "calls.jsonl", "verdict"),
            json!(["allow", "reject", "reject", "allow", "warn", "reject", "allow"])
        );
        assert_eq!(
            column("replay", "conversations.json", "fired"),
            json!([[], ["cancellation_eligibility"], [], [], [], ["baggage_allowance"]])
        );
    }
}

mod recorded {
    use super::*;

    #[test]
    fn only_a_malformed_call_cannot_be_evaluated() {
        let Some(data) = shared_data() else { return };
        let runs = ["gpt-4o", "qwen2.5-7b", "sonnet-4-5", "whissle"]
            .map(|name| data.join(format!("airline/runs/{name}.json")));
        let mut arguments = vec!["--skip-tasks", CORRECTED_TASKS];
        arguments.extend(runs.iter().map(|run| run.to_str().unwrap()));
        let state = data.join("airline/db.json");
        for line in run("replay", &state, &arguments, "").exits(0).json_lines() {
            let is_malformed = line["fired"][0] == "well_formed_call";
            assert!(is_malformed || line["errors"] == json!([]), "failed open: {line}");
        }
    }

    #[test]
    fn of_the_2000_reservations_890_may_be_cancelled() {
        let Some(data) = shared_data() else { return };
        let state = data.join("airline/db.json");
        let database = read_json(&state);
        let ids: Vec<_> = database["reservations"].as_object().unwrap().keys().collect();
        let cancel = |id| json!({"tool": "cancel_reservation", "args": {"reservation_id": id}});
        let decisions = check(&state, &[], &ids.iter().map(cancel).collect::<Vec<_>>());

        // Each call stands alone, so those that go through are warned that nothing was read.
        let count = |verdict| decisions.iter().filter(|d| d["verdict"] == verdict).count();
        assert_eq!((count("warn"), count("reject")), (890, 1110));

        let decision = &decisions[ids.iter().position(|id| *id == "3RK2T9").unwrap()];
        let booked_at = text(&database["reservations"]["3RK2T9"]["created_at"]);
        assert_eq!(decision["verdict"], "reject");
        assert_eq!(decision["gate"], "cancellation_eligibility");
        assert!(text(&decision["message"]).contains(booked_at), "{decision}");
    }
}
