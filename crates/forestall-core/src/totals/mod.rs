//! Sums over the calls of all sessions. A rule reads one like a fact, and each driver keeps them.

mod amount;
mod recorded;
mod shared;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use self::amount::Amount;
pub use self::recorded::{Moment, RecordedTotals};
pub use self::shared::Totals;
pub(crate) use self::shared::{Reading, Receipt};
use crate::engine::EvaluationError;
use crate::facts::FactKey;

/// What one call adds to one total.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub total: String,
    /// The key, as the total's argument. Empty for a total that has none.
    pub args: Vec<Json>,
    pub amount: Amount,
}

impl Share {
    pub fn key(&self) -> FactKey {
        FactKey { lookup: self.total.clone(), args: self.args.clone() }
    }
}

/// Why a call's share of a total is not known.
#[derive(Clone, Debug)]
pub struct Uncounted {
    pub total: String,
    pub error: EvaluationError,
}

/// `7` and `"7"` name one record to a lenient tool, so they are one key.
pub fn plain_key(key: &Json) -> Json {
    match key {
        Json::Bool(flag) => flag.to_string().into(),
        Json::Number(number) => forestall_expr::canonical_number(number).into(),
        Json::Array(items) => items.iter().map(plain_key).collect(),
        _ => key.clone(),
    }
}
