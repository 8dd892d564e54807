//! An audit's findings as plain data, which the table, the JSON and the page all show.
//!
//! A gate in warn mode is scored as if it enforced. Rates are fractions from 0 to 1.

use forestall_core::Mode;
use forestall_core::facts::Fact;
use serde::Serialize;
use serde_json::Value as Json;

use crate::excerpt::BlockedConversation;

/// All that an audit found. It holds nothing of a run's configuration.
#[derive(Clone, Debug, Serialize)]
pub struct AuditReport {
    /// The gates that are not off, in the policy's order.
    pub gates: Vec<GateScore>,
    /// The gates taken together.
    pub suite: SuiteScore,
    /// The five conditions under which gates help.
    pub conditions: Vec<Condition>,
    /// Whether gates are worth having here.
    pub conclusion: Conclusion,
    /// What a reader should know before trusting the figures.
    pub warnings: Vec<String>,
    /// For the page: the conversations with a blocked call, if the auditor kept them.
    #[serde(skip)]
    pub(crate) conversations: Vec<BlockedConversation>,
}

/// One gate's record.
#[derive(Clone, Debug, Default, Serialize)]
pub struct GateScore {
    /// The gate's name.
    pub name: String,
    /// Its mode in the policy.
    pub mode: Mode,
    /// The calls that it objected to.
    pub fires: usize,
    /// The fires on calls that the task does not expect.
    pub true_blocks: usize,
    /// The fires on calls that the task expects.
    pub false_blocks: usize,
    /// The fires on expected calls that came before a write that the task expects first, in runs
    /// that failed. They are neither true nor false.
    pub out_of_order: usize,
    /// True blocks over true and false ones. Absent with neither.
    pub precision: Option<f64>,
    /// The 95% Wilson interval of the precision.
    pub precision_ci: Option<[f64; 2]>,
    /// The recorded calls to its tools that their tasks expect.
    pub expected_calls: usize,
    /// False blocks over expected calls. Absent with no expected calls.
    pub expected_blocked: Option<f64>,
    /// The calls on which one of its rules could not be evaluated.
    pub errors: usize,
    /// Those of them for which a fact was unknown, or may have been out of date.
    pub not_judged: usize,
    /// The first of those errors.
    pub first_error: Option<String>,
    /// The wrong writes that it objected to.
    pub caught: usize,
    /// The wrong writes that no other gate objected to: what removing it would lose.
    pub caught_alone: usize,
    /// The unpunished writes that it objected to.
    pub unpunished: usize,
    /// The fires in runs that passed.
    pub fires_in_passed_runs: usize,
    /// The fires on calls that the tool refused anyway.
    pub fires_on_refused_calls: usize,
    /// Each false block.
    pub false_block_calls: Vec<Block>,
    /// Each block of a call that was out of order.
    pub out_of_order_calls: Vec<Block>,
    /// Each block of an unpunished write.
    pub unpunished_calls: Vec<Block>,
}

/// A call that a gate objected to.
#[derive(Clone, Debug, Serialize)]
pub struct Block {
    /// The conversation's id.
    pub session: String,
    /// Its task.
    pub task: Option<String>,
    /// The call's position among the agent's calls, from 0.
    pub index: usize,
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
    /// The gate's objection.
    pub message: String,
    /// The facts that the decision looked up.
    pub facts: Vec<Fact>,
}

/// The gates taken together. A call that several object to counts once.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SuiteScore {
    /// The conversations that were scored.
    pub conversations: usize,
    /// The conversations that were left out for want of expected actions.
    pub unscored: usize,
    /// The agent's calls in the scored conversations.
    pub calls: usize,
    /// The calls whose arguments are a JSON object.
    pub structured_calls: usize,
    /// The calls that a gate objected to.
    pub stopped: usize,
    /// The stopped calls that their tasks expect.
    pub false_blocks: usize,
    /// The stopped calls that were out of order.
    pub out_of_order: usize,
    /// The stopped calls that the tool refused anyway.
    pub stopped_and_refused: usize,
    /// The calls that the recorded runs' own gates kept from their tools.
    pub never_ran: usize,
    /// The calls on which a rule could not be evaluated.
    pub errors: usize,
    /// The calls to tools that write.
    pub writes: usize,
    /// The writes on which a rule could not be evaluated.
    #[serde(skip)]
    pub(super) write_errors: usize,
    /// The writes with no known outcome, which cannot be called wrong.
    pub writes_without_result: usize,
    /// The writes that the tool carried out and the task does not expect, in runs that did not pass.
    pub wrong_writes: usize,
    /// The wrong writes that a gate objected to.
    pub caught: usize,
    /// The wrong writes that none did.
    pub missed: usize,
    /// Such writes in runs that passed. They are harmless, or else the grader missed them.
    pub unpunished_writes: usize,
    /// Those that a gate objected to.
    pub unpunished_stopped: usize,
    /// The writes of each tool, by name.
    pub tools: Vec<ToolScore>,
    /// How the runs ended as recorded, without gates.
    pub runs: Runs,
}

/// The calls to one tool that writes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolScore {
    /// The tool's name.
    pub tool: String,
    /// The calls to it.
    pub writes: usize,
    /// Those that it carried out and the task does not expect.
    pub wrong_writes: usize,
    /// The wrong writes that a gate objected to.
    pub caught: usize,
    /// The wrong writes that none did.
    pub missed: usize,
}

/// The scored conversations, by their recorded reward.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Runs {
    /// The runs with a full reward.
    pub passed: usize,
    /// The failed runs in which a tool returned an error to the agent.
    pub failed_loudly: usize,
    /// The failed runs in which none did.
    pub failed_silently: usize,
    /// The runs with no recorded reward.
    pub ungraded: usize,
    /// The runs that passed in spite of an unpunished write.
    pub passed_with_wrong_write: usize,
    /// The failed runs that have a wrong write.
    pub failed_with_wrong_write: usize,
}

/// One thing that must be so for gates to help.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    /// What must be so, such as "calls are structured".
    pub name: &'static str,
    /// Whether it is.
    pub holds: Answer,
    /// What the recordings show of it.
    pub evidence: String,
}

/// Whether gates are worth having.
#[derive(Clone, Debug, Serialize)]
pub struct Conclusion {
    /// The answer.
    pub worthwhile: Answer,
    /// The answer and its reason, in plain sentences.
    pub text: String,
}

/// What recordings say to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// They show that it is so.
    Yes,
    /// They show that it is not.
    No,
    /// They cannot show it.
    Unknown,
}

impl Answer {
    /// The answer as it is written in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Unknown => "unknown",
        }
    }
}
