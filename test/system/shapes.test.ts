import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { lives, NEEDS_SHAPES, processesOfJob, Shapes, signal } from '../support/processes.ts';
import { act, bash, createProject, STAND_IN } from '../support/project.ts';

const FOUND_EVERYWHERE = [
  'plain',
  'group',
  'session',
  'orphan',
  'session orphan',
  'session parent orphan',
  'no-env',
  'orphan no-env no-limit',
  'session no-env no-limit',
  'session orphan no-limit',
  'session orphan mate no-env no-limit',
  'session orphan no-limit mate no-env',
  'title',
  'nohup orphan',
  'deaf',
  'session orphan deaf',
  'session no-env no-limit deaf',
  'stopped',
  'session orphan deaf stopped',
  'session orphan churn',
  'heir',
  'session no-env no-limit storm',
];
/** These need the limit tag, or session ids. */
const FOUND_THROUGH_PROC = [
  'session orphan no-env',
  'session orphan title',
  'session orphan no-env deaf churn',
  'group orphan no-env no-limit',
];
/** With no mark and no relative left. It also shows that this test can see a survivor. */
const NEVER_FOUND = ['session orphan no-env no-limit'];

const ESCAPING = { linux: NEVER_FOUND, portable: [...FOUND_THROUGH_PROC, ...NEVER_FOUND] };

for (const [backend, escaping] of Object.entries(ESCAPING)) {
  test(`the ${backend} back end sweeps what a job started`, { skip: NEEDS_SHAPES }, async (t) => {
    const project = await createProject(t);
    project.env.FORKS_PROCESS_BACKEND = backend;
    await project.ok('train', 'api', '--binary', STAND_IN, '--prompt', 'Read.', '--wait');

    await t.test('after kill', async (t) => {
      const { shapes, agent, wrapper } = await startShapes(t, project, 'killed');
      const { jobs, snapshot, survivors } = await project.ok('kill', 'killed');
      assert.deepEqual(shapes.surviving(), escaping);
      assert.deepEqual([agent, wrapper].filter(lives), []);
      assert.deepEqual([jobs[0].status, survivors], ['killed', []]);
      assert.ok(snapshot.some(({ pid }) => pid === agent.pid));
    });

    await t.test('after a clean exit', async (t) => {
      const { shapes } = await startShapes(t, project, 'clean');
      writeFileSync(join(shapes.folder, 'finish'), '');
      const { results } = await project.ok('wait', 'clean', '--timeout-s', '60');
      assert.deepEqual(shapes.surviving(), escaping);
      assert.equal(results[0].status, 'ok');
    });
  });
}

test('the marks come through the Bash tool of Claude Code', { skip: NEEDS_SHAPES }, async (t) => {
  const project = await createProject(t);
  const names = ['nohup orphan', 'session orphan no-env', 'session orphan no-limit'];
  const shapes = new Shapes(project, names);
  const allReady = `until [ "$(wc -l < ready)" = ${names.length} ]; do sleep 0.05; done`;
  const command = `${shapes.command}; cd '${shapes.folder}'; ${allReady}`;
  writeFileSync(join(shapes.folder, 'run.sh'), command);
  await project.ok('train', 'api', '--prompt', 'Read.', '--wait');

  const prompt = scripted({ tools: [bash(`sh ${shapes.folder}/run.sh`)] });
  await project.ok('fork', 'api', 'a', '--prompt', prompt, '--allowed-tools', 'Bash', '--wait');
  const surviving = shapes.surviving();
  await shapes.destroy();
  assert.deepEqual(
    names.filter((name) => shapes.reported(name).length === 1),
    names,
  );
  assert.deepEqual(surviving, []);
});

async function startShapes(t, project, name) {
  const shapes = new Shapes(project, [...FOUND_EVERYWHERE, ...FOUND_THROUGH_PROC, ...NEVER_FOUND]);
  t.after(() => shapes.destroy());
  const [start, finish] = ['start', 'finish'].map((file) => join(shapes.folder, file));
  const actions = [{ untilFile: start }, { shell: shapes.command }, { untilFile: finish }];
  await project.ok('fork', 'api', name, '--prompt', act('respond', ...actions, 'result'));
  const processes = await processesOfJob(project, `${name}.1`);

  // A heartbeat that caught a shape before it had hidden would make it known.
  signal(processes.supervisor, 'SIGSTOP');
  writeFileSync(start, '');
  await shapes.ready().finally(() => signal(processes.supervisor, 'SIGCONT'));
  assert.deepEqual(shapes.surviving(), shapes.names);
  return { shapes, ...processes };
}
