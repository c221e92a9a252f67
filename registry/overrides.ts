// The files that a user may put in a run folder. A clone or an archive can put them there too.
import { readFileSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { digest } from '../system/digest.ts';
import { ForksError } from '../system/errors.ts';
import { listFolder, statIfPresent } from '../system/files.ts';
import { checkoutTop, isWithin, withoutLinks } from './checkout.ts';
import { readOrigin, wasWrittenInPlace } from './origin.ts';
import type { Run } from './run.ts';
import { isLink, isTracked, trackedFiles } from './tracked.ts';

const PRICES = 'prices.json';

/** Call it before reading an override that exists. */
export function assertUsableOverride(run: Run, file: string): void {
  const risk = riskOfTracked(run, file);
  if (risk === null || readOrigin(run.dir)?.accepted.includes(fingerprint(run, file))) return;
  throw new ForksError(
    'run_untrusted',
    `${run.path(file)} came with the repository, and ${risk}.`,
    'Delete it, or choose another run with --run. If you have read it and trust it, ' +
      'give this run `forks init --adopt`.',
  );
}

/** For a folder that is no run yet: whether it has a link, or prices that were not written here. */
export function hasForeignOverrides(run: Run): boolean {
  const hasForeignPrices = statIfPresent(run.path(PRICES)) && !wasWrittenInPlace(run.path(PRICES));
  return Boolean(hasForeignPrices) || presentFiles(run).some((file) => leadsToOthers(run, file));
}

/** What `Origin.accepted` needs for the overrides as they are now. */
export function overrideFingerprints(run: Run): string[] {
  const risky = presentFiles(run).filter((file) => riskOfTracked(run, file) !== null);
  return risky.map((file) => fingerprint(run, file));
}

function riskOfTracked(run: Run, file: string): string | null {
  const tracked = trackedFiles(run).map((path) => path.toLowerCase());
  if (![file, dirname(file)].some((path) => tracked.includes(path.toLowerCase()))) return null;
  if (file === PRICES) return 'could lift a budget';
  return leadsToOthers(run, file) ? 'is a link to something that is not part of it' : null;
}

/** Whether it is a link to anything but a tracked file of the same checkout. */
function leadsToOthers(run: Run, file: string): boolean {
  const path = run.path(file);
  const target = withoutLinks(path);
  // Writing to a link that leads nowhere would create its target.
  if (target === path) return isLink(path);
  const top = checkoutTop(run.dir);
  return top === null || !isWithin(top, target) || !isTracked(target);
}

function presentFiles(run: Run): string[] {
  const within = (folder: string) =>
    listFolder(run.path(folder)).map((file) => `${folder}/${file}`);
  return ['preamble.md', PRICES, 'notes', ...within('templates'), ...within('notes')];
}

function fingerprint(run: Run, file: string): string {
  const target = withoutLinks(run.path(file)).replace(run.dir + sep, '');
  const isPriceList = file === PRICES && statIfPresent(run.path(file))?.isFile();
  return digest([file, target, isPriceList ? readFileSync(run.path(file)) : ''].join('\n'), 32);
}
