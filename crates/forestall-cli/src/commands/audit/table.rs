//! An audit as people read it in a terminal.

use std::io::{self, Write};

use forestall_audit::audit::report::{Answer, AuditReport, Block, GateScore, SuiteScore};
use forestall_audit::wording::{counted, percent};
use forestall_core::Mode;
use forestall_expr::shorten;

use crate::commands::recordings::place;
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

/// The most characters of a fact that are shown. `--json` has all of it.
const FACT_LENGTH: usize = 400;

const LEGEND: &str = "\
Early: blocks of expected calls that came before a write that the task expects first, in failed runs.
Expected: the share of expected calls to its tools that it blocks. Alone: wrong writes that only it
catches. Passed: fires in runs that passed. Refused: fires on calls that the tool refused anyway.";

pub(super) fn print(report: &AuditReport) -> io::Result<()> {
    let out = &mut terminal::out();
    print_gates(out, &report.gates)?;
    for gate in &report.gates {
        print_faults(out, gate)?;
    }
    print_suite(out, &report.suite)?;
    for condition in &report.conditions {
        let style = match condition.holds {
            Answer::Yes => GOOD,
            Answer::No => BAD,
            Answer::Unknown => CAUTION,
        };
        writeln!(out, "{style}{:8}{style:#}{}", condition.holds.as_str(), condition.name)?;
        writeln!(out, "        {DIM}{}{DIM:#}", condition.evidence)?;
    }
    writeln!(out, "\n{BOLD}{}{BOLD:#}", Plain(&report.conclusion.text))
}

fn print_faults(out: &mut impl Write, gate: &GateScore) -> io::Result<()> {
    let name = Plain(&gate.name);
    let kinds = [
        (BAD, "False block", &gate.false_block_calls),
        (CAUTION, "Block of an expected call that came too early", &gate.out_of_order_calls),
        (CAUTION, "Block of an unexpected write in a run that passed", &gate.unpunished_calls),
    ];
    for (style, kind, blocks) in kinds {
        for block in blocks {
            let place = place(block.task.as_deref(), &block.session, block.index);
            writeln!(out, "{style}{kind}{style:#} by {name}: {}", Plain(&place))?;
            print_block(out, block)?;
        }
    }
    if let Some(error) = &gate.first_error {
        writeln!(out, "{CAUTION}First error{CAUTION:#} in {name}: {}\n", Plain(error))?;
    }
    Ok(())
}

fn print_block(out: &mut impl Write, block: &Block) -> io::Result<()> {
    writeln!(out, "  {} {}", Plain(&block.tool), Plain(&block.args.to_string()))?;
    writeln!(out, "  {}", Plain(block.message.trim()))?;
    for fact in &block.facts {
        let answer = fact.error.clone().unwrap_or_else(|| fact.value.to_string());
        let line = format!("{}: {}", fact.key(), shorten(&answer, FACT_LENGTH));
        writeln!(out, "  {DIM}{}{DIM:#}", Plain(&line))?;
    }
    writeln!(out)
}

fn print_gates(out: &mut impl Write, gates: &[GateScore]) -> io::Result<()> {
    let header = [
        "Gate",
        "Fires",
        "True",
        "False",
        "Early",
        "Precision",
        "95% interval",
        "Expected",
        "Errors",
        "Caught",
        "Alone",
        "Passed",
        "Refused",
    ];
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    let row = |gate: &GateScore| {
        [
            format!("{}{}", gate.name, if gate.mode == Mode::Warn { " (warn)" } else { "" }),
            gate.fires.to_string(),
            gate.true_blocks.to_string(),
            gate.false_blocks.to_string(),
            gate.out_of_order.to_string(),
            or_dash(gate.precision.map(percent)),
            or_dash(gate.precision_ci.map(|bounds| bounds.map(percent).join("-"))),
            or_dash(gate.expected_blocked.map(percent)),
            gate.errors.to_string(),
            gate.caught.to_string(),
            gate.caught_alone.to_string(),
            gate.fires_in_passed_runs.to_string(),
            gate.fires_on_refused_calls.to_string(),
        ]
    };
    terminal::table(out, &header, gates.iter().map(row))?;
    writeln!(out, "{DIM}{LEGEND}{DIM:#}\n")
}

fn print_suite(out: &mut impl Write, suite: &SuiteScore) -> io::Result<()> {
    let row = |name: &str, counts: [usize; 4]| {
        let [writes, wrong, caught, missed] = counts.map(|count| count.to_string());
        [name.to_owned(), writes, wrong, caught, missed]
    };
    let tools = suite.tools.iter();
    let tools = tools.map(|it| row(&it.tool, [it.writes, it.wrong_writes, it.caught, it.missed]));
    let total = row("all", [suite.writes, suite.wrong_writes, suite.caught, suite.missed]);
    terminal::table(out, &["Tool", "Writes", "Wrong", "Caught", "Missed"], tools.chain([total]))?;
    if suite.unpunished_writes > 0 {
        let writes = counted(suite.unpunished_writes, "unexpected write");
        let stopped = suite.unpunished_stopped;
        writeln!(
            out,
            "Not counted as wrong: {writes} in runs that passed. The gates object to {stopped}."
        )?;
    }
    let runs = &suite.runs;
    writeln!(
        out,
        "\n{} as recorded: {} passed, {} failed loudly (a tool returned an error), \
         {} failed silently, {} not graded.\n",
        counted(suite.conversations, "run"),
        runs.passed,
        runs.failed_loudly,
        runs.failed_silently,
        runs.ungraded,
    )
}
