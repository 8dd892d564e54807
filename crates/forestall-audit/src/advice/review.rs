//! Which objection a reviewer should see next.

use forestall_store::{GateEvidence, Store, StoreError};

use super::{Sample, Subject};

struct Candidate {
    subject: Subject,
    is_settled: bool,
    /// The width of its interval times its fires, since a gate does harm each time that it fires.
    doubt: f64,
}

/// The id of the next decision to review, with its gate: drawn at random from the gate that is
/// least certain, or from the one named. Settled gates come last.
pub async fn next_review(
    store: &Store,
    subjects: Vec<Subject>,
    only: Option<&str>,
    threshold: f64,
) -> Result<Option<(i64, String)>, StoreError> {
    let evidence = store.evidence(store.now()).await?;
    let wanted =
        subjects.into_iter().filter(|subject| only.is_none_or(|name| name == subject.name));
    let mut candidates: Vec<_> = wanted
        .map(|subject| {
            let GateEvidence { labels, fires, .. } = subject.evidence(&evidence);
            let sample = Sample::new(labels.right, labels.wrong);
            let [low, high] = sample.interval();
            let doubt = (high - low) * fires as f64;
            Candidate { subject, is_settled: sample.excludes(threshold), doubt }
        })
        .filter(|candidate| candidate.doubt > 0.0)
        .collect();
    candidates.sort_by(|a, b| a.is_settled.cmp(&b.is_settled).then(b.doubt.total_cmp(&a.doubt)));
    for Candidate { subject, .. } in candidates {
        if let Some(decision) = store.draw(&subject.name, &subject.version).await? {
            return Ok(Some((decision, subject.name)));
        }
    }
    Ok(None)
}
