import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { untilNoSupervisor } from '../support/jobs.ts';
import { FORKS, standInProject } from '../support/project.ts';
import { branchOf, doing, filesOn, forkDoing, inWorktree } from '../support/worktrees.ts';

const skip = process.platform === 'win32' && 'it needs a POSIX shell';

test('a fork whose work was not committed is not ok', { skip }, async (t) => {
  const project = await standInProject(t);
  project.commit({ '.gitattributes': '*.dat filter=broken\n' });
  const mended = join(project.home, 'mended');
  project.git('config', 'filter.broken.clean', `[ -e '${mended}' ] && cat`);
  project.git('config', 'filter.broken.smudge', 'cat');
  project.git('config', 'filter.broken.required', 'true');

  async function assertUnsaved(name, cause) {
    const [result] = (await project.exits(4, ['wait', name])).results;
    assert.deepEqual([result.status, result.reason], ['failed', 'save_failed']);
    assert.match(result.reason_detail, cause);
  }

  await t.test('its worktree has lost its .git', async () => {
    await forkDoing(project, 'unlinked', 'echo work > new; rm .git');
    await assertUnsaved('unlinked', /git worktree repair/);
  });

  await t.test('it left a conflict', async () => {
    const commit = (text) => `echo ${text} > README.md; git commit -qam ${text}`;
    const clash = `${commit('one')}; one=$(git rev-parse HEAD); git reset -q --hard HEAD~;
      ${commit('two')}; git merge $one; true`;
    await forkDoing(project, 'clash', clash);
    await assertUnsaved('clash', /conflicts are left in README\.md/);
  });

  await t.test('what its check changed cannot be committed', async () => {
    const check = `echo tidy > new; echo 'new filter=broken' >> "$(git rev-parse --git-common-dir)/info/attributes"`;
    await forkDoing(project, 'checked', 'echo work > new', '--check', check);
    await assertUnsaved('checked', /filter/);
  });

  await t.test('git fails, so no check runs, and `continue` saves the work', async () => {
    const checked = join(project.home, 'checked');
    await forkDoing(project, 'a', 'echo work > new.dat', '--check', `touch '${checked}'`);
    await assertUnsaved('a', /filter/);
    assert.deepEqual([checked, inWorktree(project, 'a', 'new.dat')].map(existsSync), [false, true]);

    await project.ok('continue', 'a', '--prompt', doing(`touch '${mended}'`), '--wait');
    assert.ok(filesOn(project, branchOf(project, 'a')).includes('new.dat'));
  });
});

test('16 forks with 48 descriptors save their work, or name the limit', { skip }, async (t) => {
  const project = await standInProject(t, '--max-parallel', '16');
  await untilNoSupervisor(project);
  const names = Array.from({ length: 16 }, (_, index) => `f${index}`);
  const tasks = names.map((name) => JSON.stringify({ name, prompt: doing(`echo work > ${name}`) }));
  const command = [process.execPath, FORKS, 'fork', 'api', '--worktree', '--tasks', '-'];
  const launcher = spawn('sh', ['-c', 'ulimit -n 48; exec "$@"', 'sh', ...command], {
    cwd: project.repo,
    env: project.env,
  });
  launcher.stdin.end(tasks.join('\n'));
  assert.equal((await json(launcher.stdout)).ok, true);
  await project.forks(['wait', '--all', '--timeout-s', '240']);

  for (const name of names) {
    const { status, reason_detail } = project.record(`${name}.1`, 'result');
    if (status === 'ok') assert.ok(filesOn(project, branchOf(project, name)).includes(name), name);
    else assert.match(reason_detail, /too many open files/);
  }
});
