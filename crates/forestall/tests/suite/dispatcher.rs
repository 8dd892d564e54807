//! Tools behind their gates.

use forestall::{Call, Dispatcher, Facts, Session, Tools};
use serde_json::{Value as Json, json};

use crate::fixture::{call, requiring};

struct Account {
    balance: u64,
}

impl Tools for Account {
    fn facts(&self) -> Facts<'_> {
        Facts::new().function("balance", |_| Ok(json!(self.balance)))
    }

    fn handle(&mut self, call: &Call) -> Result<Json, String> {
        self.balance -= call.args["n"].as_u64().ok_or("not a whole number")?;
        Ok(json!(self.balance))
    }
}

#[test]
fn threads_share_a_policy_and_each_call_sees_the_last_ones_effect() {
    let policy = requiring("lookups: {balance: {}}", "args.n <= balance()");
    let converse = || {
        let mut dispatcher = Dispatcher::new(&policy, Account { balance: 10 });
        let mut session = Session::new("s");
        let results = [json!(6), json!(6), json!(0.5)]
            .map(|n| dispatcher.dispatch(&mut session, &call("write", json!({"n": n}))).result);
        assert_eq!(results, [Ok(json!(4)), Err("No.".into()), Err("not a whole number".into())]);
        assert_eq!(dispatcher.tools().balance, 4);
        session
    };
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(converse)) {
            let session = thread.join().unwrap();
            let recorded = session.history().iter().map(|past| (past.ok, past.pending));
            assert!(recorded.eq([(true, false), (false, false)]));
        }
    });
}
