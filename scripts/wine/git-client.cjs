#!/usr/bin/env node
// Is `git` under wine. See git-server.js.
const { request } = require('node:http');
const { buffer, text } = require('node:stream/consumers');

const PORT = 9418;

async function main() {
  const input = (await buffer(process.stdin)).toString('latin1');
  const variables = Object.entries(process.env).filter(([name]) => /^(GIT_|LC_)/.test(name));
  const env = { ...Object.fromEntries(variables), HOME: process.env.USERPROFILE };
  const call = { args: process.argv.slice(2), cwd: process.cwd(), env, input };
  request({ host: '127.0.0.1', port: PORT, method: 'POST', agent: false }, async (response) => {
    const { status, stdout, stderr } = JSON.parse(await text(response));
    process.stdout.write(stdout, 'latin1');
    process.stderr.write(stderr, 'latin1');
    process.exitCode = status;
  }).end(JSON.stringify(call));
}

main();
