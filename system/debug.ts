/** With FORKS_DEBUG=1, says on standard error what is run and where an internal error came from. */
export function debug(line: string): void {
  if (process.env.FORKS_DEBUG === '1') process.stderr.write(`forks: ${line}\n`);
}
