//! The queue of alerts, which replicas fill and empty together.
//!
//! A *watch* remembers what has been told, and its new state is committed with the alerts that it
//! raises, so each is raised once. A destination's alerts of one kind go out a message at a time. A
//! message keeps its id and its alerts through every retry.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::record::Record;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::statement::{Row, Statement, to_json};
use super::{STORM_BLOCKS, Store, StoreError, new_id};

/// What one watch of a destination has seen.
#[derive(Debug)]
pub struct Watch<S> {
    destination: String,
    name: &'static str,
    revision: i64,
    /// `None` until it is first saved.
    pub state: Option<S>,
}

#[derive(Debug)]
pub struct Alert {
    pub kind: &'static str,
    pub data: Json,
}

/// A message that one replica has claimed, and is to send.
#[derive(Debug)]
pub struct Delivery {
    destination: String,
    last_alert: i64,
    pub id: String,
    pub kind: String,
    /// With this one.
    pub attempts: i64,
    /// When its first alert was raised.
    pub raised_at: Timestamp,
    pub alerts: Vec<Json>,
}

impl Store {
    pub async fn watch<S: DeserializeOwned>(
        &self,
        destination: &str,
        name: &'static str,
    ) -> Result<Watch<S>, StoreError> {
        let select = "SELECT revision, state FROM watches WHERE destination = ?1 AND name = ?2";
        let row = self.search(Statement::new(select).bind(destination).bind(name)).await?.pop();
        let mut watch =
            Watch { destination: destination.to_owned(), name, revision: 0, state: None };
        if let Some(mut row) = row {
            watch.revision = row.integer()?;
            watch.state = Some(row.json()?);
        }
        Ok(watch)
    }

    /// Saves a watch and queues its alerts. A conflict if it has been saved since it was read.
    pub async fn raise<S: Serialize>(
        &self,
        Watch { destination, name, revision, state }: Watch<S>,
        alerts: Vec<Alert>,
    ) -> Result<(), StoreError> {
        let save = "INSERT INTO watches (destination, name, revision, state) VALUES (?1, ?2, 1, ?4)
                    ON CONFLICT (destination, name) DO UPDATE
                    SET revision = watches.revision + 1, state = excluded.state
                    WHERE watches.revision = ?3 RETURNING revision";
        let queue = "INSERT INTO alerts (destination, kind, at, data) VALUES (?1, ?2, ?3, ?4)";
        let open =
            "INSERT INTO deliveries (destination, kind, attempts, due_at) VALUES (?1, ?2, 0, 0)
                    ON CONFLICT DO NOTHING";
        let of_destination = |sql: &'static str| Statement::new(sql).bind(&*destination);
        let save = of_destination(save).bind(name).bind(revision).bind(to_json(&state)?);
        let mut statements = vec![save.guard()];
        for Alert { kind, data } in alerts {
            statements.push(of_destination(open).bind(kind));
            statements
                .push(of_destination(queue).bind(kind).bind(self.now()).bind(to_json(&data)?));
        }
        self.run(statements).await.map(drop)
    }

    /// Claims a message that is due, of up to `size` alerts. Nobody else sends it for `term`.
    pub async fn claim_delivery(
        &self,
        destination: &str,
        size: u32,
        term: Duration,
    ) -> Result<Option<Delivery>, StoreError> {
        let due = "SELECT kind FROM deliveries d WHERE destination = ?1 AND due_at <= ?2
                   AND EXISTS (SELECT 1 FROM alerts WHERE destination = ?1 AND kind = d.kind)
                   ORDER BY due_at LIMIT 1";
        let claim = "UPDATE deliveries SET due_at = ?4, attempts = attempts + 1,
                         message = coalesce(message, ?5),
                         last_alert = coalesce(last_alert, (SELECT max(id) FROM (SELECT id FROM alerts
                             WHERE destination = ?1 AND kind = ?2 ORDER BY id LIMIT ?6) AS first))
                     WHERE destination = ?1 AND kind = ?2 AND due_at <= ?3
                     RETURNING message, attempts";
        let alerts = "SELECT id, at, data FROM alerts WHERE destination = ?1 AND kind = ?2
                      AND id <= (SELECT last_alert FROM deliveries WHERE destination = ?1 AND kind = ?2)
                      ORDER BY id";
        let now = self.now();
        let due = self.search(Statement::new(due).bind(destination).bind(now)).await?.pop();
        let Some(kind) = due.map(|mut row| row.text()).transpose()? else { return Ok(None) };
        let of_kind = |sql| Statement::new(sql).bind(destination).bind(&*kind);
        let claim = of_kind(claim).bind(now).bind(after(now, term)).bind(new_id());
        let statements = vec![claim.bind(i64::from(size)).guard(), of_kind(alerts).guard()];
        let mut results = match self.run(statements).await {
            Err(StoreError::Conflict) => return Ok(None),
            results => results?.into_iter(),
        };
        let mut claimed = Row::only(results.next())?;
        let mut delivery = Delivery {
            destination: destination.to_owned(),
            last_alert: 0,
            id: claimed.text()?,
            kind,
            attempts: claimed.integer()?,
            raised_at: Timestamp::MAX,
            alerts: Vec::new(),
        };
        for mut row in results.flatten() {
            delivery.last_alert = row.integer()?;
            delivery.raised_at = delivery.raised_at.min(row.time()?);
            delivery.alerts.push(row.json()?);
        }
        Ok(Some(delivery))
    }

    /// Takes a message out of the queue. The next of its kind waits for `pause`.
    pub async fn end_delivery(&self, sent: &Delivery, pause: Duration) -> Result<(), StoreError> {
        let end =
            "UPDATE deliveries SET message = NULL, last_alert = NULL, attempts = 0, due_at = ?4
                   WHERE destination = ?1 AND kind = ?2 AND message = ?3";
        let remove = "DELETE FROM alerts WHERE destination = ?1 AND kind = ?2 AND id <= ?3";
        let end = sent.statement(end).bind(&*sent.id).bind(after(self.now(), pause));
        self.run(vec![end, sent.statement(remove).bind(sent.last_alert)]).await.map(drop)
    }

    pub async fn retry_delivery(
        &self,
        failed: &Delivery,
        wait: Duration,
    ) -> Result<(), StoreError> {
        let put_off = "UPDATE deliveries SET due_at = ?4
                       WHERE destination = ?1 AND kind = ?2 AND message = ?3";
        let put_off = failed.statement(put_off).bind(&*failed.id).bind(after(self.now(), wait));
        self.run(vec![put_off]).await.map(drop)
    }

    /// How many alerts wait behind a message that keeps failing.
    pub async fn undelivered_alerts(&self) -> Result<i64, StoreError> {
        // One that is long overdue is to a destination that nobody sends to any more.
        let count = "SELECT count(*) FROM deliveries d JOIN alerts a USING (destination, kind)
                     WHERE d.attempts > 2 AND d.due_at > ?1 - 60000000";
        Row::only(Some(self.search(Statement::new(count).bind(self.now())).await?))?.integer()
    }

    /// Removes the alerts of destinations that nobody sends to any more.
    pub(crate) async fn prune_alerts(&self, before: Timestamp) -> Result<(), StoreError> {
        let reset = "UPDATE deliveries SET message = NULL, last_alert = NULL, attempts = 0
                     WHERE last_alert IN (SELECT id FROM alerts WHERE at < ?1)";
        let statements = [reset, "DELETE FROM alerts WHERE at < ?1"];
        self.run(statements.map(|sql| Statement::new(sql).bind(before)).into()).await.map(drop)
    }

    /// Whether this block is the one with which its gate's blocks in the session become a storm.
    pub async fn begins_storm(&self, record: &Record) -> Result<bool, StoreError> {
        let blocks = "SELECT d.id FROM decisions d WHERE session = ?1 AND id <= ?2 AND kind = ?3
                      AND verdict IN ('reject', 'escalate') AND (SELECT fired FROM outcomes
                          WHERE decision = d.id AND gate = ?4 AND mode = 'enforce') = 1
                      ORDER BY id LIMIT 1 OFFSET ?5";
        let select = in_session(blocks, record).bind(record.entry.gate()).bind(STORM_BLOCKS - 1);
        let fifth = self.search(select).await?.pop().map(|mut row| row.integer()).transpose()?;
        Ok(fifth == Some(record.id))
    }

    /// Whether the session's last decision on this tool or agent was an escalation too.
    pub async fn follows_escalation(&self, record: &Record) -> Result<bool, StoreError> {
        let last = "SELECT verdict FROM decisions
                    WHERE session = ?1 AND id < ?2 AND kind = ?3 AND subject = ?4 ORDER BY id DESC LIMIT 1";
        let last = self.search(in_session(last, record).bind(record.entry.subject())).await?.pop();
        Ok(last.map(|mut row| row.text()).transpose()?.is_some_and(|it| it == "escalate"))
    }
}

impl Delivery {
    fn statement(&self, sql: &'static str) -> Statement {
        Statement::new(sql).bind(&*self.destination).bind(&*self.kind)
    }
}

fn in_session(sql: &'static str, Record { session, id, entry, .. }: &Record) -> Statement {
    Statement::new(sql).bind(session.as_deref()).bind(*id).bind(entry.kind().as_str())
}

fn after(now: Timestamp, wait: Duration) -> Timestamp {
    now.checked_add(wait).unwrap_or(Timestamp::MAX)
}
