import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRepository } from './support.ts';

test('generated paths', async (t) => {
  const { job, git, shell } = await createRepository(t);
  const afterSetup = async (name, setup) => {
    const fork = job(name);
    await fork.prepare();
    await fork.step(setup);
    return fork;
  };

  const cases = [
    [
      'new, changed and deleted files stay out',
      'touch "n e*w"; echo x > a.txt; rm b.txt',
      'touch own',
      ['own'],
    ],
    [
      'a path that the agent changed too is work',
      'echo x | tee new > a.txt',
      'echo y >> a.txt',
      ['a.txt'],
    ],
    ['so is one that it made executable', 'touch new', 'chmod +x new', ['new']],
    ['so is a new file in a generated folder', 'mkdir out; touch out/a', 'touch out/b', ['out/b']],
    ['writing the same text again is no change', 'echo x > a.txt', 'echo x > a.txt', []],
    [
      "the agent's own commit of them is undone",
      'touch new; rm b.txt',
      'git add -A; git commit -m All',
      [],
    ],
    ['what the setup staged stays out', 'touch new; git add new; git rm -q b.txt', 'true', []],
    ['so does a repository that it cloned', 'git clone -q . vendor', 'true', []],
    ['and text that looks like a conflict', 'echo "<<<<<<< x" > log', 'touch own', ['own']],
  ];
  for (const [index, [title, setup, agent, files]] of cases.entries()) {
    await t.test(title, async () => {
      const fork = await afterSetup(`case${index}`, setup);
      fork.shell(agent);
      assert.deepEqual((await fork.finish()).files, files);
      assert.deepEqual(await fork.fork().uncommittedFiles(), []);
    });
  }

  await t.test('an edit by hand is work, before or after a step', async () => {
    const fork = await afterSetup('edited', 'touch late');
    fork.shell('echo mine | tee late > early');
    await fork.step('echo more >> early; touch litter');
    assert.deepEqual(await fork.fork().uncommittedFiles(), ['early', 'late']);
  });

  await t.test('one that the user has committed stays committed', async () => {
    const fork = await afterSetup('wanted', 'touch snapshot');
    await fork.finish();
    fork.shell('git add snapshot; git commit -m Wanted');
    assert.deepEqual((await job('wanted').does('touch own')).files, ['own', 'snapshot']);
  });

  await t.test('they make way for a merge, which keeps what the other side did', async () => {
    const fork = await afterSetup('behind', 'echo x | tee new kept > b.txt');
    fork.shell('echo mine > a.txt');
    await fork.finish();
    shell(
      'git switch -qc ahead; echo theirs | tee a.txt new > b.txt; git add -A; git commit -m Ahead; git switch -q main',
    );

    const mending = job('behind', [], {
      kind: 'continue',
      cause: { type: 'resolve', onto: git('rev-parse', 'ahead') },
    });
    await mending.prepare();
    await mending.step('echo again > b.txt');
    // As in a sandbox, where it cannot stage what it has mended.
    mending.shell('echo both > a.txt; test -e kept');
    assert.deepEqual(await mending.finish(), { files: ['a.txt'], warnings: [] });
    assert.equal(git('show', `${fork.branch}:b.txt`, `${fork.branch}:new`), 'theirs\ntheirs');
  });
});
