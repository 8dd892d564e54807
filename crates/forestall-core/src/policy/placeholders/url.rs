//! `{name}` in a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Resolve, SourceError, braced};
use crate::policy::file::HttpSource;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl HttpSource {
    /// The URL, in which an argument is only ever part of one path segment or one query value.
    pub fn url_with(
        &self,
        variable: Resolve<'_>,
        argument: Resolve<'_>,
    ) -> Result<String, SourceError> {
        let mut url = String::new();
        let mut text = self.url.trim();
        while let Some((before, rest)) = text.split_once('{') {
            let (name, after) = braced(rest)?;
            text = after;
            if let Some(before) = before.strip_suffix('$') {
                url.extend([before, &variable(name)?]);
            } else {
                url.push_str(before);
                let value = argument(name)?;
                check_position(&url, name, &value)?;
                url.extend(utf8_percent_encode(&value, RESERVED));
            }
        }
        url.push_str(text);
        after_scheme(&url)?;
        Ok(url)
    }
}

pub(super) fn after_scheme(url: &str) -> Result<&str, SourceError> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let rest = rest.filter(|rest| !rest.starts_with(['/', '\\']));
    rest.ok_or(SourceError::NotHttp)
}

fn check_position(before: &str, name: &str, value: &str) -> Result<(), SourceError> {
    let before = after_scheme(before)?;
    let in_value = |query: &str| query.rsplit('&').next().is_some_and(|pair| pair.contains('='));
    let query = before.split_once('?').map(|(_, query)| query);
    if before.contains('#') || !query.map_or_else(|| before.contains('/'), in_value) {
        return Err(SourceError::Misplaced(name.to_owned()));
    }
    // Escaping is not enough in a path: many servers decode it before they route.
    if query.is_none() && (matches!(value, "" | "." | "..") || value.contains(['/', '\\'])) {
        return Err(SourceError::NotOneSegment(name.to_owned()));
    }
    Ok(())
}
