// Loads the plugin as OpenClaw does, fires the events on standard input, and prints each answer.
import { readFileSync } from "node:fs";

const { default: plugin } = await import(process.argv[2]);
const handlers = {};
const config = { commands: { ownerAllowFrom: ["telegram:1001", "*"] } };
plugin.register({ config, on: (name, handler) => (handlers[name] = handler) });
const answers = [];
for (const [name, event, ctx] of JSON.parse(readFileSync(0, "utf8"))) answers.push(await handlers[name](event, ctx));
console.log(JSON.stringify(answers));
