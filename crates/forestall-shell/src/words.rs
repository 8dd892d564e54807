//! Expanding words, as far as the line itself says what they stand for.

use brush_parser::word::{Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource};

use crate::state::{Read, Reader, Shell};
use crate::syntax;

/// A word that has none of these stands for itself.
const SPECIAL: [char; 6] = ['$', '`', '"', '\'', '\\', '~'];

impl Reader {
    /// Removes quotes, and reads the commands in substitutions. What is unknown stays as written.
    pub(crate) fn word(&mut self, word: &str, shell: &Shell) -> Read<String> {
        self.spend(word.len())?;
        if !word.contains(SPECIAL) {
            return Ok(word.to_owned());
        }
        let word = syntax::without_documents(word);
        let mut text = String::new();
        self.expand(&syntax::pieces(&word)?, &word, shell, &mut text)?;
        Ok(text)
    }

    /// The arguments that a word gives: several for `$COMMAND` or `{a,b}`.
    pub(crate) fn fields(&mut self, word: &str, shell: &Shell) -> Read<Vec<String>> {
        let text = self.word(word, shell)?;
        if word.contains(['"', '\'', '\\']) {
            return Ok(vec![text]);
        }
        if word.starts_with('$') && !text.contains(['$', '`']) {
            return Ok(text.split_whitespace().map(str::to_owned).collect());
        }
        let braced =
            text.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
        match braced {
            Some((start, (choices, end))) if choices.contains(',') && !start.ends_with('$') => {
                self.spend((start.len() + end.len()) * choices.matches(',').count())?;
                Ok(choices.split(',').map(|choice| format!("{start}{choice}{end}")).collect())
            }
            _ => Ok(vec![text]),
        }
    }

    /// Reads the commands in text in which quotes mean nothing, such as a here-document.
    pub(crate) fn substitutions_in(&mut self, text: &str, shell: &Shell) -> Read<()> {
        if !text.contains("$(") && !text.contains('`') {
            return Ok(());
        }
        self.expand(&syntax::pieces_of_document(text)?, text, shell, &mut String::new())
    }

    fn expand(
        &mut self,
        pieces: &[WordPieceWithSource],
        word: &str,
        shell: &Shell,
        text: &mut String,
    ) -> Read<()> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = word.get(*start_index..*end_index).unwrap_or_default();
            let known = match piece {
                WordPiece::Text(own)
                | WordPiece::SingleQuotedText(own)
                | WordPiece::AnsiCQuotedText(own) => Some(own.as_str()),
                WordPiece::EscapeSequence(escape) => escape.get(1..),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.expand(inner, word, shell, text)?;
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => shell.variable("HOME"),
                WordPiece::ParameterExpansion(expansion) => {
                    let inside = written.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
                    self.deeper(|it| it.substitutions_in(inside.unwrap_or_default(), shell))?;
                    variable_in(expansion).and_then(|name| shell.variable(name))
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => self.output(script, shell)?,
                WordPiece::TildeExpansion(_) | WordPiece::ArithmeticExpression(_) => None,
            };
            let part = known.unwrap_or(written);
            self.spend(part.len())?;
            text.push_str(part);
        }
        Ok(())
    }

    /// Reads a substitution, and gives what it prints where that is plain.
    fn output<'s>(&mut self, script: &str, shell: &'s Shell) -> Read<Option<&'s str>> {
        let first = self.commands.len();
        self.script(script, &mut shell.clone())?;
        let Some([only]) = self.commands.get(first..) else { return Ok(None) };
        Ok(match only.program.as_str() {
            "pwd" => Some(&shell.folder),
            // Not the root perhaps, but a folder of the same repository.
            "git" if only.args == ["rev-parse", "--show-toplevel"] => Some(&shell.folder),
            "mktemp" if only.operands.is_empty() => Some("/tmp/tmp.XXXXXXXXXX"),
            _ => None,
        })
    }
}

/// The variable that an expansion stands for, if that is set.
fn variable_in(expansion: &ParameterExpr) -> Option<&str> {
    match expansion {
        ParameterExpr::Parameter { parameter: Parameter::Named(name), indirect: false }
        | ParameterExpr::UseDefaultValues { parameter: Parameter::Named(name), .. }
        | ParameterExpr::IndicateErrorIfNullOrUnset { parameter: Parameter::Named(name), .. } => {
            Some(name)
        }
        _ => None,
    }
}
