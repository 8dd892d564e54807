//! `forestall experiment`: runs a live model with and without gates.

use std::ffi::OsString;
use std::io::Write;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use forestall_core::arm::Arm;
use forestall_core::document::Document;
use forestall_core::{LoadError, Policy};
use forestall_experiment::{
    Endpoint, Experiment, ExperimentError, Progress, Score, Url, read_tasks,
};
use serde_json::{Map, Value as Json};

use crate::exit::Exit;
use crate::flags::list_item;
use crate::terminal::{self, Plain};

#[derive(Debug, Args)]
pub(crate) struct ExperimentCommand {
    /// The policy file
    policy: PathBuf,
    /// The tasks, as YAML or JSON
    tasks: PathBuf,
    /// An OpenAI-compatible base URL. Its key is read from `FORESTALL_MODEL_KEY`
    #[arg(long, value_name = "URL")]
    endpoint: String,
    /// The model, as the endpoint names it
    #[arg(long, value_name = "NAME")]
    model: String,
    /// More fields for each request
    #[arg(long, value_name = "JSON", default_value = r#"{"temperature": 0}"#)]
    model_args: String,
    /// The folder of results, to start or resume
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// The arms to run
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = list_item())]
    #[arg(default_value = "vanilla,full-prompt,full-bare,full")]
    arms: Vec<String>,
    /// The gates that `paper` arms enforce
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = list_item())]
    paper_gates: Vec<String>,
    /// Trials of each task in each arm
    #[arg(long, value_name = "N", default_value = "1")]
    trials: NonZeroU32,
    /// The model's answers after which a trial fails
    #[arg(long, value_name = "N", default_value = "30")]
    max_steps: NonZeroU32,
    /// Trials to run at once, if the server's copies share no state
    #[arg(long, value_name = "N", default_value = "1")]
    concurrency: NonZeroUsize,
    /// How long to wait for the model or a tool
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    timeout: NonZeroU32,
    /// The time that rules see as `now`
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
    /// The command that starts the MCP server, afresh for each trial
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<OsString>,
}

impl ExperimentCommand {
    pub(crate) fn run(self) -> Result<Exit> {
        let experiment = self.experiment()?;
        let mut with_errors = 0;
        super::block_on(async {
            experiment.preflight().await.map_err(with_places)?.iter().for_each(terminal::warn);
            let report = |progress: Progress<'_>| {
                with_errors += usize::from(progress.outcome.is_ok_and(|it| !it.errors.is_empty()));
                print_progress(progress);
            };
            experiment.run(report).await.map_err(with_places)
        })?;
        if with_errors > 0 {
            terminal::warn(format_args!(
                "trials in which a rule could not be evaluated: {with_errors}"
            ));
        }
        let file = |arm: &Arm| format!("{}={}", arm.name, experiment.results_of(arm).display());
        let files: Vec<_> = experiment.arms.iter().map(file).collect();
        let files = shlex::try_join(files.iter().map(String::as_str))?;
        writeln!(terminal::out(), "next: forestall compare {files}")?;
        Ok(Exit::Clean)
    }

    /// The URL and the model's arguments may hold a key, so no error quotes them.
    fn experiment(self) -> Result<Experiment> {
        let policy = Policy::load(&self.policy)?;
        let url =
            Url::parse(&self.endpoint).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        let url =
            url.ok_or_else(|| anyhow!("`--endpoint` must be a URL like http://localhost:8080/v1"))?;
        let mut request: Map<String, Json> = serde_json::from_str(&self.model_args)
            .map_err(|_| anyhow!("`--model-args` must be a JSON object"))?;
        for key in ["model", "messages", "tools", "stream"] {
            ensure!(!request.contains_key(key), "`--model-args` cannot set `{key}`");
        }
        request.insert("model".to_owned(), self.model.into());
        let timeout = Duration::from_secs(self.timeout.get().into());
        let parse = |text| policy.parse_time(text).map_err(|why| anyhow!("`--now`: {why}"));
        let tasks_file = Document::read(&self.tasks).map_err(LoadError::from)?;
        Ok(Experiment {
            arms: Arm::all(&self.arms, &policy, &self.paper_gates)?,
            tasks: read_tasks(&tasks_file, &policy)?,
            tasks_file,
            server: self.server,
            endpoint: Endpoint::new(url, timeout)?,
            request,
            out: self.out,
            trials: self.trials.get(),
            max_steps: self.max_steps.get(),
            concurrency: self.concurrency.get(),
            timeout,
            now: self.now.as_deref().map(parse).transpose()?,
            policy,
        })
    }
}

/// A mistake in a file is shown with its lines.
fn with_places(error: ExperimentError) -> anyhow::Error {
    match error {
        ExperimentError::Load(mistakes) => mistakes.into(),
        other => other.into(),
    }
}

fn describe(Score { faults, fired, errors, .. }: &Score) -> String {
    let grade = if faults.is_empty() {
        "passed".to_owned()
    } else {
        format!("failed ({})", faults.join(", "))
    };
    let mut parts = vec![grade];
    parts.extend(fired.iter().map(|gate| format!("{gate} fired")));
    parts.extend(errors.first().map(|error| format!("error in {error}")));
    parts.join(", ")
}

fn print_progress(Progress { ended, total, arm, task, trial, outcome }: Progress<'_>) {
    let outcome = match outcome {
        Ok(score) => describe(score),
        Err(why) => format!("not run: {why}"),
    };
    let line = format!("[{ended}/{total}] {arm}, task {task}, trial {trial}: {outcome}");
    // Nobody may be reading, which is no reason to stop a long run.
    let _ = writeln!(anstream::stderr(), "{}", Plain(&line));
}
