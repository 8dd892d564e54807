// A guarded function.

export default function makeCall({ gates, scenario, call, tool }) {
  const guarded = gates.guard(call.tool, tool, { schema: call.schema });
  const make = () => guarded(call.args).catch((error) => error.message);
  return scenario.session ? gates.session(scenario.session).run(make) : make();
}
