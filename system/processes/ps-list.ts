import { createRequire } from 'node:module';
import { packagePath } from '../package.ts';

let library: typeof import('ps-list') | undefined;

/** In the bundle, `import()` of an ES module would give the whole module as its default export. */
export function loadPsList(): typeof import('ps-list').default {
  const loaded: typeof import('ps-list') =
    library ?? createRequire(packagePath('package.json'))('ps-list');
  library = loaded;
  return loaded.default;
}
