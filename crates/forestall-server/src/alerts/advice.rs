//! The alert for a gate whose advice has changed.

use std::collections::BTreeMap;

use forestall_audit::advice::{self, Advice};
use forestall_store::{Store, StoreError};
use serde_json::json;

use super::notice::{Kind, Notice};

/// By gate and version. One that is not here is being watched, as each is at first.
type Told = BTreeMap<String, Advice>;

pub(super) async fn watch(
    store: &Store,
    destination: &str,
    threshold: f64,
) -> Result<(), StoreError> {
    // Read first, so that a replica with an older report cannot undo what another has told.
    let mut watch = store.watch::<Told>(destination, "advice").await?;
    let told = watch.state.get_or_insert_default();
    let mut alerts = Vec::new();
    for gate in advice::report(store, None, threshold, store.now()).await?.gates {
        let key = format!("{} {}", gate.name, gate.version);
        if told.get(&key).copied().unwrap_or(Advice::KeepWatching) != gate.advice {
            told.insert(key, gate.advice);
            let advice = json!(gate.advice).as_str().map(str::to_owned);
            let notice = Notice { advice, ..Notice::of_gate(&gate.name, &gate.why) };
            alerts.push(notice.into_alert(Kind::Advice));
        }
    }
    if alerts.is_empty() { Ok(()) } else { store.raise(watch, alerts).await }
}
