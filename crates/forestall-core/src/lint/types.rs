//! The shapes that a policy's expressions see.

use forestall_expr::{Shape, Signature, Types, Uses};

use crate::policy::{CALLED, Variable};
use crate::tool_definitions::{ToolDefinition, ToolDefinitions};

/// The types of a decision on one tool, or on any.
pub(super) struct CallTypes<'l> {
    pub(super) tools: Option<&'l ToolDefinitions>,
    pub(super) tool: Option<&'l str>,
    /// Of the gate or the total.
    pub(super) uses: &'l Uses,
    pub(super) args: Shape,
    /// The lookups, then the totals.
    pub(super) functions: &'l [Signature],
}

impl CallTypes<'_> {
    fn tool_name(&self) -> Shape {
        // Another server's tool, such as `ci/run_tests`, is not among the definitions.
        let foreign = self.uses.words.iter().filter(|word| word.contains('/'));
        let own = self.tools.map(|tools| tools.names().map(str::to_owned));
        own.map_or(Shape::STRING, |own| Shape::one_of(own.chain(foreign.cloned())))
    }
}

impl Types for CallTypes<'_> {
    fn variable(&self, id: usize) -> Shape {
        match Variable::ALL.get(id).map(|(_, variable)| variable) {
            Some(Variable::Tool) => self.tool.into_iter().fold(self.tool_name(), Shape::known_as),
            Some(Variable::Args) => self.args.clone(),
            Some(Variable::Now) => Shape::TIMESTAMP,
            Some(Variable::Session | Variable::Reply) => Shape::STRING,
            Some(Variable::History) => {
                let fields = [
                    ("tool", self.tool_name()),
                    ("args", Shape::ANY),
                    ("result", Shape::ANY),
                    ("at", Shape::TIMESTAMP),
                    ("ok", Shape::BOOL),
                    ("pending", Shape::BOOL),
                ];
                Shape::list(Shape::record(fields.map(|(name, shape)| (name.to_owned(), shape))))
            }
            Some(Variable::Conversation) => {
                let roles = Shape::one_of(["user", "assistant"].map(str::to_owned));
                let fields = [("role", roles), ("text", Shape::STRING), ("at", Shape::TIMESTAMP)];
                Shape::list(Shape::record(fields.map(|(name, shape)| (name.to_owned(), shape))))
            }
            Some(Variable::Context) | None => Shape::ANY,
        }
    }

    fn function(&self, id: usize, arguments: &[Shape]) -> Signature {
        if let Some(signature) = self.functions.get(id) {
            return signature.clone();
        }
        if id != CALLED {
            return Signature { takes: vec![Shape::SCALAR, self.tool_name()], gives: Shape::BOOL };
        }
        let called =
            arguments.first().and_then(Shape::as_text).and_then(|name| self.tools?.get(name));
        let patterns = called.into_iter().flat_map(|tool| {
            [Shape::of_schema(&tool.input), output_shape(tool).unwrap_or(Shape::ANY)]
        });
        let takes = std::iter::once(self.tool_name()).chain(patterns).collect();
        Signature { takes, gives: Shape::BOOL }
    }
}

/// The one variable of a lookup's `select` or `snapshot`.
pub(super) struct OneVariable(pub(super) Shape);

impl Types for OneVariable {
    fn variable(&self, _: usize) -> Shape {
        self.0.clone()
    }

    fn function(&self, _: usize, _: &[Shape]) -> Signature {
        Signature { takes: Vec::new(), gives: Shape::ANY }
    }
}

/// `None` where the schema is missing or may not show what lookups see: a lone `result` may be an
/// SDK's wrapper, and a string in it may hold JSON.
pub(super) fn output_shape(tool: &ToolDefinition) -> Option<Shape> {
    let schema = tool.output.as_ref()?;
    let shape = Shape::of_schema(schema);
    let fields = schema.get("properties").and_then(serde_json::Value::as_object);
    match fields.filter(|fields| fields.len() == 1).and_then(|fields| fields.get("result")) {
        Some(plain)
            if plain.get("type").is_some_and(|kind| kind == "string")
                && plain.get("enum").is_none() =>
        {
            None
        }
        Some(_) => shape.field("result").cloned(),
        None => Some(shape),
    }
}
