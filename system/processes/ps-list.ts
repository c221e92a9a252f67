import { createRequire } from 'node:module';
import type { ProcessDescriptor } from 'ps-list';
import { packagePath } from '../package.ts';

/** In the bundle, `import()` of an ES module would give the whole module as its default export. */
export function psList(): Promise<ProcessDescriptor[]> {
  const library: typeof import('ps-list') = createRequire(packagePath('package.json'))('ps-list');
  return library.default();
}
