//! A call id that has been used before: the same call gets its first answer, and another gets none.

use forestall_core::json::canonical;
use forestall_core::record::{Entry, Record, ToolEntry};
use forestall_core::redaction::{Redaction, marked_fields};
use forestall_store::StoreError;
use serde_json::Value as Json;

use super::{Admitted, Edition, Gatekeeper, NotAdmitted, Request};

impl Gatekeeper {
    /// The answer to `request`, if the store already holds something under its id.
    pub(super) async fn earlier_answer(
        &self,
        edition: &Edition,
        request: &Request,
    ) -> Result<Option<Result<Admitted, NotAdmitted>>, StoreError> {
        // The call is read first: one with a decision that is committed in between has both.
        let went_ahead = self.store.call_under(&request.call_id).await?;
        let (tool, args, first) =
            match (self.store.decision_on(&request.call_id).await?, went_ahead) {
                (Some(Record { id, entry: Entry::Tool(entry), .. }), _) => {
                    let ToolEntry { tool, args, decision, trace, .. } = entry;
                    // The gates may have judged another value than this one, and nothing can tell.
                    if !marked_fields(&args).is_empty() {
                        return Ok(Some(Err(NotAdmitted::IdReused)));
                    }
                    (tool, args, Admitted { decision, trace, id: Some(id), ..Admitted::ungated() })
                }
                (Some(_), _) => return Ok(Some(Err(NotAdmitted::IdReused))),
                (None, Some((tool, args))) => (tool, args, Admitted::ungated()),
                (None, None) => return Ok(None),
            };
        let repeat = Admitted { is_repeat: true, ..first };
        Ok(Some(request.is(edition, &tool, &args).then_some(repeat).ok_or(NotAdmitted::IdReused)))
    }
}

impl Request {
    /// Whether this is the call that the store holds as `tool` and `args`.
    fn is(&self, edition: &Edition, tool: &str, args: &Json) -> bool {
        let mut own = self.call.args.clone();
        Redaction::new(&edition.policy.settings().redact).strip(&mut own);
        tool == self.call.tool && canonical(args) == canonical(&own)
    }
}
