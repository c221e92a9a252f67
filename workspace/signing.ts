// Commits are made unsigned and signed afterwards, so a key that wants a passphrase loses no work.
import { ForksError } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';
import type { Git } from './git.ts';

/** Nobody is there to answer a prompt. */
const SIGNING_TIMEOUT_S = 20;
const MAX_PROBLEM_LENGTH = 300;

export function wantsSignatures(git: Git): boolean {
  return git.ask('config', '--type=bool', 'commit.gpgSign') === 'true';
}

/** Replaces HEAD, which must be a new commit of ours, by a signed one. Returns why it could not. */
export async function signHead(git: Git): Promise<string | null> {
  const signer = git.limited({ timeoutS: SIGNING_TIMEOUT_S });
  const asItIs = ['--amend', '--only', '--no-edit', '--allow-empty', '--cleanup=verbatim'];
  try {
    const { ok, stderr } = await signer.try('commit', '--quiet', '--gpg-sign', ...asItIs);
    return ok ? null : oneLine(stderr, MAX_PROBLEM_LENGTH);
  } catch (error) {
    if (!(error instanceof ForksError) || error.code !== 'git_failed') throw error;
    return `no answer in ${SIGNING_TIMEOUT_S} s, as when the key wants a passphrase.`;
  }
}

/** How many commits that `to` has and `from` lacks carry no signature. None is verified. */
export async function countUnsigned(git: Git, from: string, to: string): Promise<number> {
  const commits = await git.list('rev-list', '--header', to, `^${from}`, '--');
  const headers = commits.map((commit) => commit.split('\n\n', 1).join(''));
  return headers.filter((header) => !/^gpgsig/m.test(header)).length;
}
