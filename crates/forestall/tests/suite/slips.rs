//! A forbidden call stays blocked when one argument is mistyped or lost, or one lookup fails.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forestall::{Call, Decision, Facts, Policy, Session, Totals};
use forestall_core::document::Document;
use forestall_core::record::ToolResult;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

/// A call that an example's cases expect to be rejected, though it fits its tool's schema.
struct Forbidden {
    name: String,
    policy: Policy,
    state: Json,
    session: Session,
    call: Call,
}

static FORBIDDEN: LazyLock<Vec<Forbidden>> = LazyLock::new(|| {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let files = ["airline", "cookbook"].map(|name| examples.join(name).read_dir().unwrap());
    let mut files: Vec<PathBuf> =
        files.into_iter().flatten().map(|it| it.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with(".test.yaml"));
    files.sort();
    files.iter().flat_map(|file| forbidden_in(file)).collect()
});

fn read(file: &Path) -> Json {
    Document::read(file).unwrap().root().json.clone()
}

fn forbidden_in(file: &Path) -> Vec<Forbidden> {
    let policy = Policy::load(file.with_extension("").with_extension("yaml")).unwrap();
    let cases = read(file);
    let rejected = cases["cases"].as_array().unwrap().iter().filter(|case| {
        case["expect"]["verdict"] == "reject"
            && case["finish"].is_null()
            && case["facts"].is_null()
            && cases["facts"].is_null()
            && case["expect"]["cause"].is_null()
    });
    let forbidden = rejected.map(|case| {
        let setting = |key| Some(&case[key]).filter(|own| !own.is_null()).unwrap_or(&cases[key]);
        let time = |json: &Json| json.as_str().map(|text| policy.parse_time(text).unwrap());
        let now = time(setting("now")).unwrap_or_default();
        let call = |made: &Json| {
            let at = time(&made["at"]).unwrap_or(now);
            Call::new(
                made["tool"].as_str().unwrap(),
                made.get("args").cloned().unwrap_or(json!({})),
                at,
            )
        };
        let state = match setting("state") {
            Json::String(name) => read(&file.with_file_name(name)),
            inline => inline.clone(),
        };
        let totals = Totals::new();
        let mut session = Session::new("s").with_totals(&totals);
        for past in case["history"].as_array().into_iter().flatten() {
            let entry = session.begin(call(past));
            if past["pending"] != true {
                session.finish(entry, ToolResult::new(past["result"].clone(), past["ok"] != false));
            }
            // Only so that it counts in the totals.
            let mut other = Session::default().with_totals(&totals);
            drop(other.decide(&policy, &call(past), &Facts::new().snapshot(&state)));
        }
        let said = case["conversation"].as_array().into_iter().flatten();
        let call = call(&case["call"])
            .with_context(setting("context").clone())
            .with_conversation(said.map(|it| serde_json::from_value(it.clone()).unwrap()));
        Forbidden { name: case["name"].to_string(), policy: policy.clone(), state, session, call }
    });
    forbidden.filter(|it| it.fits_schema(&it.call.args)).collect()
}

impl Forbidden {
    fn fits_schema(&self, args: &Json) -> bool {
        let tool = self.policy.tools().unwrap().get(&self.call.tool).unwrap();
        jsonschema::is_valid(&tool.input, args)
    }

    fn decide(&self, args: Json, facts: Facts<'_>) -> Decision {
        let mut call = self.call.clone();
        call.args = args;
        self.policy.decide(&call, &self.session, &facts.snapshot(&self.state))
    }
}

/// The JSON pointer of each value inside `json`.
fn places(json: &Json, pointer: &str) -> Vec<String> {
    let fields = json.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    let items = json.as_array().into_iter().flatten().enumerate();
    let parts = fields.chain(items.map(|(index, item)| (index.to_string(), item)));
    let within = parts.flat_map(|(key, value)| {
        let own = format!("{pointer}/{key}");
        places(value, &own).into_iter().chain([own])
    });
    within.collect()
}

#[derive(Clone, Copy, Debug)]
enum Slip {
    AsText,
    InList,
    InMap,
    AsNumber,
    AsBool,
    Null,
    Dropped,
}

impl Slip {
    const ALL: [Self; 7] = [
        Self::AsText,
        Self::InList,
        Self::InMap,
        Self::AsNumber,
        Self::AsBool,
        Self::Null,
        Self::Dropped,
    ];

    fn applied(self, args: &Json, pointer: &str) -> Json {
        let mut args = args.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let value = args.pointer_mut(pointer).unwrap();
        *value = match self {
            Self::AsText if value.is_string() => value.take(),
            Self::AsText => value.to_string().into(),
            Self::InList => json!([value]),
            Self::InMap => json!({"value": value}),
            Self::AsNumber if value.is_number() => value.take(),
            Self::AsNumber => json!(1),
            Self::AsBool => json!(true),
            Self::Null | Self::Dropped => Json::Null,
        };
        match (self, args.pointer_mut(parent).unwrap()) {
            (Self::Dropped, Json::Object(fields)) => drop(fields.shift_remove(key)),
            (Self::Dropped, Json::Array(items)) => drop(items.remove(key.parse().unwrap())),
            _ => {}
        }
        args
    }
}

#[test]
fn the_examples_have_forbidden_calls_to_change() {
    assert!(FORBIDDEN.len() > 40, "{}", FORBIDDEN.len());
    for one in FORBIDDEN.iter() {
        assert!(
            !one.decide(one.call.args.clone(), Facts::new()).verdict.proceeds(),
            "{}",
            one.name
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A changed call is really permitted only if its tool would take it, and every rule was read.
    #[test]
    fn a_slip_in_one_argument_lets_nothing_through(which: Index, place: Index, slip: Index) {
        let forbidden = which.get(&FORBIDDEN);
        let places = places(&forbidden.call.args, "");
        prop_assume!(!places.is_empty());
        let slip = *slip.get(&Slip::ALL);
        // Another number or `true` is another key of a total.
        let is_counted = !forbidden.policy.totals().is_empty();
        prop_assume!(!(is_counted && matches!(slip, Slip::AsNumber | Slip::AsBool)));
        let args = slip.applied(&forbidden.call.args, place.get::<String>(&places));
        let decision = forbidden.decide(args.clone(), Facts::new());
        let is_permitted = forbidden.fits_schema(&args) && decision.errors.is_empty();
        prop_assert!(is_permitted || !decision.verdict.proceeds(), "{}: {args}: {decision:?}", forbidden.name);
    }

    #[test]
    fn a_failed_lookup_lets_nothing_through(which: Index, lookup: Index) {
        let forbidden = which.get(&FORBIDDEN);
        let lookups = forbidden.policy.lookups();
        let name = if lookups.is_empty() { "" } else { &lookup.get(lookups).name };
        let failing = Facts::new().function(name, |_| Err("the source is down".to_owned()));
        let decision = forbidden.decide(forbidden.call.args.clone(), failing);
        prop_assert!(!decision.verdict.proceeds(), "{} without `{name}`: {decision:?}", forbidden.name);
    }
}
