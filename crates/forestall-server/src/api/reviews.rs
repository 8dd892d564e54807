//! The report on the gates, the review queue, and labels.

use forestall_audit::advice::{self, AdviceReport, Subject};
use forestall_core::Timestamp;
use forestall_expr::did_you_mean;
use forestall_store::{Judgement, Label};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Service;
use super::decisions::{self, ById};
use super::error::{ApiError, Reply};
use super::routes::Context;
use super::timeline::{self, Event};

const MAX_NOTE_BYTES: usize = 4000;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReportQuery {
    /// The precision that a gate must be shown to have. Default: the service's `--threshold`.
    threshold: Option<f64>,
}

/// Which gate to draw from.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DrawRequest {
    /// Default: the gate whose precision is least certain.
    gate: Option<String>,
}

/// The objection to review next. Both fields are null once none is left.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Drawn {
    /// The gate whose objection is to be judged.
    gate: Option<String>,
    /// The decision that holds it.
    review: Option<Review>,
}

/// A decision with all that a reviewer needs.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Review {
    /// As `forestall log --json` prints it.
    decision: Json,
    /// Its labels so far.
    labels: Vec<Label>,
    /// The calls around it in its session, itself among them, oldest first.
    around: Vec<Event>,
}

/// A reviewer's judgement of one gate's objection.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LabelRequest {
    /// The decision's id.
    decision: i64,
    /// The gate that objected.
    gate: String,
    /// It replaces an earlier one.
    judgement: Judgement,
    /// Why.
    note: Option<String>,
    /// Gives a 409 in place of replacing a label, as when two people review the same draw.
    #[serde(default)]
    only_first: bool,
}

impl Service {
    fn subjects(&self) -> Vec<Subject> {
        Subject::all_of(&self.policy.get(), (*self.status_gate.get()).as_ref())
    }
}

pub(super) fn checked_note(note: Option<&str>) -> Reply<Option<&str>> {
    match note {
        Some(text) if text.len() > MAX_NOTE_BYTES => {
            Err(ApiError::invalid(format!("`note` passes the limit of {MAX_NOTE_BYTES} bytes")))
        }
        _ => Ok(note.filter(|text| !text.trim().is_empty())),
    }
}

pub(super) async fn report(
    Context { service, .. }: Context,
    query: ReportQuery,
) -> Reply<AdviceReport> {
    let threshold = query.threshold.unwrap_or(service.settings.threshold);
    if !(threshold > 0.0 && threshold < 1.0) {
        return Err(ApiError::invalid("`threshold` must be above 0 and below 1"));
    }
    Ok(advice::report(
        service.gatekeeper.store(),
        Some(service.subjects()),
        threshold,
        Timestamp::now(),
    )
    .await?)
}

pub(super) async fn draw(context: Context, input: DrawRequest) -> Reply<Drawn> {
    let service = &context.service;
    let subjects = service.subjects();
    let names = || subjects.iter().map(Subject::name);
    if let Some(gate) = input.gate.as_deref().filter(|gate| names().all(|name| name != *gate)) {
        let help = did_you_mean(gate, names());
        let help = help.as_deref().unwrap_or("`GET /v1/report` lists those that it has");
        return Err(ApiError::not_found(format!("the policy has no gate `{gate}`; {help}")));
    }
    let drawing = advice::next_review(
        service.gatekeeper.store(),
        subjects,
        input.gate.as_deref(),
        service.settings.threshold,
    );
    Ok(match drawing.await? {
        Some((id, gate)) => {
            Drawn { gate: Some(gate), review: Some(review(context, ById { id }).await?) }
        }
        None => Drawn { gate: None, review: None },
    })
}

pub(super) async fn review(Context { service, .. }: Context, ById { id }: ById) -> Reply<Review> {
    let record = decisions::find(&service, id).await?;
    let store = service.gatekeeper.store();
    Ok(Review {
        decision: record.to_json(),
        labels: store.labels_on(id).await?,
        around: timeline::around(store, &record).await?,
    })
}

pub(super) async fn label(Context { service, .. }: Context, input: LabelRequest) -> Reply<Label> {
    let LabelRequest { decision, gate, judgement, note, only_first } = input;
    let note = checked_note(note.as_deref())?;
    let store = service.gatekeeper.store();
    let sampled = if only_first {
        store.first_label(decision, &gate, judgement, note).await?
    } else {
        store.label(decision, &gate, judgement, note).await?
    };
    if sampled.is_none() && store.labels_on(decision).await?.iter().any(|it| it.gate == gate) {
        return Err(ApiError::conflict("this objection has a label already"));
    }
    let sampled = sampled.ok_or_else(|| {
        ApiError::not_found(format!("this gate did not object in decision {decision}"))
    })?;
    Ok(Label { gate, judgement, sampled, note: note.map(str::to_owned) })
}
