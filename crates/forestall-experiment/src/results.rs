//! What is saved of a trial, and keeping the trials of different set-ups out of one folder.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use forestall_core::Timestamp;
use forestall_core::policy::fingerprint;
use forestall_traces::Action;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::chat::Chat;
use crate::error::ExperimentError;
use crate::run::{Experiment, ReadyArm};
use crate::score::Score;
use crate::tasks::Task;

/// For each thing that a trial depends on, a hash. The model's arguments may hold a key.
pub(crate) type Digests = BTreeMap<String, String>;

#[derive(Deserialize)]
pub(crate) struct SavedTrial {
    pub(crate) task_id: String,
    pub(crate) trial: u32,
    pub(crate) forestall: Digests,
}

impl Experiment {
    /// A trial in τ-bench's format, which `compare` and `audit` read.
    pub(crate) fn record(
        &self,
        arm: &ReadyArm,
        task: &Task,
        trial: u32,
        chat: &Chat,
        score: &Score,
    ) -> Json {
        let action = |it: Action| json!({"name": it.tool, "kwargs": it.args});
        let actions: Json = task.actions().into_iter().map(action).collect();
        json!({
            "task_id": task.id,
            "trial": trial,
            "timestamp": self.now.unwrap_or_else(Timestamp::now),
            "reward": u8::from(score.faults.is_empty()),
            "faults": score.faults,
            "measures": score.measures,
            "fired": arm.policy.is_some().then_some(&score.fired),
            "errors": score.errors,
            "messages": chat.saved,
            "info": {
                "model": self.request.get("model"),
                "task": {"actions": actions, "context": task.context},
            },
            "forestall": self.digests(arm, task),
        })
    }

    /// Fails unless the trial was saved by a run like this one.
    pub(crate) fn check_saved(
        &self,
        arm: &ReadyArm,
        task: &Task,
        saved: &Digests,
    ) -> Result<(), ExperimentError> {
        check_same(&arm.results.path, task, &self.digests(arm, task), saved)
    }

    /// Arms that are left out of this run will still be compared with those in it.
    pub(crate) fn check_other_arms(&self) -> Result<(), ExperimentError> {
        let failed = |why| ExperimentError::File { path: self.out.clone(), why };
        let tasks: HashMap<_, _> = self.tasks.iter().map(|task| (&task.id, task)).collect();
        for entry in self.out.read_dir().map_err(failed)? {
            let path = entry.map_err(failed)?.path();
            let is_own = self.arms.iter().any(|arm| self.results_of(arm) == path);
            if is_own || path.extension().is_none_or(|it| it != "jsonl") {
                continue;
            }
            let file = BufReader::new(File::open(&path).map_err(failed)?);
            let trials = serde_json::Deserializer::from_reader(file).into_iter::<SavedTrial>();
            for saved in trials.map_while(Result::ok) {
                if let Some(task) = tasks.get(&saved.task_id) {
                    check_same(&path, task, &self.shared_digests(task), &saved.forestall)?;
                }
            }
        }
        Ok(())
    }

    fn digests(&self, arm: &ReadyArm, task: &Task) -> Digests {
        let mut digests = self.shared_digests(task);
        digests.extend(hashed([
            ("policy", json!([arm.arm.digest(), self.policy.root().field("writes").json])),
            ("registry", json!(arm.vocabulary(task))),
        ]));
        digests
    }

    /// Of what is the same in every arm.
    fn shared_digests(&self, task: &Task) -> Digests {
        let server: Vec<_> = self.server.iter().map(|word| word.to_string_lossy()).collect();
        hashed([
            ("model", json!(self.request)),
            ("task", json!(task)),
            ("server", json!(server)),
            ("--max-steps", json!(self.max_steps)),
            ("--now", json!(self.now)),
        ])
    }
}

fn hashed<const N: usize>(parts: [(&str, Json); N]) -> Digests {
    let hash = |part: Json| format!("{:.8}", fingerprint(&part.to_string()));
    parts.map(|(name, part)| (name.to_owned(), hash(part))).into()
}

fn check_same(
    path: &Path,
    task: &Task,
    now: &Digests,
    saved: &Digests,
) -> Result<(), ExperimentError> {
    match now.iter().find(|(name, digest)| saved.get(*name) != Some(digest)) {
        None => Ok(()),
        Some((changed, _)) => Err(ExperimentError::Changed {
            path: path.to_owned(),
            task: task.id.clone(),
            changed: changed.clone(),
        }),
    }
}
