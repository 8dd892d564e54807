//! The cases file, as it is written.

use forestall_core::conversation::WrittenMessage;
use forestall_core::facts::Fact;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::expectation::Expectation;

type Fields = Map<String, Json>;

/// Everything but `cases` and `equivalent` is a default for each case.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CasesFile {
    pub(super) now: Option<String>,
    pub(super) state: Option<Json>,
    #[serde(default)]
    pub(super) facts: Vec<Fact>,
    #[serde(default)]
    pub(super) context: Fields,
    pub(super) cases: Vec<CaseFile>,
    #[serde(default)]
    pub(super) equivalent: Vec<MarkFile>,
}

/// A mutant that no case could notice. YAML may read its texts as numbers or bools.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MarkFile {
    /// A name, or a list of them.
    #[serde(rename = "in")]
    pub(super) owners: Json,
    pub(super) drop: Option<Json>,
    pub(super) from: Option<Json>,
    pub(super) to: Option<Json>,
    pub(super) reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CaseFile {
    pub(super) name: String,
    pub(super) now: Option<String>,
    pub(super) state: Option<Json>,
    #[serde(default)]
    pub(super) facts: Vec<Fact>,
    pub(super) context: Option<Json>,
    pub(super) session: Option<String>,
    #[serde(default)]
    pub(super) history: Vec<PastCallFile>,
    /// Why the history cannot be known.
    pub(super) history_error: Option<String>,
    /// How many calls of the tool were rejected in a row before this one.
    #[serde(default)]
    pub(super) rejections: u16,
    pub(super) conversation: Option<Vec<WrittenMessage>>,
    pub(super) call: Option<CallFile>,
    /// In place of `call`.
    pub(super) finish: Option<FinishFile>,
    pub(super) expect: Expectation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CallFile {
    pub(super) tool: String,
    #[serde(default = "no_arguments")]
    pub(super) args: Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FinishFile {
    #[serde(default)]
    pub(super) reply: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PastCallFile {
    pub(super) tool: String,
    #[serde(default = "no_arguments")]
    pub(super) args: Json,
    #[serde(default)]
    pub(super) result: Json,
    /// `false` where the store did not keep the result, so that reading it is an error.
    pub(super) result_kept: Option<bool>,
    pub(super) ok: Option<bool>,
    pub(super) pending: Option<bool>,
    pub(super) at: Option<String>,
}

fn no_arguments() -> Json {
    Json::Object(Fields::new())
}
