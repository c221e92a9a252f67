// `lock-contender.ts RUN contend TURNS` takes the lock that often, and dies holding it the last time.
// `lock-contender.ts RUN pause` stops itself while it holds the lock.
import { appendFileSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLock } from '../../registry/lock.ts';
import { Run } from '../../registry/run.ts';

const [dir, role, turnsToLive] = process.argv.slice(2);
const run = new Run(dir);
const note = (event) => appendFileSync(run.path('turns'), `${event} ${process.pid}\n`);

async function contend() {
  for (let turn = 1; ; turn++) {
    await withLock(run, () => {
      note('enter');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      note('leave');
      if (turn === Number(turnsToLive)) process.kill(process.pid, 'SIGKILL');
    });
    await sleep(0);
  }
}

function pause() {
  return withLock(run, () => {
    writeSync(1, 'holding\n');
    process.kill(process.pid, 'SIGSTOP');
    note('woke');
  });
}

if (role === 'pause') {
  pause();
} else {
  // All begin together, however long each took to start.
  writeSync(1, 'ready\n');
  process.stdin.resume().on('end', contend);
}
