import { execFileSync } from 'node:child_process';
import { toJsonSchema } from '@valibot/to-json-schema';
import { frontMatterSchema } from '../../commands/campaign/file.ts';
import { fork } from '../../commands/fork.ts';
import { init } from '../../commands/init.ts';
import { merge } from '../../commands/merge.ts';
import { train } from '../../commands/train.ts';
import { packagePath } from '../../system/package.ts';
import { declarations } from './declarations.ts';
import { referencePage } from './reference.ts';
import { replySchemas } from './replies.ts';

/** The text of every generated file, by its path in the package. */
export function generatedFiles(): Record<string, string> {
  return {
    'docs/commands.md': referencePage(),
    ...formatted('frontends/library/commands.d.ts', declarations()),
    ...formatted('frontends/library/replies.schema.json', JSON.stringify(replySchemas())),
    ...formatted('templates/campaigns/schema.json', JSON.stringify(campaignSchema())),
  };
}

function campaignSchema(): object {
  return toJsonSchema(frontMatterSchema({ init, train, fork, merge }), {
    errorMode: 'ignore',
    typeMode: 'input',
  });
}

function formatted(path: string, input: string): Record<string, string> {
  const biome = packagePath('node_modules/@biomejs/biome/bin/biome');
  const args = [biome, 'format', `--stdin-file-path=${path}`];
  const options = { cwd: packagePath('.'), input, encoding: 'utf8' } as const;
  return { [path]: execFileSync(process.execPath, args, options) };
}
