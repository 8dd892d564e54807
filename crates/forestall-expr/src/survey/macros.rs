//! Surveying macros, which is where an item turns out to make no difference.

use super::{Fields, Frame, Guess, Subject, Survey};
use crate::tree::{Macro, MacroKind};

impl<'a, S: Subject<'a>> Survey<'_, 'a, S> {
    pub(super) fn expand(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Guess<'a> {
        let subject = self.node(&form.subject, frame);
        match (form.kind, subject) {
            (MacroKind::Bind, subject) => self.node(&form.body, &frame.with(&[subject])),
            (MacroKind::OptMap | MacroKind::OptFlatMap, subject) => {
                self.node(&form.body, &frame.with(&[subject.or_another()])).or_another()
            }
            (_, Guess::ListWith(item)) => {
                self.other_rounds(form, frame);
                self.round_of(*item, form, frame)
            }
            (_, subject) => {
                self.read_whole(&subject);
                self.other_rounds(form, frame);
                Guess::Unknown
            }
        }
    }

    /// The rounds over other items may come to this one too, as in a loop within a loop.
    fn other_rounds(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) {
        for part in form.filter.iter().chain([&form.body]) {
            let guess = self.node(part, &frame.with(&[Guess::Unknown, Guess::Unknown]));
            self.read_whole(&guess);
        }
    }

    fn round_of(&mut self, item: Guess<'a>, form: &'a Macro, frame: &Frame<'_, 'a>) -> Guess<'a> {
        let bound = [Guess::Unknown, item];
        let [_, item] = &bound;
        let is_numbered = form.names.len() == 2;
        let frame = &frame.with(if is_numbered { &bound } else { std::slice::from_ref(item) });
        let is_map = form.kind == MacroKind::Map;

        let before = self.read.clone();
        if let Some(test) = if is_map { form.filter.as_ref() } else { Some(&form.body) } {
            let holds = self.node(test, frame);
            // Even an item that is passed over moves the numbers of those after it.
            if holds.truth() == Some(form.kind == MacroKind::All) && !is_numbered {
                self.read = before;
                return Guess::Unknown;
            }
            self.read_whole(&holds);
        }
        self.note(Fields::NONE);
        match form.kind {
            MacroKind::Map => Guess::ListWith(self.node(&form.body, frame).into()),
            MacroKind::Filter => Guess::ListWith(item.clone().into()),
            MacroKind::FindLast => item.clone().or_another(),
            _ => Guess::Unknown,
        }
    }
}
