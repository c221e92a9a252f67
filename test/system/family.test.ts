// Who belongs to a job, and what a sweep sends them, on sample process tables.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Family } from '../../system/processes/family.ts';
import { sweep } from '../../system/processes/sweep.ts';

const WRAPPER = { pid: 100, started: 50, ppid: 1, group: 100 };

test('a dead member is followed neither by parent id nor by session id', async () => {
  const { family } = sample([
    { pid: 200, started: 70, ppid: 100, group: 200 },
    { pid: 201, started: 70, ppid: 1, group: 100 },
  ]);
  assert.deepEqual(await family.doomed(), []);
});

test('a stale parent id, as Windows keeps them, claims nobody', async () => {
  const { family } = sample([
    { ...WRAPPER, group: null },
    { pid: 104, started: 80, ppid: 100 },
    { pid: 108, started: 90, ppid: 104 },
    { pid: 112, started: 60, ppid: 104 },
  ]);
  assert.deepEqual(pids(await family.doomed()), [100, 104, 108]);
});

test('a noted member is known by its start time as well as its pid', async () => {
  const table = [
    { pid: 200, started: 60 },
    { pid: 300, started: 99 },
  ];
  const known = [
    { pid: 200, started: 60 },
    { pid: 300, started: 60 },
  ];
  assert.deepEqual(pids(await sample(table, { known }).family.doomed()), [200]);
});

test("a tag that an older server passed on does not doom the server's session", async () => {
  const { family } = sample([
    { pid: 10, started: 5, group: 10 },
    { pid: 200, started: 60, ppid: 10, group: 10, isTagged: true },
    { pid: 201, started: 61, ppid: 10, group: 10 },
  ]);
  assert.deepEqual(pids(await family.doomed()), [200]);
});

const SERVER = { pid: 200, started: 60, group: 150, isUntagged: true };
const REQUEST = { pid: 210, started: 70, ppid: 200, group: 150, isTagged: true };
const SIBLING = { pid: 220, started: 80, ppid: 200, group: 150 };
const SESSIONS = {
  "a younger server's terminal": [
    [{ pid: 150, started: 55, group: 150, isUntagged: true }, { ...SERVER, ppid: 150 }, REQUEST],
    [210],
  ],
  "a daemon's session, whose leader has exited": [[SERVER, REQUEST, SIBLING], [210]],
  'the same once the request is an orphan': [[SERVER, { ...REQUEST, ppid: 1 }, SIBLING], [210]],
  'a server whose environment is hidden, under a live shell': [
    [{ pid: 9, started: 5, group: 9 }, { ...SERVER, ppid: 9, isUntagged: false }, REQUEST],
    [210],
  ],
  "a session that the job's own process leads": [
    [{ pid: 150, started: 55, group: 150, isTagged: true }, SERVER],
    [150, 200],
  ],
  'a session with a process that can only have inherited the tag': [
    [SERVER, { ...REQUEST, isDescendant: true }, SIBLING],
    [200, 210, 220],
  ],
  'a session whose untagged process came after the tagged one': [
    [
      { ...REQUEST, ppid: 1 },
      { ...SIBLING, ppid: 1, isUntagged: true },
    ],
    [210, 220],
  ],
};
for (const [name, [table, doomed]] of Object.entries(SESSIONS)) {
  test(`who is doomed in ${name}`, async () => {
    assert.deepEqual(pids(await sample([...table]).family.doomed()), doomed);
  });
}

test('a spared name matches as Linux, macOS and Windows show it, with its children', async () => {
  const shown = ['a-server-with-a', 'a-server-with-a-', 'Adb', 'a-server', 'adb2'];
  const table = shown.map((name, index) => ({
    pid: 200 + index,
    started: 60,
    name,
    isTagged: true,
  }));
  table.push({ pid: 300, started: 61, ppid: 200 });
  const { family } = sample(table, { names: ['a-server-with-a-long-name', 'adb.exe'] });
  assert.deepEqual(pids(await family.doomed()), [203, 204]);
});

test('a sweep asks, notes, freezes, kills, and thaws what became a daemon meanwhile', async () => {
  const table = [{ ...WRAPPER }, { pid: 101, started: 51, ppid: 100 }];
  const { platform, family } = sample(table);
  const events = [];
  const EFFECTS = {
    // The family keeps growing, which cuts its grace short.
    SIGTERM() {
      for (let pid = 200; pid < 230; pid++) table.push(row({ pid, started: 60, ppid: 101 }));
    },
    SIGSTOP(info) {
      info.isFrozen = true;
      if (info.pid === 200) Object.assign(info, { commandLine: 'ssh-agent -s', isTagged: true });
    },
    SIGKILL: (info) => table.splice(table.indexOf(info), 1),
    SIGCONT: (info) => Object.assign(info, { isFrozen: false }),
  };
  platform.signal = async (targets, signal) => {
    if (targets.length > 0) events.push(signal);
    for (const target of targets) EFFECTS[signal](target);
  };
  function checkpoint() {
    events.push(`noted ${family.known.length}`);
    throw new Error('The disk is full.');
  }

  assert.deepEqual(await sweep(platform, { family, wrapper: WRAPPER, checkpoint }), []);
  assert.deepEqual(events, ['noted 2', 'SIGTERM', 'noted 32', 'SIGSTOP', 'SIGKILL', 'SIGCONT']);
  assert.deepEqual(
    table.map(({ pid, isFrozen }) => [pid, isFrozen]),
    [[200, false]],
  );
});

test('one empty scan does not end a sweep', async () => {
  const { platform, family } = sample([]);
  const scans = [[], [row({ pid: 200, started: 60, isTagged: true })]];
  const signalled = [];
  platform.list = async () => scans.shift() ?? [];
  platform.signal = async (targets) => signalled.push(...pids(targets));
  await sweep(platform, { family, wrapper: WRAPPER, checkpoint() {} });
  assert.deepEqual(signalled, [200]);
});

function sample(table, { known = [], names = [] } = {}) {
  table.splice(0, table.length, ...table.map(row));
  const platform = {
    hasSignals: true,
    list: async () => [...table],
    tagged: async (candidates) => candidates.filter(({ isTagged }) => isTagged),
    untagged: async (candidates) => candidates.filter(({ isUntagged }) => isUntagged),
    descendants: (candidates) => candidates.filter(({ isDescendant }) => isDescendant),
    commandLines: async () => new Map(table.map(({ pid, commandLine }) => [pid, commandLine])),
  };
  const step = { wrapper: WRAPPER, tag: '1' };
  return { platform, family: new Family(platform, step, { names, commandLines: [] }, known) };
}

function row(fields) {
  return { ppid: 1, group: null, name: 'tool', commandLine: 'tool', isFrozen: false, ...fields };
}

function pids(processes) {
  return processes.map(({ pid }) => pid).sort();
}
