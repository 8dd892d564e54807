//! The result that a blocked call gets.

use forestall_runtime::Admitted;
use serde_json::{Value as Json, json};

use super::message::Message;

/// A tool error, which reaches the model where a JSON-RPC error may not. It has no
/// `structuredContent`, because some clients check that against the tool's schema even here.
pub(super) fn rejection(call: &Message, admitted: &Admitted) -> Json {
    let Admitted { decision, id, .. } = admitted;
    let mut meta = json!({"forestall/verdict": decision.verdict, "forestall/gate": decision.gate, "forestall/decision": id});
    if let Some(meta) = meta.as_object_mut().filter(|_| !decision.rejections.is_empty()) {
        meta.insert("forestall/rejections".to_owned(), json!(decision.rejections));
    }
    let result = json!({
        "resultType": "complete",
        "content": [{"type": "text", "text": decision.message}],
        "isError": true,
        "_meta": meta,
    });
    json!({"jsonrpc": "2.0", "id": call.id(), "result": result})
}
