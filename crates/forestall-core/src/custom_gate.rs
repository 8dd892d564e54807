//! Gates written as Rust closures.

use std::error::Error;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value as Json;

use crate::call::Call;
use crate::session::Session;
use crate::verdict::{Fallback, Mode};

type LookUp<'a> = dyn FnMut(&str, &[Json]) -> Result<Json, String> + 'a;
type Ruling = Result<Option<String>, Box<dyn Error>>;

/// A gate written in Rust, for [`Policy::add_gate`](crate::Policy::add_gate).
///
/// ```
/// # use forestall_core as forestall;
/// use forestall::{CustomGate, Policy};
///
/// let mut policy = Policy::from_yaml("version: 1")?;
/// policy.add_gate(CustomGate::new("no_empty_mail", ["send_*"], |input| {
///     let body = input.call().args["body"].as_str().ok_or("`body` is not text")?;
///     Ok(body.is_empty().then(|| "Write the mail before you send it.".to_owned()))
/// }))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct CustomGate {
    pub(crate) name: String,
    pub(crate) tools: Vec<String>,
    pub(crate) mode: Option<Mode>,
    pub(crate) on_error: Option<Fallback>,
    pub(crate) before: Option<String>,
    /// `None` where the host runs the predicate itself, when the engine asks for its ruling.
    pub(crate) predicate: Option<Predicate>,
}

impl CustomGate {
    /// A gate on `tools`, which are names or globs.
    ///
    /// The closure returns a message to object, or `None` to pass. An error or a panic is an
    /// evaluation error. It may run more than once for a call, so it should have no effects.
    pub fn new(
        name: impl Into<String>,
        tools: impl IntoIterator<Item = impl Into<String>>,
        predicate: impl Fn(&mut GateInput<'_>) -> Result<Option<String>, Box<dyn Error>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let hosted = Self::hosted(name.into(), tools.into_iter().map(Into::into).collect());
        Self { predicate: Some(Predicate(Box::new(predicate))), ..hosted }
    }

    /// A gate whose ruling is a fact: the lookup of its name gives a message, or `null` to pass.
    #[doc(hidden)]
    pub fn hosted(name: String, tools: Vec<String>) -> Self {
        Self { name, tools, mode: None, on_error: None, before: None, predicate: None }
    }

    /// Overrides the policy's `mode`.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Overrides the policy's `on_error`.
    #[must_use]
    pub fn on_error(self, fallback: Fallback) -> Self {
        Self { on_error: Some(fallback), ..self }
    }

    /// Runs this gate just before the named one, in place of last.
    #[must_use]
    pub fn before(self, gate: impl Into<String>) -> Self {
        Self { before: Some(gate.into()), ..self }
    }
}

/// What a [`CustomGate`] sees.
pub struct GateInput<'a> {
    pub(crate) call: &'a Call,
    pub(crate) session: &'a Session,
    pub(crate) lookup: &'a mut LookUp<'a>,
}

impl<'a> GateInput<'a> {
    /// The call to judge.
    pub fn call(&self) -> &'a Call {
        self.call
    }

    /// Its session, with the history.
    pub fn session(&self) -> &'a Session {
        self.session
    }

    /// Asks one of the policy's lookups. Pass its error on with `?`.
    pub fn lookup(&mut self, name: &str, args: &[Json]) -> Result<Json, String> {
        (self.lookup)(name, args)
    }
}

impl fmt::Debug for GateInput<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("GateInput").field("call", self.call).finish_non_exhaustive()
    }
}

pub(crate) struct Predicate(Box<dyn Fn(&mut GateInput<'_>) -> Ruling + Send + Sync>);

impl Predicate {
    pub(crate) fn run(&self, input: &mut GateInput<'_>) -> Result<Option<String>, String> {
        match catch_unwind(AssertUnwindSafe(|| self.0(input))) {
            Ok(ruling) => ruling.map_err(|error| error.to_string()),
            Err(panic) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let text = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
                Err(format!("the gate panicked: {}", text.unwrap_or("no message")))
            }
        }
    }
}

impl fmt::Debug for Predicate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Predicate")
    }
}
