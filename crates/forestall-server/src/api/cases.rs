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
    /// It expects the gates that are marked wrong to pass. With none, it expects the policy's
    /// verdict, which is `hold` for a call that needed approval.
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
    let wrong = labels.into_iter().filter(|label| label.judgement == Judgement::Wrong);
    let wrong_gates: Vec<_> = wrong.map(|label| label.gate).collect();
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
            wrong_gates: &wrong_gates,
        }
        .to_string(),
    })
}
