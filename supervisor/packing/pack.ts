// The text in which files reach a model.

import * as v from 'valibot';
import type { Run } from '../../registry/run.ts';
import { roughTokens } from '../../registry/tokens.ts';
import { digest } from '../../system/digest.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/records.ts';
import { isNotebook, withoutBinaryOutput } from './notebook.ts';

/** A job's file of this name is sent to its agent as a block before the prompt. */
export const PACK_FILE = 'pack.md';
const MANIFEST_FILE = 'pack.json';

const ManifestSchema = v.array(v.object({ path: v.string(), digest: v.nullable(v.string()) }));
/** What a job was told of each file. A null digest says that the file is gone. */
export type Manifest = v.InferOutput<typeof ManifestSchema>;

const HEADING =
  'These files are given whole, so there is no need to read them. ' +
  'Their paths start from your working directory.';

export interface PackedFile {
  /** From the base's folder, with forward slashes. */
  path: string;
  text: string;
  digest: string;
  tokens: number;
}

/** The files of a job that is given these, for its submission. */
export function packFiles(files: PackedFile[]): Record<string, string> {
  return files.length === 0 ? {} : { [PACK_FILE]: packText(files), ...manifestFile(files) };
}

export function manifestFile(entries: Manifest): Record<string, string> {
  return { [MANIFEST_FILE]: JSON.stringify(v.parse(ManifestSchema, entries)) };
}

export function readManifest(run: Run, job: string): Manifest {
  const text = readIfPresent(run.jobPath(job, MANIFEST_FILE)) ?? '[]';
  return v.parse(v.fallback(ManifestSchema, []), parseJson(text));
}

/** Its digest is that of the whole file, with which it is later compared. */
export function packedFile(path: string, whole: string, model: string | null): PackedFile {
  const text = isNotebook(path) ? withoutBinaryOutput(whole) : whole;
  return { path, text, digest: digest(whole), tokens: roughTokens(section(path, text), model) };
}

function packText(files: PackedFile[]): string {
  return `${[HEADING, ...files.map(({ path, text }) => section(path, text))].join('\n\n')}\n`;
}

export function section(path: string, text: string): string {
  const lines = text === '' || text.endsWith('\n') ? text : `${text}\n`;
  return `<file path=${JSON.stringify(path)}>\n${lines}</file>`;
}

export function tokensOf(files: Pick<PackedFile, 'tokens'>[]): number {
  return files.reduce((sum, { tokens }) => sum + tokens, 0);
}
