//! Finding the status in what an agent wrote.

use super::StatusGate;

#[doc(hidden)]
impl StatusGate {
    /// The output is the whole message, or else the last fenced block or line that holds a status
    /// as JSON, or else the last line that states one in prose.
    pub fn status_in(&self, message: &str) -> Option<String> {
        let blocks = message.rsplit("```").map(|block| block.trim_start_matches("json"));
        let mut candidates = std::iter::once(message).chain(blocks).chain(message.lines().rev());
        candidates.find_map(|text| self.status_of(&serde_json::from_str(text).ok()?)).or_else(
            || {
                let label = self.settings().status_path.rsplit('.').next()?;
                message.lines().rev().find_map(|line| stated_in(line, label))
            },
        )
    }
}

/// Reads a line such as `**Status:** SUCCESS`, whatever its Markdown.
fn stated_in(line: &str, label: &str) -> Option<String> {
    let bare = |text| str::trim_matches(text, |it: char| !it.is_alphanumeric());
    let (before, after) = line.split_once(':')?;
    let before = bare(before).to_lowercase();
    if before.trim_start_matches("final ") != label.to_lowercase() {
        return None;
    }
    let mut words = after.split_whitespace().map(bare).filter(|word| !word.is_empty());
    let status = words.next()?;
    // `Status: all is well` is a sentence, and `Status: 404` is about something else.
    let is_name = status.starts_with(char::is_alphabetic);
    let is_capitals = status.len() > 1 && !status.contains(char::is_lowercase);
    (is_name && (is_capitals || words.next().is_none())).then(|| status.to_owned())
}
