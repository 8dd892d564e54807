//! The ids that the store keeps things under.

use forestall_core::policy::fingerprint;

/// An id that is unique across processes and sorts by time, which keeps indexes compact.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().simple().to_string()
}

/// The store's id for a call that a client named. Clients number their calls within a session.
pub fn scoped_id(session: Option<&str>, call_id: &str) -> String {
    fingerprint(&serde_json::json!([session, call_id]).to_string())
}

/// A token that cannot be guessed.
pub fn new_secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// A session's or a run's id as the store keeps it. One too long for an index becomes its hash.
pub fn session_key(id: &str) -> String {
    const MAX_BYTES: usize = 256;
    if id.len() > MAX_BYTES { fingerprint(id) } else { id.to_owned() }
}
