// Countersign's gate for OpenCode, written by `countersign connect`. The verdicts come from the hook that it starts.
// It imports only what the runtime has, so OpenCode needs to install nothing for it.
import { execFile } from "node:child_process";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";

const { id, folder, timeoutMs, broken, refused } = INSTALLATION;
// Commands whose prompts may come from a script as well as from a person.
const SCRIPTED_COMMANDS = ["run", "serve", "github"];
const MAX_OUTPUT_CHARS = 4000;

const isUnder = (path, parent) => `${path}/`.startsWith(parent.replace(/\/?$/, "/"));

// The command lines of the hooks to ask. Each hook judges only the folders of its own agent.
function hooksFor(directory, worktree) {
  const agents = JSON.parse(readFileSync(`${folder}/agents.json`, "utf8"));
  const place = realpathSync(directory);
  const nearest = agents.find((agent) => isUnder(place, agent.folder));
  const marker = `${worktree}/.git`;
  const isLinkedWorktree = existsSync(marker) && statSync(marker).isFile();
  if (isLinkedWorktree && !(nearest && isUnder(nearest.folder, realpathSync(worktree)))) {
    return [...new Map(agents.map(({ name, command }) => [name, command])).values()];
  }
  return nearest ? [nearest.command] : [];
}

function runHook([program, ...words], event) {
  return new Promise((resolve, reject) => {
    const options = { timeout: timeoutMs, killSignal: "SIGKILL" };
    const child = execFile(program, words, options, (error, out, err) =>
      error ? reject(new Error(err?.trim() || error.message)) : resolve(out),
    );
    child.stdin.on("error", () => {}); // the exit code tells
    child.stdin.end(JSON.stringify(event));
  }).then((out) => JSON.parse(out).hookSpecificOutput);
}

// How a call ended. MCP tools answer with `content`, and OpenCode's own with `output`.
function outcomeOf(result) {
  const blocks = Array.isArray(result?.content) ? result.content : [];
  const text = String(result?.output ?? blocks.map((block) => block.text ?? "").join("\n"));
  const exit = result?.metadata?.exit;
  const failed = !result || result.isError || (exit !== undefined && exit !== 0);
  return { text, failed };
}

// Notes in a stored prompt what its text does not show. The model is not given a part's metadata.
function mark(parts, note) {
  for (const part of parts.filter(({ type }) => type === "text")) {
    part.metadata = { ...part.metadata, countersign: { ...part.metadata?.countersign, ...note } };
  }
}

// OpenCode sorts a message's parts by their ids, so this one comes last.
function addText({ info, parts }, text, note) {
  const last = parts.map((part) => part.id).sort().at(-1);
  const metadata = { countersign: note };
  const ids = { id: `${last}x`, messageID: info.id, sessionID: info.sessionID };
  parts.push({ ...ids, type: "text", synthetic: true, text, metadata });
}

function isScripted() {
  if (process.env.OPENCODE_CLIENT === "desktop") return false;
  return process.argv.slice(2).some((word) => SCRIPTED_COMMANDS.includes(word));
}

async function server({ client, directory, worktree }) {
  let config = {};
  const roots = new Map(); // for each session, the one at the top of its parents
  const underWay = new Map(); // by id, the calls that were let through and have not ended
  const children = new Set(); // the sub-agents at work
  const briefings = new Map(); // by the id of the compaction that each follows
  let reports = Promise.resolve();

  async function rootOf(session) {
    if (!roots.has(session)) {
      const { data } = await client.session.get({ path: { id: session }, throwOnError: true });
      roots.set(session, data.parentID ? await rootOf(data.parentID) : session);
    }
    return roots.get(session);
  }

  // The hook's answer, if it has one.
  async function ask(name, session, fields) {
    const hooks = hooksFor(directory, worktree);
    if (!hooks.length) return undefined;
    const root = await rootOf(session);
    const event = { hook_event_name: name, session_id: root, cwd: directory, ...fields };
    if (root !== session) event.agent_id = session;
    const answers = await Promise.all(hooks.map((hook) => runHook(hook, event)));
    return answers.find(Boolean);
  }

  // OpenCode does not wait for its event handlers, so reports are queued, and the next call waits for them.
  function report(name, session, fields) {
    reports = reports.then(() => ask(name, session, fields)).catch(() => {});
    return reports;
  }

  async function serverNames(tool) {
    if (!tool.includes("_")) return [];
    // A server can be added while OpenCode runs.
    const running = await client.mcp.status().catch(() => ({}));
    return Object.keys({ ...config.mcp, ...running.data });
  }

  async function judge({ tool, sessionID, callID }, args) {
    if (!hooksFor(directory, worktree).length) return undefined;
    await reports;
    const call = {
      tool_name: tool,
      tool_input: structuredClone(args),
      tool_use_id: callID,
      mcp_servers: await serverNames(tool),
    };
    const answer = await ask("PreToolUse", sessionID, call);
    if (answer?.permissionDecision === "deny") return answer.permissionDecisionReason;
    underWay.set(callID, { sessionID, call, isApproved: answer?.permissionDecision === "allow" });
    return undefined;
  }

  function finish(callID, { text, failed }) {
    const begun = underWay.get(callID);
    if (!underWay.delete(callID)) return reports;
    const said = text.slice(0, MAX_OUTPUT_CHARS);
    if (failed) return report("PostToolUseFailure", begun.sessionID, { ...begun.call, error: said });
    return report("PostToolUse", begun.sessionID, { ...begun.call, tool_response: said });
  }

  // OpenCode runs no hook after a call that throws. A script's calls have its id, a slash and a number.
  function finishLeftOver({ id: partID, callID, state }) {
    for (const key of [...underWay.keys()]) {
      if (key !== callID && key !== partID && !key.startsWith(`${callID}/`)) continue;
      if (state.metadata?.interrupted) underWay.delete(key); // nobody knows whether it took effect
      else finish(key, { text: String(state.error ?? ""), failed: true });
    }
  }

  async function textFor(name, session, fields) {
    const answer = await ask(name, session, fields).catch(() => undefined);
    return answer?.additionalContext;
  }

  async function beforePrompt(session, { message, parts }) {
    if (!hooksFor(directory, worktree).length || !parts.length) return;
    if ((await rootOf(session)) !== session) {
      children.add(session);
      await report("SubagentStart", session, {});
      return;
    }
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    mark(typed, { headless: isScripted() });
    const earlier = await client.session.messages({ path: { id: session }, query: { limit: 1 } });
    if (earlier.data?.length === 0) {
      const briefing = await textFor("SessionStart", session, { source: "startup" });
      if (briefing) addText({ info: message, parts }, briefing, { briefing: true });
    }
    if (!typed.length) return;
    const prompt = typed.map((part) => part.text).join("\n");
    const memories = await textFor("UserPromptSubmit", session, { prompt });
    if (memories) addText({ info: message, parts }, memories, {});
  }

  // A compaction drops the briefing, and the turn may go on without a new prompt.
  async function briefAgain(messages) {
    const has = (test) => (message) => message.parts.some(test);
    const compaction = messages.findLast(has((part) => part.type === "compaction"));
    if (!compaction || messages.some(has((part) => part.metadata?.countersign?.briefing))) return;
    const { id: key, sessionID } = compaction.info;
    if ((await rootOf(sessionID)) !== sessionID) return;
    if (!briefings.has(key)) briefings.set(key, await textFor("SessionStart", sessionID, { source: "compact" }));
    if (briefings.get(key)) addText(compaction, briefings.get(key), { briefing: true });
  }

  async function onEvent({ type, properties }) {
    const part = properties?.part;
    if (type === "message.part.updated" && ["completed", "error"].includes(part?.state?.status)) {
      finishLeftOver(part);
    } else if (type === "session.status" && properties.status.type === "idle") {
      if (children.delete(properties.sessionID)) report("SubagentStop", properties.sessionID, {});
    } else if (type === "permission.asked" && underWay.get(properties.tool?.callID)?.isApproved) {
      // The operator has approved this very call, and nobody would see OpenCode's own question in a woken session.
      if (properties.permission === "doom_loop") return;
      const path = { id: properties.sessionID, permissionID: properties.id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
    }
  }

  const explain = (error) => (String(error?.message).includes(broken) ? error.message : broken);
  return {
    config: async (resolved) => void (config = resolved),
    // Throwing is the one way to stop a call, so every failure ends in it too.
    "tool.execute.before": async (input, { args }) => {
      const objection = await judge(input, args).catch(explain);
      if (objection !== undefined) throw new Error(refused + objection);
    },
    "tool.execute.after": async ({ callID }, result) => void (await finish(callID, outcomeOf(result))),
    "command.execute.before": async ({ command }, { parts }) => mark(parts, { command }),
    "chat.message": ({ sessionID }, output) => beforePrompt(sessionID, output).catch(() => {}),
    "experimental.chat.messages.transform": (_, { messages }) => briefAgain(messages).catch(() => {}),
    event: ({ event }) => onEvent(event).catch(() => {}),
    dispose: () => reports,
  };
}

export default { id, server };
