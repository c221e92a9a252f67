import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { build, stop } from 'esbuild';
import { packagePath } from '../../system/package.ts';
import { fillIn } from '../../system/text.ts';
import { LOCKED_DOWN } from './http.ts';

export interface PageDocument {
  html: string;
  /** Admits this one script and style sheet, and no way of turning a string into markup. */
  policy: string;
}

/** The whole page as one document, which needs nothing from anywhere else. */
export async function buildDocument(): Promise<PageDocument> {
  const [script, style] = await Promise.all([bundle('main.ts'), bundle('styles/main.css')]);
  // The bundler would leave its process running for as long as the board does.
  await stop();

  const parts = new Map([
    ['script', `<script type="module">${script}</script>`],
    ['style', `<style>${style}</style>`],
  ]);
  const frame = readFileSync(packagePath('frontends/board/page/index.html'), 'utf8');
  return {
    html: fillIn(frame.replace(/<!-- (\{\w+\}) -->/g, '$1'), parts),
    policy: [
      LOCKED_DOWN,
      `script-src ${hashSource(script)}`,
      `style-src ${hashSource(style)}`,
      "connect-src 'self'",
      'img-src data:',
      "require-trusted-types-for 'script'",
    ].join('; '),
  };
}

async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [packagePath(`frontends/board/page/${entry}`)],
    bundle: true,
    write: false,
    format: 'esm',
    minify: true,
    logLevel: 'silent',
  });
  return outputFiles[0]?.text ?? '';
}

function hashSource(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}
