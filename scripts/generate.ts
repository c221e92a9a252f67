// Rewrites the files that are made from the command table.
import { writeFileSync } from 'node:fs';
import { packagePath } from '../system/package.ts';
import { generatedFiles } from './generate/files.ts';

for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(packagePath(path), text);
