import { load } from '../../bin/load.cjs';

export const { createForks, ForksError } = /** @type {typeof import('./main.ts')} */ (
  load('library')
);
