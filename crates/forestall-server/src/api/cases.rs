//! A stored decision as a test case.

use forestall_authoring::cases::StoredCase;
use forestall_core::record::Entry;
use forestall_store::Judgement;
use schemars::JsonSchema;
use serde::Serialize;

use super::decisions::{self, ById};
use super::error::{ApiError, Reply};
use super::routes::Context;

/// A file for `forestall test`.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Case {
    /// It expects `allow` if every objection in the decision is marked wrong, and else the
    /// policy's verdict, which is `hold` for a call that needed approval.
    yaml: String,
}

pub(super) async fn of_decision(
    Context { service, .. }: Context,
    ById { id }: ById,
) -> Reply<Case> {
    let record = decisions::find(&service, id).await?;
    let store = service.gatekeeper.store();
    let Entry::Tool(entry) = &record.entry else {
        return Err(ApiError::conflict(format!(
            "decision {id} is about a status, and a case is a tool call"
        )));
    };
    let labels = store.labels_on(id).await?;
    let seen = store.seen_by(&record).await?;
    let conversation = store.conversation_of(&record).await?;
    let is_wrong = |gate: &str| {
        labels.iter().any(|label| label.gate == gate && label.judgement == Judgement::Wrong)
    };
    let corrected =
        !labels.is_empty() && entry.trace.fired().all(|outcome| is_wrong(&outcome.gate));
    let name = &format!("decision {id}");
    let session = record.session.as_deref();
    Ok(Case {
        yaml: StoredCase {
            name,
            at: record.at,
            session,
            seen: &seen,
            conversation: conversation.as_deref(),
            entry,
            corrected,
        }
        .to_string(),
    })
}
