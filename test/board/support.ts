import assert from 'node:assert/strict';
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { changeStamp } from '../../system/files.ts';
import { until } from '../support/until.ts';

const BROWSER = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) =>
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)),
  )
  .find(existsSync);

/** Why browser tests are skipped, or false. */
export const NO_BROWSER = !BROWSER && !process.env.REQUIRE_BROWSER && 'Chromium is not on PATH';

/** Runs `forks board` until the test ends. */
export async function serve(t, project, flags = [], options = {}) {
  const { child, output, done } = project.start(['board', ...flags], options);
  const stop = () => {
    child.kill();
    return done;
  };
  t.after(stop);
  project.beforeClose.push(stop);
  await until(() => output.stdout.endsWith('\n') || child.exitCode !== null);
  const { ok, url } = JSON.parse(output.stdout);
  assert.equal(ok, true, output.stdout);
  return { url, stop, pid: child.pid };
}

export async function openBrowser(t) {
  assert.ok(BROWSER, 'REQUIRE_BROWSER is set, and Chromium is not on PATH');
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({
    executablePath: BROWSER,
    args: ['--disable-gpu', '--disable-quic'],
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  return page;
}

/** Changes with every orchestrator call. */
export function lastContact(project) {
  return changeStamp(join(project.runDir, 'index-2/contact'));
}

/** Books a finished job like `original`, much faster than one could be run. */
export function copyJob(project, original, name, changes = {}) {
  const identity = { job: `${name}.1`, name };
  const { job } = identity;
  mkdirSync(project.jobFile(job, ''));
  for (const record of ['spec', 'result']) {
    const copy = { ...project.record(original, record), ...identity, ...changes };
    writeFileSync(project.jobFile(job, `${record}.json`), JSON.stringify(copy));
  }
  const { status, ended_at, cost_usd, kind, base, model, usage, cache } = project.record(
    job,
    'result',
  );
  const line = {
    job,
    status,
    ended_at,
    cost_usd,
    kind,
    base,
    model,
    usage,
    verdict: cache.verdict,
  };
  appendFileSync(
    join(project.runDir, 'ledger.jsonl'),
    `${JSON.stringify({ version: 1, ...line, cost_estimated: false, saved_usd: 0 })}\n`,
  );
}
