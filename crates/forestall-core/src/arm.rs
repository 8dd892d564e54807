//! The arms of an experiment: what each name means, and the gates or the prompt that it gives.

use serde_json::{Value as Json, json};

use crate::diagnostic::LoadError;
use crate::policy::{Gate, Policy, SuiteError, fingerprint};

/// One way to run an agent.
#[derive(Clone, Debug)]
pub struct Arm {
    pub name: String,
    pub treatment: Treatment,
}

#[derive(Clone, Debug)]
pub enum Treatment {
    Nothing,
    /// This is added to the agent's instructions.
    Prompt(String),
    /// This decides the agent's actions.
    Gates(Box<Policy>),
}

#[derive(Debug, thiserror::Error)]
pub enum ArmError {
    #[error(
        "there is no arm `{0}`; give `vanilla`, or `paper` or `full` followed by any of \
         `-bare` or `-prompt`, and `-without-GATE`"
    )]
    Unknown(String),
    #[error("the arm `{0}` needs `--paper-gates`, the gates that it enforces")]
    NoPaperGates(String),
    #[error("the arm `{suite}` has no gate `{gate}`; it has: {known}")]
    UnknownGate { suite: String, gate: String, known: String },
    #[error("the arm `{0}` has no gates; run `vanilla` in its place")]
    Empty(String),
    #[error("the gate `{0}` has no `description` for the prompt; give it one, or other `--arms`")]
    NoDescription(String),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Load(#[from] LoadError),
}

impl Arm {
    /// The arms of these names, each once. `ARM-without-each` is an arm for each of its gates.
    pub fn all(
        names: &[String],
        policy: &Policy,
        paper_gates: &[String],
    ) -> Result<Vec<Self>, ArmError> {
        let mut arms: Vec<Self> = Vec::new();
        for name in names {
            for arm in expand(name, policy, paper_gates)? {
                if arms.iter().all(|earlier| earlier.name != arm.name) {
                    arms.push(arm);
                }
            }
        }
        Ok(arms)
    }

    pub fn policy(&self) -> Option<&Policy> {
        match &self.treatment {
            Treatment::Gates(policy) => Some(policy),
            _ => None,
        }
    }

    pub fn prompt(&self) -> &str {
        match &self.treatment {
            Treatment::Prompt(prompt) => prompt,
            _ => "",
        }
    }

    /// Changes whenever the arm would treat an agent otherwise.
    pub fn digest(&self) -> String {
        let gates = self.policy().map(|policy| {
            let names: Vec<_> = policy.gate_names().collect();
            let tools = policy.tools().map(|tools| json!(tools).to_string());
            format!("{} {}{}", policy.root().json, names.join(" "), tools.unwrap_or_default())
        });
        fingerprint(&gates.unwrap_or_else(|| self.prompt().to_owned()))
    }
}

fn expand(name: &str, policy: &Policy, paper_gates: &[String]) -> Result<Vec<Arm>, ArmError> {
    if name == "vanilla" {
        return Ok(vec![Arm { name: name.to_owned(), treatment: Treatment::Nothing }]);
    }
    let (whole, removed) = match name.split_once("-without-") {
        Some((whole, gate)) => (whole, Some(gate)),
        None => (name, None),
    };
    let (suite, variant) = match whole.split_once('-') {
        Some((suite, variant @ ("bare" | "prompt"))) => (suite, Some(variant)),
        _ => (whole, None),
    };
    let enforced = match suite {
        "full" => &[],
        "paper" if paper_gates.is_empty() => return Err(ArmError::NoPaperGates(name.to_owned())),
        "paper" => paper_gates,
        _ => return Err(ArmError::Unknown(name.to_owned())),
    };
    let mut policy = edited(policy, enforced, variant == Some("bare"))?;
    policy.select(enforced, &[])?;

    let arm = |name: String, left_out: &[String]| {
        let mut policy = policy.clone();
        policy.select(&[], left_out)?;
        if policy.gates().is_empty() && !policy.has_status_gate() {
            return Err(ArmError::Empty(name));
        }
        let treatment = match variant {
            Some("prompt") => Treatment::Prompt(prompt(&policy)?),
            _ => Treatment::Gates(Box::new(policy)),
        };
        Ok(Arm { name, treatment })
    };
    let without = |gate: &str| arm(format!("{whole}-without-{gate}"), &[gate.to_owned()]);
    match removed {
        None => Ok(vec![arm(name.to_owned(), &[])?]),
        Some("each") => policy.gate_names().map(without).collect(),
        Some(gate) if policy.gate_names().any(|known| known == gate) => Ok(vec![without(gate)?]),
        Some(gate) => Err(ArmError::UnknownGate {
            suite: suite.to_owned(),
            gate: gate.to_owned(),
            known: policy.gate_names().collect::<Vec<_>>().join(", "),
        }),
    }
}

fn edited(policy: &Policy, enforced: &[String], is_bare: bool) -> Result<Policy, LoadError> {
    let mut root = policy.root().json.as_object().cloned().unwrap_or_default();
    if is_bare {
        root.insert("messages".to_owned(), "bare".into());
    }
    let gates = root.get_mut("gates").and_then(Json::as_array_mut).into_iter().flatten();
    for gate in gates.filter_map(Json::as_object_mut) {
        if gate.get("name").is_some_and(|name| enforced.iter().any(|it| name == it)) {
            gate.insert("mode".to_owned(), "enforce".into());
            // The paper's gates let a call through on any error.
            gate.insert("on_error".to_owned(), "allow".into());
        }
    }
    policy.with_value(policy.root(), &root.into())
}

fn prompt(policy: &Policy) -> Result<String, ArmError> {
    let line = |gate: &Gate| match &gate.description {
        Some(description) => Ok(format!("- {description}\n")),
        None => Err(ArmError::NoDescription(gate.name.clone())),
    };
    let rules = policy.active_gates().map(line).collect::<Result<String, _>>()?;
    Ok(if rules.is_empty() {
        rules
    } else {
        format!("\n\n## Rules for every tool call\n\n{rules}")
    })
}
