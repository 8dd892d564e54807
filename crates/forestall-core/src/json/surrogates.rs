//! Half an emoji, as JavaScript's `slice` leaves it. JSON allows it, but Rust's strings do not.

use std::borrow::Cow;

/// The length of `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// The same JSON with `\ufffd` in place of each escaped surrogate that has no partner. Nothing
/// moves, so an error's line and column still hold.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (code_unit(json, at), code_unit(json, at + ESCAPE_BYTES)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => {
                if let Some(escape) = mended.to_mut().get_mut(at..at + ESCAPE_BYTES) {
                    escape.copy_from_slice(br"\ufffd");
                }
                at += ESCAPE_BYTES;
            }
            // The backslash and what it escapes, which may be another backslash.
            _ => at += 2,
        }
    }
    mended
}

fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
