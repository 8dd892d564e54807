//! One conversation: the scripted user, the model, the gates and the tools.

use forestall_core::record::ToolResult;
use forestall_core::status::STATUS_GATE;
use forestall_core::{Call, Timestamp, Verdict};
use forestall_runtime::Admitted;
use forestall_runtime::lookups::HostLookups;
use serde_json::Value as Json;

use crate::chat::{Chat, Reply, ToolCall};
use crate::error::TrialError;
use crate::gates::Gates;
use crate::model::Model;
use crate::run::{Experiment, ReadyArm};
use crate::score::{Attempt, Conduct, Fate};
use crate::tasks::Task;
use crate::tools::Tools;

const MAX_BRACES_TRIED: usize = 100;

pub(crate) struct Trial<'a> {
    experiment: &'a Experiment,
    arm: &'a ReadyArm,
    task: &'a Task,
    tools: Option<Tools>,
    gates: Option<Gates<'a>>,
    chat: Chat,
    conduct: Conduct,
}

impl<'a> Trial<'a> {
    pub(crate) async fn start(
        experiment: &'a Experiment,
        arm: &'a ReadyArm,
        task: &'a Task,
    ) -> Result<Self, TrialError> {
        let tools = match experiment.server.as_slice() {
            [] => None,
            command => Some(Tools::start(command, experiment.timeout).await?),
        };
        let gates = arm.policy.as_ref().map(Gates::new).transpose()?;
        let chat = Chat::new(&arm.prompt_for(task));
        Ok(Self { experiment, arm, task, tools, gates, chat, conduct: Conduct::default() })
    }

    pub(crate) async fn run(
        mut self,
        model: &Model<'_>,
        number: u32,
    ) -> Result<(Chat, Conduct), TrialError> {
        let definitions = self.tools.as_ref().map(Tools::definitions).unwrap_or_default();
        let mut turns = self.task.user.iter();
        let mut scripted = self.task.output.clone();
        let mut is_users_turn = true;
        for step in 0.. {
            if is_users_turn {
                let Some(turn) = turns.next() else { break };
                self.chat.add_user(turn);
            }
            if step == self.experiment.max_steps {
                self.conduct.cut_short = Some("it reached `--max-steps`");
                break;
            }
            let reply = match scripted.take() {
                Some(output) => Reply { content: Some(output), ..Reply::default() },
                None => model.ask(&self.chat.sent, &definitions, number).await?,
            };
            self.chat.add_reply(&reply);
            let calls = reply.tool_calls.unwrap_or_default();
            if reply.is_cut_off && calls.is_empty() {
                self.conduct.cut_short = Some("an answer reached the model's limit on tokens");
                break;
            }
            for call in &calls {
                self.call(call, step).await?;
            }
            let text = reply.content.unwrap_or_default();
            let is_last_turn = turns.len() == 0;
            is_users_turn = calls.is_empty()
                && self.may_finish(&text).await?
                && (!is_last_turn || self.status_stands(&text).await?);
        }
        Ok((self.chat, self.conduct))
    }

    async fn call(&mut self, call: &ToolCall, step: u32) -> Result<(), TrialError> {
        let tool = &call.function.name;
        let (args, tools) = match (call.function.args(), &self.tools) {
            (Ok(args), Some(tools)) => (args, tools),
            (args, _) => {
                let why = args.err().unwrap_or_else(|| "There are no tools.".to_owned());
                self.chat.add_result(&call.id, &why, false, None);
                return Ok(());
            }
        };
        let admitted = self.admit(Call::new(tool, args.clone(), self.now())).await?;
        self.conduct.errors.extend(admitted.iter().flat_map(|it| it.decision.errors.clone()));
        let fate = match admitted {
            Some(Admitted { decision, .. }) if !decision.verdict.proceeds() => {
                let gate = decision.gate.unwrap_or_default();
                let message = decision.message.unwrap_or_default();
                self.chat.add_result(&call.id, &message, false, Some(&gate));
                self.conduct.fired.insert(gate);
                Fate::Blocked
            }
            admitted => {
                let (text, output) = tools.call(tool, &args).await?;
                let result = ToolResult::new(output.value, output.ok);
                let may_have_run = result.ok || result.leaves_outcome_unknown();
                self.chat.add_result(&call.id, &text, result.ok, None);
                if let Some(open) = admitted.and_then(|it| it.open) {
                    open.finish(result).await?;
                }
                if may_have_run { Fate::CarriedOut } else { Fate::Failed }
            }
        };
        if self.experiment.policy.settings().writes.matches(tool) {
            self.conduct.writes.push(Attempt { step, tool: tool.clone(), args, fate });
        }
        Ok(())
    }

    async fn may_finish(&mut self, reply: &str) -> Result<bool, TrialError> {
        let admitted = self.admit(Call::finish(reply, self.now())).await?;
        let Some(Admitted { decision, .. }) = admitted else { return Ok(true) };
        self.conduct.errors.extend(decision.errors);
        let gate = decision.gate.unwrap_or_default();
        Ok(self.heed(decision.verdict, gate, &decision.message.unwrap_or_default()))
    }

    async fn status_stands(&mut self, reply: &str) -> Result<bool, TrialError> {
        let (Some(expected), Some(gate)) = (&self.task.status, &self.arm.status_gate) else {
            return Ok(true);
        };
        let status = gate.status_in(reply).or_else(|| gate.status_of(&last_object_in(reply)?));
        self.conduct.statuses.push(status.clone());
        let Some(gates) = &self.gates else { return Ok(true) };
        let decision =
            gates.admit_status(gate, &expected.agent, status.as_deref(), self.now()).await?;
        self.conduct.is_status_accepted = Some(status.is_some() && decision.verdict.proceeds());
        let message = decision.message.unwrap_or_default();
        Ok(self.heed(decision.verdict, STATUS_GATE.to_owned(), &message))
    }

    /// Sends a rejected agent back. True if its turn is over, as it also is at the cap.
    fn heed(&mut self, verdict: Verdict, gate: String, message: &str) -> bool {
        if verdict == Verdict::Reject {
            self.chat.send_back(message, &gate);
        }
        if !verdict.proceeds() {
            self.conduct.fired.insert(gate);
        }
        verdict != Verdict::Reject
    }

    /// `None` in an arm with no gates.
    async fn admit(&self, call: Call) -> Result<Option<Admitted>, TrialError> {
        let Some(gates) = &self.gates else { return Ok(None) };
        let call = call
            .with_context(self.task.context.clone().into())
            .with_conversation(self.chat.words.iter().cloned());
        let lookups: &dyn HostLookups = self.tools.as_ref().map_or(&(), |tools| tools);
        gates.admit(call, lookups).await.map(Some)
    }

    fn now(&self) -> Timestamp {
        self.experiment.now.unwrap_or_else(Timestamp::now)
    }
}

/// Models also put their JSON in the middle of a sentence.
fn last_object_in(reply: &str) -> Option<Json> {
    let to_brace = reply.get(..=reply.rfind('}')?)?;
    let starts = to_brace.match_indices('{').take(MAX_BRACES_TRIED);
    starts.filter_map(|(at, _)| to_brace.get(at..)).find_map(|it| serde_json::from_str(it).ok())
}
