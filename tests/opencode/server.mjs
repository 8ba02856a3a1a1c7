// Loads the plugin as OpenCode does, calls the hooks named on standard input, and prints what became of each.
import { readFileSync } from "node:fs";

const [path, directory] = process.argv.slice(2);
const source = readFileSync(path).toString("base64");
const { default: plugin } = await import(`data:text/javascript;base64,${source}`);
const client = {
  session: {
    get: async ({ path: { id } }) => ({ data: { parentID: id === "child" ? "main" : undefined } }),
    messages: async () => ({ data: [] }),
  },
  mcp: { status: async () => ({ data: { crm: {} } }) },
};
const hooks = await plugin.server({ client, directory, worktree: directory });
const outcomes = [];
for (const [name, input, output] of JSON.parse(readFileSync(0, "utf8"))) {
  outcomes.push(await hooks[name](input, output).then(() => output, (error) => error.message));
}
await hooks.dispose();
console.log(JSON.stringify(outcomes));
