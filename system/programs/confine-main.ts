// The program that `confinedShell` starts: one command in Anthropic's sandbox runtime.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fstatSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { SandboxManager, type SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import * as v from 'valibot';
import { messageOf, orNull } from '../errors.ts';
import { readTail } from '../files.ts';
import { shell } from '../processes/posix.ts';
import { shellQuoted } from '../shell-quote.ts';
import { type Confinement, ConfinementSchema } from './confine.ts';

const SH = '/bin/sh';
/** As `env` and `timeout` exit when they could not run their command. */
const EXIT_NOT_STARTED = 125;
const EXIT_BY_SIGNAL = 128;
const SEARCHED_BYTES = 64_000;
const ADDRESS = /^(localhost|[\d.]+)(:\d+)?$/;

async function main([limits = '', command = '']: string[]): Promise<number> {
  const confinement = v.parse(ConfinementSchema, JSON.parse(limits));
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'forks-')));
  process.once('exit', () => orNull(() => rmSync(scratch, { recursive: true, force: true })));
  // For the library's sockets, which it would leave behind.
  process.env.TMPDIR = scratch;
  const temporary = join(scratch, 'tmp');
  mkdirSync(temporary);
  // The library puts placeholder dotfiles into the current folder, where a check would find them.
  process.chdir('/');

  await SandboxManager.initialize(configOf(confinement, temporary));
  const script = scriptOf(command, confinement, temporary);
  const wrapped = await SandboxManager.wrapWithSandbox(script, SH);
  const { file, args } = shell(wrapped, confinement.keepsStreamsApart);
  const child = spawn(file, args, { stdio: 'inherit' });
  // The whole tree gets these, and this process stays to clean up.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
  await once(child, 'exit');
  SandboxManager.cleanupAfterCommand();

  if (child.signalCode) return EXIT_BY_SIGNAL + constants.signals[child.signalCode];
  const advice = child.exitCode === 0 ? [] : adviceAfterFailure(confinement);
  for (const line of advice) say(line, confinement.keepsStreamsApart ? 2 : 1);
  return child.exitCode ?? EXIT_NOT_STARTED;
}

function configOf(confinement: Confinement, temporary: string): SandboxRuntimeConfig {
  const manifest = '@anthropic-ai/sandbox-runtime/package.json';
  // From a bundle, the library cannot find its own files.
  const vendor = join(dirname(createRequire(import.meta.url).resolve(manifest)), 'vendor');
  return {
    filesystem: {
      allowWrite: [...confinement.writable, temporary],
      denyWrite: confinement.readOnly,
      denyRead: confinement.hidden.map(asPattern),
      allowRead: confinement.readable.map(asPattern),
    },
    // On macOS a test's own server needs the last.
    network: { allowedDomains: confinement.hosts, deniedDomains: [], allowLocalBinding: true },
    seccomp: { applyPath: join(vendor, 'seccomp', process.arch, 'apply-seccomp') },
    javaAgentJarPath: join(vendor, 'java-proxy-agent', 'srt-proxy-agent.jar'),
    // It would only search the current folder, which is not the command's.
    ripgrep: { command: 'true' },
  };
}

/** The library takes a path with one of these characters for a pattern, and has no escape. */
function asPattern(path: string): string {
  return path.replace(/[*[\]]/g, '?');
}

function scriptOf(command: string, { cwd, hosts, variables }: Confinement, temporary: string) {
  // Only the proxy leads out, and the library tells programs to pass it by for local addresses.
  const proxied = hosts.some((host) => ADDRESS.test(host)) ? { NO_PROXY: '', no_proxy: '' } : {};
  const assignments = Object.entries({ TMPDIR: temporary, ...proxied, ...variables }).map(
    ([name, value]) => shellQuoted(`${name}=${value}`),
  );
  const inner = `${SH} -c ${shellQuoted(command)}`;
  return `cd ${shellQuoted(cwd)} && exec /usr/bin/env ${assignments.join(' ')} ${inner}`;
}

/** What the sandbox refused, as far as its proxy and the command's output show. */
function adviceAfterFailure({ hidden }: Confinement): string[] {
  const isFile = fstatSync(1).isFile();
  const output = (isFile && orNull(() => readTail('/dev/fd/1', SEARCHED_BYTES))) || '';
  const host = SandboxManager.getSandboxViolationStore()
    .getViolations()
    .map(({ line }) => line.match(/network-outbound (\S+):\d+/)?.[1])
    .find(Boolean);
  const secret = hidden.find(
    (path) => output.includes(path) || output.includes(`~/${basename(path)}`),
  );
  const advice = [
    host && `the sandbox refused ${host}. --allow-host ${host} allows it.`,
    secret && `the sandbox hides ${secret}. --allow-read ${secret} shows it.`,
    /EROFS|read-only file system/i.test(output) &&
      'the sandbox refused a write. --allow-write DIR allows it.',
    /EPERM|operation not permitted|ECONNREFUSED|connection refused|ENETUNREACH|EAI_AGAIN/i.test(
      output,
    ) &&
      "the sandbox has no Unix sockets, and none of this machine's servers. --unconfined-checks runs checks outside it.",
  ];
  return advice.filter((line) => typeof line === 'string');
}

function say(message: string, descriptor = 1): void {
  writeSync(descriptor, `\n[forks: ${message}]\n`);
}

main(process.argv.slice(2)).then(process.exit, (error: unknown) => {
  say(`the sandbox could not start: ${messageOf(error)}`);
  process.exit(EXIT_NOT_STARTED);
});
