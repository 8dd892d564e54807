//! One line of `check`'s input.

use std::io::{self, BufRead, ErrorKind};

use anyhow::{Context, Result, anyhow, bail};
use forestall_core::conversation::WrittenMessage;
use forestall_core::json::{json_mistake, parse_strictly, unquoted};
use forestall_core::policy::Gate;
use forestall_core::record::ToolResult;
use forestall_core::{Call, Policy, Timestamp};
use forestall_expr::near_miss;
use forestall_traces::input::{Limit, read_line};
use serde_json::{Value as Json, json};

const LINE: Limit = Limit::mebibytes(16);
const KEYS: [&str; 9] =
    ["tool", "args", "session", "context", "result", "ok", "now", "conversation", "finish"];

/// A call, and what the tool would answer if the call goes ahead.
pub(super) struct Line {
    pub(super) call: Call,
    pub(super) session: Option<String>,
    pub(super) result: ToolResult,
}

/// The next line, or why it was passed over. `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>>>> {
    match read_line(input, LINE) {
        Ok(bytes) => Ok((!bytes.is_empty()).then_some(Ok(bytes))),
        Err(why) if why.kind() == ErrorKind::FileTooLarge => {
            input.skip_until(b'\n')?;
            Ok(Some(Err(why.into())))
        }
        Err(why) => Err(why),
    }
}

impl Line {
    pub(super) fn parse(bytes: &[u8], policy: &Policy, now: Option<Timestamp>) -> Result<Self> {
        let json = parse_strictly(bytes.trim_ascii_end()).map_err(|error| {
            let advice = if error.is_data() { "" } else { "; write each call whole on one line" };
            anyhow!("invalid JSON: {}{advice}", json_mistake(&error).replace("line 1 ", ""))
        })?;
        let Json::Object(mut fields) = json else {
            bail!(r#"expected one call on each line, such as {{"tool": "refund", "args": {{}}}}"#);
        };
        // Other keys are the caller's own, but a misspelt one would leave rules without their data.
        let has_use = |key: &&str| match *key {
            "conversation" => reads_conversation(policy),
            "finish" => !fields.contains_key("tool"),
            _ => true,
        };
        let known: Vec<_> = KEYS.into_iter().filter(has_use).collect();
        for key in fields.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            let meant =
                if key == "arguments" { Some("args") } else { near_miss(key, known.clone()) };
            if let Some(meant) = meant.filter(|meant| key.len() > 3 && !fields.contains_key(*meant))
            {
                bail!("unknown key `{key}`; did you mean `{meant}`?");
            }
        }
        let mut take = |key: &str| fields.swap_remove(key).filter(|value| !value.is_null());
        let subject = (take("tool"), take("finish"));
        let conversation = take("conversation").filter(|_| reads_conversation(policy));
        let at = match take("now") {
            Some(time) => policy.parse_time(time.as_str().context("`now` must be a string")?)?,
            None => now.unwrap_or_else(Timestamp::now),
        };
        let mut object =
            |key| take(key).map_or(Ok(json!({})), |given| strictly_unquoted(key, given));
        let mut call = match subject {
            (Some(Json::String(tool)), _) => Call::new(tool, object("args")?, at),
            (None, Some(finish)) => {
                let reply = finish.get("reply").and_then(Json::as_str);
                Call::finish(reply.context(r#"`finish` must be like {"reply": "Done."}"#)?, at)
            }
            _ => bail!("`tool` must be the tool's name"),
        };
        call = call.with_context(object("context")?);
        if let Some(written) = conversation {
            let written: Vec<WrittenMessage> =
                serde_json::from_value(written).context("in `conversation`")?;
            let messages: Result<Vec<_>, _> =
                written.into_iter().map(|it| it.read(policy)).collect();
            call = call.with_conversation(messages?);
        }
        let session = match take("session") {
            Some(Json::String(id)) => Some(id),
            Some(Json::Number(id)) => Some(id.to_string()),
            Some(_) => bail!("`session` must be a string or a number"),
            None => None,
        };
        let ok = take("ok").map_or(Some(true), |ok| ok.as_bool());
        let ok = ok.context("`ok` must be true or false")?;
        Ok(Self { call, session, result: ToolResult::new(take("result").unwrap_or_default(), ok) })
    }
}

/// For any other policy, a key of that name is the caller's own.
fn reads_conversation(policy: &Policy) -> bool {
    policy.active_gates().any(Gate::reads_conversation)
}

/// Text that is not JSON stays text, for a schema gate to reject.
fn strictly_unquoted(key: &str, given: Json) -> Result<Json> {
    match given.as_str().map(|text| parse_strictly(text.as_bytes())) {
        Some(Err(why)) if why.is_data() => bail!("invalid JSON in `{key}`: {why}"),
        _ => Ok(unquoted(given)),
    }
}
