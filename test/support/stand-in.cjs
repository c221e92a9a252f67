#!/usr/bin/env node
// Speaks Claude Code's stream format, for what the real agent cannot be made to do. The last
// `##[...]##` in the prompt lists its actions. Without one it responds, succeeds and exits.
const { execSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

const args = process.argv.slice(2);
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const session = flag('--session-id') ?? flag('--resume');
const model = flag('--model') ?? 'claude-sonnet-5-6';
const transcript = path.join(process.env.HOME, '.claude/projects/stand-in', `${session}.jsonl`);
const print = (event) => fs.writeSync(1, `${JSON.stringify(event)}\n`);
let responses = 0;

const ACTIONS = {
  /** One model response, which reads a 100,000-token base unless told otherwise. */
  respond(usage) {
    const cached = flag('--resume') ? 'cache_read_input_tokens' : 'cache_creation_input_tokens';
    const message = {
      id: `msg_${++responses}`,
      model,
      content: [{ type: 'text', text: 'working' }],
    };
    print({ type: 'assistant', message: { ...message, usage: { [cached]: 100_000, ...usage } } });
  },
  result(fields) {
    const usage = { model_usage_since_last_result: { [model]: { costUSD: 0.01 } } };
    print({
      type: 'result',
      subtype: 'success',
      is_error: false,
      result: 'done',
      ...usage,
      ...fields,
    });
  },
  print,
  raw: (base64) => fs.writeSync(1, Buffer.from(base64, 'base64')),
  stderr: (text) => fs.writeSync(2, text),
  shell: (command) => execSync(command, { stdio: 'ignore' }),
  sleepMs: sleep,
  span: (edge) =>
    fs.appendFileSync(path.join(process.env.HOME, 'spans'), `${edge} ${process.env.FORKS_CHILD}\n`),
  exit: (code) => process.exit(code),
  hang: () => sleep(10 * 60_000),
  ignoreTerm: () => process.on('SIGTERM', () => {}),
  async untilFile(file) {
    while (!fs.existsSync(file)) await sleep(20);
  },
  async growTranscriptUntilFile(file) {
    for (; !fs.existsSync(file); await sleep(50)) fs.appendFileSync(transcript, '{}\n');
  },
};

async function main(prompt) {
  // A list with escaped quotes belongs to another fork's task, which is given as JSON.
  const listed = [...prompt.matchAll(/##(\[(?!\{?\\).*?\])##/gs)].at(-1)?.[1];
  const actions = listed ? JSON.parse(listed) : ['respond', 'result'];
  fs.mkdirSync(path.dirname(transcript), { recursive: true });
  fs.appendFileSync(transcript, '{"parentUuid":null}\n');
  fs.appendFileSync(path.join(process.env.HOME, 'starts'), `${process.env.FORKS_CHILD}\n`);
  print({ type: 'system', subtype: 'init', session_id: session, model });
  for (const action of actions) {
    const [name, argument] = typeof action === 'string' ? [action] : Object.entries(action)[0];
    await ACTIONS[name](argument);
  }
  process.exit(0);
}

if (args.includes('--version')) {
  console.log('0.0.1 (stand-in)');
} else if (args.includes('--resume') && !args.includes('-p')) {
  // Its "interface" shows how it was opened, and lasts until the input ends.
  print(args);
  process.stdin.resume();
} else if (!args.includes('--help')) {
  const lines = require('node:readline').createInterface({ input: process.stdin });
  lines.on('line', function start(line) {
    const { type, message } = JSON.parse(line);
    if (type !== 'user') return;
    lines.off('line', start);
    main(message.content.at(-1).text ?? message.content);
  });
}
