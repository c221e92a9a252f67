import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createScratch } from '../../simulator/scratch.ts';
import { Git } from '../../workspace/git.ts';

test("git's output is not held in memory past its limit", async (t) => {
  const { repo, env, close } = await createScratch({ PATH: process.env.PATH });
  t.after(close);
  const flood = ['-c', 'alias.flood=!head -c 300000000 /dev/zero', 'flood'];
  const { ok, stderr } = await new Git(repo, env).try(...flood);
  assert.equal(ok, false);
  assert.match(stderr, /printed over/);
});
