//! The model, which is asked each question once. So arms agree, and cost nothing, until they diverge.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use forestall_core::mutex::locked;
use forestall_core::policy::fingerprint;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use tokio::sync::OnceCell;

use crate::chat::Reply;
use crate::endpoint::Endpoint;
use crate::error::{ExperimentError, TrialError};
use crate::journal::Journal;

pub(crate) struct Model<'e> {
    endpoint: &'e Endpoint,
    /// What every request has besides its messages and tools.
    settings: &'e Map<String, Json>,
    journal: Journal,
    answers: Mutex<HashMap<String, Arc<OnceCell<Reply>>>>,
}

#[derive(Deserialize, Serialize)]
struct Answer {
    /// A hash of the request and the trial's number.
    request: String,
    reply: Reply,
}

impl<'e> Model<'e> {
    pub(crate) fn open(
        endpoint: &'e Endpoint,
        settings: &'e Map<String, Json>,
        answers: &Path,
    ) -> Result<Self, ExperimentError> {
        let (journal, earlier) = Journal::open::<Answer>(answers)?;
        let answers = earlier.into_iter().map(|it| (it.request, Arc::new(it.reply.into())));
        Ok(Self { endpoint, settings, journal, answers: Mutex::new(answers.collect()) })
    }

    /// Each trial of a task is a sample of its own, so trials share no answers.
    pub(crate) async fn ask(
        &self,
        messages: &[Json],
        tools: &[Json],
        trial: u32,
    ) -> Result<Reply, TrialError> {
        let mut request = self.settings.clone();
        request.insert("messages".to_owned(), messages.into());
        if !tools.is_empty() {
            request.insert("tools".to_owned(), tools.into());
        }
        let request = Json::from(request);
        let hash = fingerprint(&format!("{trial} {request}"));
        let cell = Arc::clone(locked(&self.answers).entry(hash.clone()).or_default());
        let asking = || async {
            let answer = Answer { request: hash, reply: self.endpoint.complete(&request).await? };
            self.journal.add(&answer)?;
            Ok(answer.reply)
        };
        cell.get_or_try_init(asking).await.cloned()
    }
}
