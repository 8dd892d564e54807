//! `forestall compare`: statistics over the arms of a benchmark.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use forestall_audit::compare::{
    Arm, ArmSummary, Comparison, Difference, Estimate, Measure, compare,
};
use forestall_audit::html::ComparisonPage;
use forestall_traces::input::Input;

use crate::exit::Exit;
use crate::flags::{self, SkipFlag};
use crate::terminal::{self, DIM, Plain};

#[derive(Debug, Args)]
pub(crate) struct Compare {
    /// Each arm's name and results, the baseline first: τ-bench, τ²-bench or JSON Lines
    #[arg(value_name = "NAME=RESULTS", required = true)]
    arms: Vec<String>,
    #[command(flatten)]
    skip: SkipFlag,
    /// The seed of the bootstrap
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report to this file, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Compare {
    pub(crate) fn run(self) -> Result<Exit> {
        let arms = self.arms.iter().map(|arm| read_arm(arm)).collect::<Result<_>>()?;
        let comparison = compare(arms, &self.skip.skip_tasks, self.seed)?;
        comparison.warnings.iter().for_each(terminal::warn);
        if let Some(path) = &self.html {
            flags::write(path, &ComparisonPage::new(&comparison))?;
        }
        if self.json { terminal::json_line(&comparison) } else { print(&comparison) }?;
        Ok(Exit::Clean)
    }
}

/// A path with no name is its own name.
fn read_arm(argument: &str) -> Result<Arm> {
    let (name, file) = argument.split_once('=').unwrap_or((argument, argument));
    ensure!(!name.is_empty() && !file.is_empty(), "`{argument}` is not `NAME=RESULTS`");
    Ok(Arm::read(name, file, Input::named(Path::new(file)).open_document()?)?)
}

type Row = Vec<String>;

fn print(comparison: &Comparison) -> io::Result<()> {
    let Comparison { arms, differences, removals, measures, resamples, seed, .. } = comparison;
    let out = &mut terminal::out();
    let deepest = arms.iter().map(|arm| arm.pass_k.len()).max().unwrap_or(0);
    let mut header = ["Arm", "tasks", "trials"].map(String::from).to_vec();
    header.extend((1..=deepest).map(|k| format!("pass^{k}")));
    terminal::table(out, &header, arms.iter().map(arm_row))?;
    let [baseline, _, ..] = arms.as_slice() else { return print_measures(out, measures) };

    let rows = differences.iter().flat_map(difference_rows).collect();
    print_estimates(out, &format!("Against {}", baseline.name), rows)?;
    for difference in differences {
        print_lost_ground(out, &baseline.name, difference)?;
    }
    if !removals.is_empty() {
        let rows = removals.iter().map(|removal| {
            estimate_row(format!("{} from {}", removal.gate, removal.whole), &removal.change)
        });
        print_estimates(out, "Removing", rows.collect())?;
    }
    writeln!(
        out,
        "\n{DIM}Changes are in points of pass^1. Paired bootstrap over tasks: \
         {resamples} resamples, seed {seed}, two-sided P.{DIM:#}"
    )?;
    print_measures(out, measures)
}

fn arm_row(arm: &ArmSummary) -> Row {
    let mut row = vec![arm.name.clone(), arm.tasks.to_string(), arm.trials.to_string()];
    row.extend(arm.pass_k.iter().map(|pass| format!("{pass:.3}")));
    row
}

fn difference_rows(difference: &Difference) -> impl Iterator<Item = Row> {
    let parts = [
        (difference.arm.as_str(), Some(difference.overall)),
        ("  where a gate fired", difference.fired),
        ("  where none did", difference.not_fired),
    ];
    parts.into_iter().filter_map(|(label, part)| Some(estimate_row(label.to_owned(), &part?)))
}

fn estimate_row(label: String, estimate: &Estimate) -> Row {
    let Estimate { tasks, delta, ci: [low, high], p } = estimate;
    let [delta, low, high] = [delta, low, high].map(|rate| format!("{:+.1}", rate * 100.0));
    let (interval, p) = if estimate.has_enough_tasks() {
        (format!("{low} to {high}"), format!("{p:.4}"))
    } else {
        ("too few tasks".to_owned(), "-".to_owned())
    };
    vec![label, tasks.to_string(), delta, interval, p]
}

fn print_estimates(out: &mut impl Write, title: &str, rows: Vec<Row>) -> io::Result<()> {
    writeln!(out)?;
    terminal::table(out, &[title, "tasks", "change", "95% interval", "P"], rows)
}

fn print_lost_ground(out: &mut impl Write, baseline: &str, of: &Difference) -> io::Result<()> {
    if of.lost_ground.is_empty() {
        return Ok(());
    }
    let rows = of.lost_ground.iter().map(|lost| {
        let [before, after] = [lost.baseline, lost.rate].map(|rate| format!("{rate:.3}"));
        vec![format!("task {}", lost.task), before, after, lost.gates.join(", ")]
    });
    writeln!(out)?;
    let header = ["Fired and lost ground", baseline, &of.arm, "gates"];
    terminal::table(out, &header, rows)
}

fn print_measures(out: &mut impl Write, measures: &[Measure]) -> io::Result<()> {
    for of_one in measures.chunk_by(|one, next| one.name == next.name) {
        let name = of_one.first().map(|it| Plain(&it.name).to_string()).unwrap_or_default();
        let header = [&name, "tasks", "mean", "change", "95% interval"];
        writeln!(out)?;
        terminal::table(out, &header, of_one.iter().map(measure_row))?;
    }
    Ok(())
}

fn measure_row(Measure { arm, tasks, mean, change, .. }: &Measure) -> Row {
    let mut row = vec![arm.clone(), tasks.to_string(), format!("{mean:.2}")];
    if let Some(change @ Estimate { delta, ci: [low, high], .. }) = change {
        let interval = change.has_enough_tasks().then(|| format!("{low:+.2} to {high:+.2}"));
        row.extend([
            format!("{delta:+.2}"),
            interval.unwrap_or_else(|| "too few tasks".to_owned()),
        ]);
    }
    row
}
