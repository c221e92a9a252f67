// No Windows git comes as a package, so under wine the Linux git answers in its place, on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { toLinux } from './paths.js';

/** git-client.cjs has it too. The network namespace is ours alone. */
const PORT = 9418;

/** @param {string} scratch The folder that holds every repository. */
export async function serveGit(scratch) {
  const server = createServer(async (request, response) => {
    const reply = await runGit(JSON.parse(await text(request)), scratch);
    response.end(JSON.stringify(reply));
  });
  await once(server.listen(PORT, '127.0.0.1'), 'listening');
  return server;
}

/**
 * @param {{ args: string[], cwd: string, env: Record<string, string>, input: string }} call
 * @param {string} scratch
 */
async function runGit({ args, cwd, env, input }, scratch) {
  const variables = Object.entries(env).map(([name, value]) => [name, toLinux(value)]);
  const git = spawn('git', args.map(toLinux), {
    cwd: toLinux(cwd),
    env: { ...Object.fromEntries(variables), PATH: process.env.PATH },
  });
  git.stdin.on('error', () => {}).end(input, 'latin1');
  const [stdout, stderr, [status]] = await Promise.all([
    buffer(git.stdout),
    buffer(git.stderr),
    once(git, 'exit').catch(() => [128]),
  ]);
  // Git for Windows prints a drive and forward slashes. latin1 keeps every byte as it is.
  const printed = stdout.toString('latin1').replaceAll(scratch, `Z:${scratch}`);
  return { status, stdout: printed, stderr: stderr.toString('latin1') };
}
