import { DRIVERS } from '../../drivers/catalog.ts';
import { findOnPath } from '../../system/programs/resolve.ts';

/** pi needs a later Node than forks does, so it is no dependency. .ci/run installs it. */
export const NO_PI =
  !process.env.REQUIRE_PI && findOnPath('pi', process.env) === null && 'pi is not on PATH.';

export const INSTALLED_DRIVERS = DRIVERS.filter(({ name }) => name !== 'pi' || !NO_PI);
