//! An alert as a Slack message.
//!
//! What an agent may have written stands only in `plain_text` blocks, where Slack makes no links or
//! mentions. Our own words and links stand apart from it.

use serde_json::{Value as Json, json};

use super::notice::{Kind, Notice};

/// Slack takes 50 blocks, and a reader far fewer.
const SHOWN: usize = 5;
/// A block takes 3,000 characters, and escaping makes up to five of one.
const MAX_CHARACTERS: usize = 590;

pub(super) fn body(kind: Kind, notices: &[Notice], page: &str) -> Json {
    let title = title(kind, notices.len());
    let mut blocks = vec![json!({"type": "header", "text": plain(&title)})];
    for notice in notices.iter().take(SHOWN) {
        let words = if kind == Kind::Held { "Open the card" } else { "Open it" };
        blocks.push(json!({"type": "section", "text": plain(&description(notice))}));
        blocks.push(link(&kind.url(page, notice.decision), words));
    }
    if notices.len() > SHOWN {
        let words = format!("See the other {}", notices.len() - SHOWN);
        blocks.push(link(&kind.url(page, None), &words));
    }
    json!({"text": title, "blocks": blocks, "unfurl_links": false})
}

fn title(kind: Kind, count: usize) -> String {
    let (one, many) = match kind {
        Kind::Held => ("A call was held for approval", "calls were held for approval"),
        Kind::Escalated => ("An agent has escalated", "agents have escalated"),
        Kind::Erroring => ("A gate cannot be evaluated", "gates cannot be evaluated"),
        Kind::Storm => ("A gate keeps blocking in one session", "sessions keep being blocked"),
        Kind::Advice => ("The advice on a gate has changed", "gates have new advice"),
    };
    if count == 1 { one.to_owned() } else { format!("{count} {many}") }
}

fn description(Notice { gate, message, subject, advice, session, .. }: &Notice) -> String {
    let on = subject.as_ref().map(|subject| format!(" on {subject}"));
    let now = advice.as_ref().map(|advice| format!(", {}", advice.replace('_', " ")));
    let within = session.as_ref().map(|session| format!(" in {session}"));
    format!("{gate}{}{}: {message}", on.or(now).unwrap_or_default(), within.unwrap_or_default())
}

/// On one line and in its own direction, so that it cannot pass for a part of the frame.
fn plain(text: &str) -> Json {
    let is_hidden = |it: char| {
        it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let text: String = text.replace(is_hidden, " ").chars().take(MAX_CHARACTERS).collect();
    json!({"type": "plain_text", "text": escaped(&text), "emoji": false})
}

fn link(url: &str, words: &str) -> Json {
    let text =
        json!({"type": "mrkdwn", "text": format!("<{}|{words}>", escaped(url)), "verbatim": true});
    json!({"type": "context", "elements": [text]})
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
