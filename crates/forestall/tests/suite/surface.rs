//! The public Rust API. A line here that has to change is a break, and belongs in the changelog.

use std::error::Error;
use std::path::Path;

use forestall::{
    Call, Cause, CustomGate, Decision, Diagnostic, Dispatched, Dispatcher, Facts, Fallback,
    GateError, GateInput, LoadError, Message, Mode, PastCall, Policy, Reason, Rejection, Role,
    Route, Routed, Run, Session, StatusDecision, StatusGate, SuiteError, Timestamp, Tools, Totals,
    Verdict, Warning,
};
use serde_json::Value as Json;

type Handler = fn(&Call) -> Result<Json, String>;
type Predicate = fn(&mut GateInput<'_>) -> Result<Option<String>, Box<dyn Error>>;
type Lookup = fn(&[Json]) -> Result<Json, String>;
type Text = &'static str;

/// Each item, with the type that it must have.
macro_rules! pin {
    ($($item:expr => $type:ty;)+) => { $(const _: $type = $item;)+ };
}

/// Each public field of a type, with its own.
macro_rules! fields {
    ($($owner:ty { $($field:ident: $type:ty),+ })+) => {
        $($(const _: fn($owner) -> $type = |it| it.$field;)+)+
    };
}

pin! {
    Call::new => fn(Text, Json, Timestamp) -> Call;
    Call::finish => fn(&str, Timestamp) -> Call;
    Call::with_context => fn(Call, Json) -> Call;
    Call::with_conversation => fn(Call, Vec<Message>) -> Call;

    Message::new => fn(Role, Text) -> Message;
    Message::at => fn(Message, Timestamp) -> Message;

    Policy::load => fn(Text) -> Result<Policy, LoadError>;
    Policy::from_yaml => fn(&str) -> Result<Policy, LoadError>;
    Policy::decide => fn(&Policy, &Call, &Session, &Facts<'_>) -> Decision;
    Policy::add_gate => fn(&mut Policy, CustomGate) -> Result<(), SuiteError>;
    |policy| policy.gate_names().collect() => fn(&Policy) -> Vec<&str>;

    Session::new => fn(Text) -> Session;
    Session::default => fn() -> Session;
    Session::id => fn(&Session) -> Option<&str>;
    Session::history => fn(&Session) -> &[PastCall];
    Session::decide => fn(&mut Session, &Policy, &Call, &Facts<'_>) -> Decision;
    Session::record => fn(&mut Session, &Decision, Result<Json, String>);
    Session::with_totals => fn(Session, &Totals) -> Session;

    Totals::new => fn() -> Totals;
    Totals::prune => fn(&Totals, &Policy, Timestamp);

    Facts::new => fn() -> Facts<'static>;
    Facts::snapshot => fn(Facts<'static>, &'static Json) -> Facts<'static>;
    Facts::function => fn(Facts<'static>, Text, Lookup) -> Facts<'static>;

    CustomGate::new => fn(Text, [Text; 1], Predicate) -> CustomGate;
    CustomGate::mode => fn(CustomGate, Mode) -> CustomGate;
    CustomGate::on_error => fn(CustomGate, Fallback) -> CustomGate;
    CustomGate::before => fn(CustomGate, Text) -> CustomGate;
    GateInput::call => fn(&GateInput<'static>) -> &'static Call;
    GateInput::session => fn(&GateInput<'static>) -> &'static Session;
    GateInput::lookup => fn(&mut GateInput<'static>, &str, &[Json]) -> Result<Json, String>;

    Tools::facts => fn(&Handler) -> Facts<'_>;
    Tools::handle => fn(&mut Handler, &Call) -> Result<Json, String>;
    Dispatcher::new => fn(&'static Policy, Handler) -> Dispatcher<'static, Handler>;
    Dispatcher::dispatch => fn(&mut Dispatcher<'static, Handler>, &mut Session, &Call) -> Dispatched;
    Dispatcher::tools => for<'a> fn(&'a Dispatcher<'static, Handler>) -> &'a Handler;

    LoadError::diagnostics => fn(&LoadError) -> &[Diagnostic];
    Diagnostic::message => fn(&Diagnostic) -> &str;
    Diagnostic::help => fn(&Diagnostic) -> Option<&str>;
    Diagnostic::file => fn(&Diagnostic) -> &str;
    Diagnostic::line => fn(&Diagnostic) -> usize;
    Diagnostic::column => fn(&Diagnostic) -> usize;

    StatusGate::from_registry => fn(Text) -> Result<StatusGate, LoadError>;
    StatusGate::load => fn(Option<&Path>, Option<&Path>) -> Result<StatusGate, LoadError>;
    StatusGate::from_policy => fn(&Policy) -> Result<StatusGate, LoadError>;
    StatusGate::with_mode => fn(StatusGate, Mode) -> StatusGate;
    StatusGate::vocabulary => fn(&StatusGate, &str) -> Option<Vec<String>>;
    StatusGate::decide => fn(&StatusGate, &str, Option<&str>, Timestamp) -> StatusDecision;
    StatusGate::status_of => fn(&StatusGate, &Json) -> Option<String>;
    Run::new => fn() -> Run;
    Run::decide => fn(&mut Run, &StatusGate, &str, Option<&str>, Timestamp) -> StatusDecision;
    Run::dispatch => fn(&mut Run, &StatusGate, &str, &Json, Timestamp) -> Routed;

    Verdict::proceeds => fn(Verdict) -> bool;
    Verdict::as_str => fn(Verdict) -> Text;
    Mode::as_str => fn(Mode) -> Text;
    Cause::as_str => fn(Cause) -> Text;
    Reason::as_str => fn(Reason) -> Text;

    [Verdict::Allow, Verdict::Warn, Verdict::Reject, Verdict::Escalate, Verdict::Hold] => [Verdict; 5];
    [Mode::Off, Mode::Warn, Mode::Enforce] => [Mode; 3];
    [Fallback::Allow, Fallback::Reject] => [Fallback; 2];
    [Cause::Unknown, Cause::Gate, Cause::Outside, Cause::Call] => [Cause; 4];
    [Reason::Allowed, Reason::ExemptObserver, Reason::UnknownAgent, Reason::NoStatus, Reason::Rejected] => [Reason; 5];
    || [Route::Finished, Route::Unrouted, Route::NoStatus] => fn() -> [Route; 3];
    |agents| Route::Next { agents } => fn(Vec<String>) -> Route;
    |message| Route::Retry { message } => fn(String) -> Route;
    |event, agents| Route::Failed { event, agents } => fn(String, Vec<String>) -> Route;
}

fields! {
    Call { tool: String, args: Json, at: Timestamp, context: Json }
    PastCall { tool: String, args: Json, result: Json, at: Timestamp, ok: bool, pending: bool }
    Decision {
        verdict: Verdict, gate: Option<String>, message: Option<String>, errors: Vec<GateError>,
        warnings: Vec<Warning>, rejections: Vec<Rejection>
    }
    GateError { gate: String, rule: Option<usize>, cause: Cause, message: String }
    Warning { gate: String, message: String }
    Rejection { gate: String, message: String, status: Option<String> }
    Dispatched { decision: Decision, result: Result<Json, String> }
    StatusDecision {
        verdict: Verdict, reason: Reason, agent: String, status: Option<String>, allowed: Vec<String>,
        allowed_suffixes: Vec<String>, message: Option<String>, event: Option<String>,
        rejections: Vec<Rejection>
    }
    Routed { decision: StatusDecision, route: Route }
}

const fn is_shareable<T: Clone + Send + Sync>() {}
const fn is_error<T: Error + Send + Sync>() {}
const _: () = {
    is_shareable::<(Policy, StatusGate, Session, Run, Call, Decision, StatusDecision)>();
    is_error::<LoadError>();
    is_error::<SuiteError>();
};

/// Whatever the crate exports is imported above, and so has to be used.
#[test]
fn no_name_is_exported_but_those_that_are_pinned() {
    let names = |source: &str, opening: &str| {
        let (_, list) = source.split_once(opening).unwrap();
        list.split_once('}').unwrap().0.split_whitespace().collect::<String>()
    };
    let library = include_str!("../../src/lib.rs");
    assert_eq!(library.lines().filter(|line| line.starts_with("pub ")).count(), 1);
    assert_eq!(
        names(library, "pub use forestall_core::{"),
        names(include_str!("surface.rs"), "use forestall::{")
    );
}

/// These would keep the library from building for `wasm32-unknown-unknown`, or bring I/O into it.
#[test]
fn it_depends_on_no_runtime_database_network_or_c_compiler() {
    let tree = "tree --locked --package forestall --edges no-dev --prefix none";
    let output = std::process::Command::new(env!("CARGO")).args(tree.split(' ')).output().unwrap();
    let listed = String::from_utf8(output.stdout).unwrap();
    let crates: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"forestall-core"), "{}", String::from_utf8_lossy(&output.stderr));
    for unwanted in ["tokio", "mio", "socket2", "rusqlite", "reqwest", "rustix", "cc"] {
        assert!(!crates.contains(&unwanted), "`{unwanted}` is a dependency");
    }
}
