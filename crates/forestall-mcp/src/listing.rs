//! Reading all of a server's tools, however carelessly it pages them.

use std::collections::HashSet;

use serde_json::{Map, Value as Json};

use crate::{Upstream, UpstreamError};

/// Guards against a server whose cursor never ends.
const MAX_PAGES: usize = 1000;

/// The tools on a page of `tools/list`, and the cursor of the next page.
pub fn read_page(page: &Json) -> (&[Json], Option<&Json>) {
    let tools = page.get("tools").and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
    (tools, page.get("nextCursor").filter(|cursor| !cursor.is_null()))
}

pub fn name_of(tool: &Json) -> Option<&str> {
    tool.get("name")?.as_str()
}

/// Each tool once, as it was first listed. `complete` adds to the parameters of each request.
pub async fn list_tools(
    upstream: &dyn Upstream,
    complete: impl Fn(Map<String, Json>) -> Json,
) -> Result<Vec<Json>, UpstreamError> {
    let mut all = Vec::new();
    let mut names = HashSet::new();
    let mut cursors = HashSet::new();
    let mut params = Map::new();
    for _ in 0..MAX_PAGES {
        let page = match upstream.request("tools/list", complete(params.clone())).await {
            // An empty cursor is valid, but many servers mean by it that there is no more.
            Err(UpstreamError::Refused(_) | UpstreamError::Status(400))
                if params.get("cursor").is_some_and(|cursor| cursor == "") =>
            {
                return Ok(all);
            }
            page => page?,
        };
        let (tools, next) = read_page(&page);
        let count_before = all.len();
        let is_new = |tool: &&Json| name_of(tool).is_some_and(|name| names.insert(name.to_owned()));
        all.extend(tools.iter().filter(is_new).cloned());
        let Some(cursor) = next else { return Ok(all) };
        let is_repeated = !cursors.insert(cursor.to_string());
        if is_repeated && all.len() == count_before {
            return Ok(all);
        }
        params.insert("cursor".to_owned(), cursor.clone());
    }
    Err(UpstreamError::EndlessList(MAX_PAGES))
}
