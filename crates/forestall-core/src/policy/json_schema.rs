//! The JSON Schema of the policy file, for editors.

use schemars::generate::SchemaSettings;

use super::file::PolicyFile;

/// The schema as the text of a file. It is in draft 7, which editors support best.
pub fn policy_schema() -> String {
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<PolicyFile>();
    format!("{:#}\n", schema.as_value())
}
