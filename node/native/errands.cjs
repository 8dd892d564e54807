// The child process that runs SQLite lookups. It ends with its parent.

const { runErrand } = require("./index.cjs");

process.on("message", ({ id, errand }) => {
  const send = (reply) => process.connected && process.send({ id, ...reply });
  runErrand(errand).then(
    (fact) => send({ fact }),
    (error) => send({ error: error.message }),
  );
});
// The parent may go on after Ctrl-C, to finish its calls.
process.on("SIGINT", () => {});
