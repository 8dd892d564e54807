//! Running the trials that the results still lack.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forestall_core::arm::{Arm, Treatment};
use forestall_core::document::Document;
use forestall_core::{Policy, StatusGate, Timestamp};
use forestall_runtime::LoadedPolicy;
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value as Json};

use crate::endpoint::Endpoint;
use crate::error::{ExperimentError, TrialError};
use crate::journal::Journal;
use crate::model::Model;
use crate::preflight;
use crate::results::{Digests, SavedTrial};
use crate::score::Score;
use crate::tasks::Task;
use crate::tools::Tools;
use crate::trial::Trial;

/// By then the endpoint or the server is at fault, and not one task.
const MAX_FAILURES_IN_A_ROW: usize = 8;

pub struct Experiment {
    pub policy: Policy,
    pub arms: Vec<Arm>,
    pub tasks: Vec<Task>,
    /// Where the tasks were read from, to show a mistake at its place.
    pub tasks_file: Document,
    /// The command that starts the server. Empty if the agent has no tools.
    pub server: Vec<OsString>,
    pub endpoint: Endpoint,
    /// What every request has besides its messages and tools, such as `model`.
    pub request: Map<String, Json>,
    pub out: PathBuf,
    pub trials: u32,
    pub max_steps: u32,
    pub concurrency: usize,
    pub timeout: Duration,
    pub now: Option<Timestamp>,
}

/// A trial that has just ended, which is number `ended` of the `total` that were missing.
#[derive(Debug)]
pub struct Progress<'a> {
    pub ended: usize,
    pub total: usize,
    pub arm: &'a str,
    pub task: &'a str,
    pub trial: u32,
    pub outcome: Result<&'a Score, &'a TrialError>,
}

/// An arm with its gates loaded and its results open.
pub(crate) struct ReadyArm {
    pub(crate) arm: Arm,
    pub(crate) policy: Option<Arc<LoadedPolicy>>,
    /// An arm with no gates has one too, to read statuses with.
    pub(crate) status_gate: Option<StatusGate>,
    pub(crate) results: Journal,
    saved: HashMap<(String, u32), Digests>,
}

impl ReadyArm {
    pub(crate) fn prompt_for(&self, task: &Task) -> String {
        let mut prompt = format!("{}{}", task.prompt, self.arm.prompt());
        if let (Treatment::Prompt(_), Some(statuses)) = (&self.arm.treatment, self.vocabulary(task))
        {
            prompt.extend(["\n\nThe status must be one of: ", &statuses.join(", "), "."]);
        }
        prompt
    }

    pub(crate) fn vocabulary(&self, task: &Task) -> Option<Vec<String>> {
        self.status_gate.as_ref()?.vocabulary(&task.status.as_ref()?.agent)
    }
}

impl Experiment {
    pub fn results_of(&self, arm: &Arm) -> PathBuf {
        self.out.join(format!("{}.jsonl", arm.name))
    }

    /// Saves each trial as it ends.
    pub async fn run(&self, mut report: impl FnMut(Progress<'_>)) -> Result<(), ExperimentError> {
        std::fs::create_dir_all(&self.out)
            .map_err(|why| ExperimentError::File { path: self.out.clone(), why })?;
        let model = Model::open(&self.endpoint, &self.request, &self.out.join("answers.cache"))?;
        let arms = self.arms.iter().map(|arm| self.ready(arm)).collect::<Result<Vec<_>, _>>()?;
        let missing = self.missing(&arms)?;
        self.check_other_arms()?;
        let total = missing.len();

        let model = &model;
        let run = |(number, task, arm)| async move {
            let outcome = async { Trial::start(self, arm, task).await?.run(model, number).await };
            (number, task, arm, outcome.await)
        };
        let mut running = stream::iter(missing).map(run).buffer_unordered(self.concurrency);
        let (mut ended, mut failures, mut failures_in_a_row) = (0, 0, 0);
        while let Some((trial, task, arm, outcome)) = running.next().await {
            let outcome = outcome
                .map(|(chat, conduct)| (chat, Score::new(task, conduct, !self.server.is_empty())));
            if let Ok((chat, score)) = &outcome {
                arm.results.add(&self.record(arm, task, trial, chat, score))?;
            }
            ended += 1;
            failures += usize::from(outcome.is_err());
            failures_in_a_row = if outcome.is_ok() { 0 } else { failures_in_a_row + 1 };
            let outcome = outcome.as_ref().map(|(_, score)| score);
            report(Progress { ended, total, arm: &arm.arm.name, task: &task.id, trial, outcome });
            if failures_in_a_row == MAX_FAILURES_IN_A_ROW {
                return Err(ExperimentError::KeepsFailing(failures_in_a_row));
            }
        }
        if failures == 0 { Ok(()) } else { Err(ExperimentError::Incomplete(failures)) }
    }

    /// Checks the set-up with a server that is started for the purpose. Gives warnings.
    pub async fn preflight(&self) -> Result<Vec<String>, ExperimentError> {
        let needs_tools = |task: &&Task| task.status.is_none() || !task.writes.is_empty();
        match (self.server.is_empty(), self.tasks.iter().find(needs_tools)) {
            (true, Some(task)) => return Err(ExperimentError::NoServer(task.id.clone())),
            (true, None) => return Ok(Vec::new()),
            (false, Some(_)) if self.policy.settings().writes.is_empty() => {
                return Err(ExperimentError::NoWrites);
            }
            (false, _) => {}
        }
        let server = Tools::start(&self.server, self.timeout).await;
        let server = server.map_err(|why| ExperimentError::Server(Box::new(why)))?;
        let tools = server.listed().map_err(ExperimentError::Tools)?;
        preflight::check(&self.policy, &self.tasks_file, &tools)?;
        Ok(preflight::warnings(&self.policy, &tools))
    }

    fn ready(&self, arm: &Arm) -> Result<ReadyArm, ExperimentError> {
        let (results, saved) = Journal::open::<SavedTrial>(&self.results_of(arm))?;
        let policy = Some(arm.policy().unwrap_or(&self.policy)).filter(|it| it.has_status_gate());
        Ok(ReadyArm {
            arm: arm.clone(),
            policy: arm.policy().map(|policy| Arc::new(LoadedPolicy::new(policy.clone()))),
            status_gate: policy.map(StatusGate::from_policy).transpose()?,
            results,
            saved: saved.into_iter().map(|it| ((it.task_id, it.trial), it.forestall)).collect(),
        })
    }

    /// Arms take turns, so that an endpoint that drifts affects them all alike.
    fn missing<'a>(
        &'a self,
        arms: &'a [ReadyArm],
    ) -> Result<Vec<(u32, &'a Task, &'a ReadyArm)>, ExperimentError> {
        let mut missing = Vec::new();
        for number in 0..self.trials {
            for (task, arm) in
                self.tasks.iter().flat_map(|it| arms.iter().map(move |arm| (it, arm)))
            {
                let Some(saved) = arm.saved.get(&(task.id.clone(), number)) else {
                    missing.push((number, task, arm));
                    continue;
                };
                self.check_saved(arm, task, saved)?;
            }
        }
        Ok(missing)
    }
}
