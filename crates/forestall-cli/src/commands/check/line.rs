//! One line of `check`'s input.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail};
use forestall::internal::{near_miss, unquoted};
use forestall::{Call, Policy, Timestamp};
use serde_json::Value as Json;

const MAX_LINE_BYTES: u64 = 16 << 20;
const KEYS: [&str; 7] = ["tool", "args", "session", "context", "result", "ok", "now"];

/// A call, and what the tool would answer if the call goes ahead.
pub(super) struct Line {
    pub(super) call: Call,
    pub(super) session: Option<String>,
    pub(super) result: Json,
    pub(super) ok: bool,
}

/// The next line, or why it was passed over. `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> std::io::Result<Option<Result<Vec<u8>>>> {
    let mut bytes = Vec::new();
    let length = input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut bytes)?;
    if length as u64 > MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        return Ok(Some(Err(anyhow::anyhow!("the line passes the limit of 16 MiB"))));
    }
    Ok((length > 0).then_some(Ok(bytes)))
}

impl Line {
    pub(super) fn parse(bytes: &[u8], policy: &Policy, now: Option<Timestamp>) -> Result<Self> {
        let json = serde_json::from_slice(bytes.trim_ascii_end()).map_err(|error| {
            anyhow::anyhow!(
                "invalid JSON: {}; write each call whole on one line",
                error.to_string().replace("line 1 ", "")
            )
        })?;
        let Json::Object(mut fields) = json else {
            bail!(r#"expected one call on each line, such as {{"tool": "refund", "args": {{}}}}"#);
        };
        // Other keys are the caller's own, but a misspelt one would leave rules without their data.
        for key in fields.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            let meant = if key == "arguments" { Some("args") } else { near_miss(key, KEYS) };
            if let Some(meant) = meant.filter(|meant| key.len() > 3 && !fields.contains_key(*meant))
            {
                bail!("unknown key `{key}`; did you mean `{meant}`?");
            }
        }
        let mut take = |key: &str| fields.swap_remove(key).filter(|value| !value.is_null());
        let Some(Json::String(tool)) = take("tool") else {
            bail!("`tool` must be the tool's name")
        };
        let at = match take("now") {
            Some(time) => policy
                .parse_time(time.as_str().context("`now` must be a string")?)
                .map_err(anyhow::Error::msg)?,
            None => now.unwrap_or_else(Timestamp::now),
        };
        let mut object = |key| take(key).map_or_else(|| serde_json::json!({}), unquoted);
        let call = Call::new(tool, object("args"), at).with_context(object("context"));
        let session = match take("session") {
            Some(Json::String(id)) => Some(id),
            Some(Json::Number(id)) => Some(id.to_string()),
            Some(_) => bail!("`session` must be a string or a number"),
            None => None,
        };
        let ok = take("ok").map_or(Some(true), |ok| ok.as_bool());
        let result = take("result").map(unquoted).unwrap_or_default();
        Ok(Self { call, session, result, ok: ok.context("`ok` must be true or false")? })
    }
}
