// One call of a scenario, as a whole run of a framework's agent.

export async function oneCall(converse, { gates, scenario, call, tool }) {
  const tools = [{ name: call.tool, schema: call.schema, run: tool }];
  const id = scenario.session ?? undefined;
  const { told } = await converse({ gates, tools, script: [[[call.tool, call.args]]], id });
  return told[0];
}
