// Its input is a pipe from a supervisor, which ends when that dies. Then it becomes the next one.
process.stdin
  .on('error', () => {})
  .once('close', becomeSupervisor)
  .once('end', becomeSupervisor)
  .resume();

function becomeSupervisor() {
  require('./supervisor.cjs');
}
