//! What a `*` stands for in the events that an agent publishes or subscribes to.

/// The dialect of a registry's patterns. In each, a lone `*` matches every event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wildcard {
    /// Any text.
    Text,
    /// One whole segment of a dotted name. Within a segment, as in `build*`, it is only a star.
    Segment,
}

impl Wildcard {
    pub fn is_pattern(self, name: &str) -> bool {
        match self {
            Self::Text => name.contains('*'),
            Self::Segment => name.split('.').any(|segment| segment == "*"),
        }
    }

    pub fn matches(self, pattern: &str, event: &str) -> bool {
        match self {
            Self::Text => matches_text(pattern, event),
            Self::Segment => {
                pattern == "*"
                    || segments_agree(pattern, event, |ours, its| ours == "*" || ours == its)
            }
        }
    }

    /// Whether some event matches both.
    pub fn overlap(self, one: &str, other: &str) -> bool {
        if !self.is_pattern(one) || !self.is_pattern(other) || one == "*" || other == "*" {
            return self.matches(one, other) || self.matches(other, one);
        }
        match self {
            Self::Segment => segments_agree(one, other, |a, b| a == "*" || b == "*" || a == b),
            // Each one's stars can take all that the other asks for between its ends.
            Self::Text => {
                let [a, b] = [one, other].map(|it| it.split('*').next().unwrap_or_default());
                let [y, z] = [one, other].map(|it| it.rsplit('*').next().unwrap_or_default());
                (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y))
            }
        }
    }

    /// A regex for the same events, without anchors, in the dialect of JSON Schema.
    pub fn regex(self, pattern: &str) -> String {
        match self {
            Self::Segment if pattern != "*" => {
                let segment = |it| if it == "*" { "[^.]*".to_owned() } else { escape(it) };
                pattern.split('.').map(segment).collect::<Vec<_>>().join(r"\.")
            }
            _ => pattern.split('*').map(escape).collect::<Vec<_>>().join(".*"),
        }
    }
}

fn matches_text(pattern: &str, event: &str) -> bool {
    let mut pieces = pattern.split('*');
    let first = pieces.next().unwrap_or_default();
    let Some(last) = pieces.next_back() else { return first == event };
    let middle = event.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle
        .and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

fn segments_agree(one: &str, other: &str, agree: impl Fn(&str, &str) -> bool) -> bool {
    one.split('.').count() == other.split('.').count()
        && one.split('.').zip(other.split('.')).all(|(a, b)| agree(a, b))
}

/// `regex::escape` also escapes `-` and `#`, which JavaScript's strict mode refuses.
fn escape(text: &str) -> String {
    let spell = |it: char| r"^$\.*+?()[]{}|".contains(it).then_some('\\').into_iter().chain([it]);
    text.chars().flat_map(spell).collect()
}
