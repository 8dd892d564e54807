//! An agent that also reads another's settings runs a policy twice if it is installed in both.
//! Each call would then count twice, so the hook in the other's settings stands down.

use std::fs;
use std::path::{Path, PathBuf};

use forestall_core::policy::fingerprint;
use forestall_store::files::{replace, state_folder};

use crate::Invocation;
use crate::entry::entries;
use crate::site::{Site, real};

const REMEMBERED_SESSIONS: usize = 32;

/// Whether the agent's own entry for the policy answers this event too. That it is in the settings
/// is not enough, as a session that began before it was added has not loaded it.
pub(crate) fn is_duplicate(invocation: &Invocation, policy: &Path) -> bool {
    let Invocation { sender, owner, protocol, event, payload } = invocation;
    if protocol.settings.also_runs.is_none() {
        return false;
    }
    let policy = real(policy);
    let Some((session, list)) = invocation.session().zip(sessions_file(&policy)) else {
        return false;
    };
    let session = fingerprint(&session);
    let sessions = fs::read_to_string(&list).unwrap_or_default();
    let has_run = sessions.lines().any(|known| known == session);
    if !sender.also_runs(*owner) {
        if !has_run {
            let latest = [session.as_str()].into_iter().chain(sessions.lines());
            // If this fails, both hooks decide, which is the safe side.
            replace(&list, &latest.take(REMEMBERED_SESSIONS).collect::<Vec<_>>().join("\n")).ok();
        }
        return false;
    }
    let Some(site) = (protocol.project)(payload).filter(|_| has_run).map(Site::new) else {
        return false;
    };
    entries(*sender, &site).iter().any(|own| {
        protocol.event(Some(own.event)) == *event
            && own.matcher.is_none()
            && own.command.policy_in(&site.project) == policy
            && (protocol.settings.obstacle)(own, &site).is_none()
    })
}

/// It lists the latest sessions in which an agent's own entry has run the policy.
fn sessions_file(policy: &Path) -> Option<PathBuf> {
    let name = fingerprint(&policy.to_string_lossy());
    Some(state_folder()?.join("policies").join(name).with_extension("sessions"))
}
