//! The rest of the migration to schema 2. Schema 1 gave one version to gates that differed only in
//! the spaces of their data, so outcomes and labels move to the version that each gate has now.

use forestall_core::policy::version::{Respaced, respaced_gates};

use super::statement::Statement;
use super::{Store, StoreError};

impl Store {
    /// To be run before anything is counted by version, and before a policy's text is pruned.
    pub(crate) async fn update_versions(&self) -> Result<(), StoreError> {
        let next = "SELECT version, text FROM policies WHERE has_old_versions = 1 LIMIT 1";
        let outcomes = "UPDATE outcomes SET version = ?3 WHERE gate = ?1 AND version = ?2
                        AND decision IN (SELECT id FROM decisions WHERE policy = ?4)";
        // A label whose decision has been pruned moves too.
        let labels =
            "UPDATE labels SET version = ?3 WHERE gate = ?1 AND version = ?2 AND NOT EXISTS
                      (SELECT 1 FROM outcomes o
                       WHERE o.decision = labels.decision AND o.gate = ?1 AND o.version = ?2)";
        let done = "UPDATE policies SET has_old_versions = NULL WHERE version = ?1";
        while let Some(mut row) = self.rows([Statement::new(next)]).await?.pop() {
            let policy = row.text()?;
            let mut changes = vec![Statement::new(done).bind(&*policy)];
            for Respaced { gate, first_part, version } in respaced_gates(&row.text()?) {
                let of_gate =
                    |sql| Statement::new(sql).bind(&*gate).bind(&*first_part).bind(&*version);
                changes.extend([of_gate(outcomes).bind(&*policy), of_gate(labels)]);
            }
            self.run(changes).await?;
        }
        Ok(())
    }
}
