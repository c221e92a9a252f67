// Its input is a pipe from a supervisor or a campaign, which ends when that dies. Then it takes its place.
process.stdin
  .on('error', () => {})
  .once('close', takeOver)
  .once('end', takeOver)
  .resume();

function takeOver() {
  require(process.argv[2] === 'campaign' ? './forks.cjs' : './supervisor.cjs');
}
