//! Lists, pipes and blocks: which commands run only if others have succeeded.

use brush_parser::ast::{
    self, AndOrList, CompoundCommand, CompoundList, CompoundListItem, ForClauseCommand,
    IfClauseCommand, Pipeline, PipelineOperator, RedirectList, SeparatorOperator,
};

use crate::state::{Read, Reader, Shell, Succeeded};

/// A loop over more words than this is read once, with its variable unknown.
const MAX_ROUNDS: usize = 8;

impl Reader {
    pub(crate) fn list<'a>(
        &mut self,
        items: impl IntoIterator<Item = &'a CompoundListItem>,
        shell: &mut Shell,
    ) -> Read<Succeeded> {
        let before = shell.succeeded.clone();
        let mut of_last = Succeeded::new();
        for CompoundListItem(chain, separator) in items {
            if matches!(separator, SeparatorOperator::Async) {
                let first = self.commands.len();
                self.chain(chain, &mut shell.clone())?;
                self.commands.iter_mut().skip(first).for_each(|it| it.is_background = true);
                of_last.clear();
                continue;
            }
            of_last = self.chain(chain, shell)?;
            // `set -e` lets a failure pass that comes before an `&&`.
            if shell.exits_on_error && chain.additional.is_empty() {
                shell.succeeded.extend(&of_last);
            }
        }
        of_last.extend(shell.succeeded.difference(&before));
        Ok(of_last)
    }

    /// Pipelines that are joined by `&&` and `||`.
    fn chain(&mut self, chain: &AndOrList, shell: &mut Shell) -> Read<Succeeded> {
        let mut implied = self.pipeline(&chain.first, shell)?;
        for (operator, pipeline) in chain.iter().skip(1) {
            if matches!(operator, PipelineOperator::And) {
                let own = shell.given(&implied, |shell| self.pipeline(pipeline, shell))?;
                implied.extend(own);
                continue;
            }
            let first = self.commands.len();
            shell.given(&Succeeded::new(), |shell| self.pipeline(pipeline, shell))?;
            let last = self.commands.get(first..).and_then(<[_]>::last);
            match last.map(|it| (it.program.as_str(), it.args.first())) {
                Some(("exit", Some(code))) if code != "0" => shell.succeeded.extend(&implied),
                _ => implied.clear(),
            }
        }
        Ok(implied)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, shell: &mut Shell) -> Read<Succeeded> {
        let mut implied = Succeeded::new();
        if let [only] = pipeline.seq.as_slice() {
            implied = self.command(only, None, shell)?;
        } else {
            let mut source = None;
            for command in &pipeline.seq {
                if !shell.pipes_fail {
                    implied.clear();
                }
                implied.extend(self.command(command, source, &mut shell.clone())?);
                source = self.commands.len().checked_sub(1);
            }
        }
        Ok(if pipeline.bang { Succeeded::new() } else { implied })
    }

    /// `source` is the command that is piped into it.
    fn command(
        &mut self,
        command: &ast::Command,
        source: Option<usize>,
        shell: &mut Shell,
    ) -> Read<Succeeded> {
        self.deeper(|reader| match command {
            ast::Command::Simple(simple) => reader.simple(simple, source, shell),
            ast::Command::Compound(block, redirects) => {
                reader.redirected(block, redirects.as_ref(), shell)
            }
            // Its commands are listed where it is defined, and not where it is called.
            ast::Command::Function(function) => {
                let ast::FunctionBody(block, redirects) = &function.body;
                reader.redirected(block, redirects.as_ref(), &mut shell.clone())?;
                Ok(Succeeded::new())
            }
            ast::Command::ExtendedTest(test, _) => {
                reader.substitutions_in(&test.expr.to_string(), shell)?;
                Ok(Succeeded::new())
            }
        })
    }

    fn redirected(
        &mut self,
        block: &CompoundCommand,
        redirects: Option<&RedirectList>,
        shell: &mut Shell,
    ) -> Read<Succeeded> {
        if let Some(RedirectList(redirects)) = redirects {
            self.redirects_alone(redirects, shell)?;
        }
        self.block(block, shell)
    }

    fn block(&mut self, block: &CompoundCommand, shell: &mut Shell) -> Read<Succeeded> {
        match block {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list.0, shell),
            CompoundCommand::Subshell(inner) => {
                return self.list(&inner.list.0, &mut shell.clone());
            }
            CompoundCommand::IfClause(choice) => self.choice(choice, shell)?,
            CompoundCommand::ForClause(each) => self.each(each, shell)?,
            CompoundCommand::ArithmeticForClause(each) => self.perhaps(&each.body.list, shell)?,
            CompoundCommand::WhileClause(repeat) | CompoundCommand::UntilClause(repeat) => {
                self.perhaps(&repeat.0, shell)?;
                self.perhaps(&repeat.1.list, shell)?;
            }
            CompoundCommand::CaseClause(case) => {
                self.word(&case.value.value, shell)?;
                for branch in case.cases.iter().filter_map(|item| item.cmd.as_ref()) {
                    self.perhaps(branch, shell)?;
                }
            }
            CompoundCommand::Coprocess(inner) => {
                self.command(&inner.body, None, &mut shell.clone())?;
            }
            CompoundCommand::Arithmetic(sum) => self.substitutions_in(&sum.expr.value, shell)?,
        }
        Ok(Succeeded::new())
    }

    /// Commands that may not run, so that nothing later can rely on them.
    fn perhaps(&mut self, list: &CompoundList, shell: &mut Shell) -> Read<()> {
        shell.given(&Succeeded::new(), |shell| self.list(&list.0, shell)).map(drop)
    }

    fn choice(&mut self, choice: &IfClauseCommand, shell: &mut Shell) -> Read<()> {
        let others = choice.elses.iter().flatten().map(|it| (it.condition.as_ref(), &it.body));
        for (condition, body) in [(Some(&choice.condition), &choice.then)].into_iter().chain(others)
        {
            let tested = condition.into_iter().flat_map(|list| &list.0);
            let met = shell.given(&Succeeded::new(), |shell| self.list(tested, shell))?;
            shell.given(&met, |shell| self.list(&body.0, shell))?;
        }
        Ok(())
    }

    fn each(&mut self, each: &ForClauseCommand, shell: &mut Shell) -> Read<()> {
        let mut values = Vec::new();
        for word in each.values.iter().flatten() {
            values.extend(self.fields(&word.value, shell)?);
        }
        if values.is_empty() || values.len() > MAX_ROUNDS {
            values = vec![format!("${}", each.variable_name)];
        }
        for value in values {
            shell.assign(&each.variable_name, &value);
            self.perhaps(&each.body.list, shell)?;
        }
        Ok(())
    }
}

impl Shell {
    /// Reads what runs only if `commands` have succeeded, and may not run at all.
    fn given<T>(&mut self, commands: &Succeeded, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.succeeded.clone();
        self.succeeded.extend(commands);
        let outcome = read(self);
        self.succeeded = before;
        outcome
    }
}
