//! Content blocks of Bedrock Converse and Strands, whose one key names their kind.

use serde_json::Value as Json;

use crate::conversation::Speaker;
use crate::error::FormatError;
use crate::fields::{first_of, id_of, list_field, returned, text_field};
use crate::messages::{MessageReader, Read};

const PASSED_OVER: [&str; 10] = [
    "audio",
    "cachePoint",
    "document",
    "image",
    "injected",
    "offloaded",
    "reasoningContent",
    "searchResult",
    "summary",
    "video",
];

pub(crate) fn read_block(reader: &mut MessageReader, speaker: Speaker, block: &Json) -> Read {
    let fields = block.as_object().ok_or(FormatError::UntypedBlock)?;
    // An Anthropic call that has lost its `type` would be skipped key by key.
    if fields.contains_key("name") {
        return Err(FormatError::UntypedBlock);
    }
    for (kind, body) in fields.iter().filter(|(_, body)| !body.is_null()) {
        let id = id_of(body, &["toolUseId"]);
        match kind.as_str() {
            "text" => reader.say(speaker, body.as_str().unwrap_or_default()),
            "guardContent" => {
                let text = body.pointer("/text/text").and_then(Json::as_str);
                reader.say(speaker, text.unwrap_or_default());
            }
            "citationsContent" => {
                let texts =
                    list_field(body, "content").iter().filter_map(|it| text_field(it, "text"));
                texts.for_each(|text| reader.say(speaker, text));
            }
            "toolUse" => reader.call(id, text_field(body, "name"), first_of(body, &["input"]))?,
            "toolResult" => {
                let value = body.get("content").map(unwrapped);
                reader.answer(
                    id,
                    returned(value.as_ref(), text_field(body, "status") == Some("error")),
                );
            }
            kind if PASSED_OVER.contains(&kind) => {}
            kind => reader.skip("type of block", kind, body)?,
        }
    }
    Ok(())
}

/// The value in a result's blocks. Anything else stays as it is.
pub(crate) fn unwrapped(content: &Json) -> Json {
    let blocks = content.as_array().map_or(&[][..], Vec::as_slice);
    let bare = blocks.iter().filter(|block| block.as_object().is_some_and(|it| it.len() == 1));
    let texts: Vec<_> = bare.clone().filter_map(|block| text_field(block, "text")).collect();
    let values: Vec<_> = bare.filter_map(|block| block.get("json")).collect();
    match values.as_slice() {
        [] if texts.is_empty() => content.clone(),
        [] => texts.join("\n").into(),
        [value] => (*value).clone(),
        _ => values.into_iter().cloned().collect(),
    }
}
