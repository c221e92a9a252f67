// What a tool has found, and the shapes that this has in JSON: SARIF, eslint's and ruff's.

import { fileURLToPath } from 'node:url';
import * as v from 'valibot';
import { orNull } from '../../../system/errors.ts';
import { isRecord } from './row.ts';

export interface Finding {
  file: string;
  line: number | null;
  column: number | null;
  message: string;
  /** The tool's own fields. */
  others?: Record<string, unknown>;
}

const Position = v.nullish(v.number(), null);
const Text = v.nullish(v.string(), null);

const SarifResultSchema = v.object({
  ruleId: Text,
  level: v.optional(v.string(), 'warning'),
  kind: v.optional(v.string(), 'fail'),
  baselineState: Text,
  suppressions: v.nullish(v.array(v.object({ status: v.optional(v.string(), 'accepted') })), []),
  message: v.object({ text: Text, markdown: Text, id: Text }),
  locations: v.nullish(
    v.array(
      v.object({
        physicalLocation: v.optional(
          v.object({
            artifactLocation: v.optional(v.object({ uri: Text, index: Position })),
            region: v.optional(v.object({ startLine: Position, startColumn: Position })),
          }),
        ),
      }),
    ),
    [],
  ),
});

const SarifSchema = v.object({
  runs: v.array(
    v.object({
      // A run without `results` is one whose tool has failed.
      results: v.array(SarifResultSchema),
      artifacts: v.optional(v.array(v.object({ location: v.optional(v.object({ uri: Text })) }))),
    }),
  ),
});

const EslintFileSchema = v.object({
  filePath: v.string(),
  messages: v.array(
    v.looseObject({
      message: v.string(),
      line: Position,
      column: Position,
      ruleId: Text,
      severity: Position,
    }),
  ),
});

const RuffSchema = v.looseObject({
  filename: v.string(),
  message: v.string(),
  location: v.nullable(v.looseObject({ row: Position, column: Position })),
});

/** As mypy prints it, or a script. */
const PlainSchema = v.looseObject({
  file: v.string(),
  message: v.string(),
  line: Position,
  column: Position,
});

/** Null if it has none of the known shapes. */
export function findingsIn(value: unknown): Finding[] | null {
  if (Array.isArray(value)) {
    const parts = value.map((item) => (isRecord(item) ? findingsIn(item) : null));
    return parts.every((part) => part !== null) ? parts.flat() : null;
  }
  const sarif = v.safeParse(SarifSchema, value);
  if (sarif.success) return sarif.output.runs.flatMap(sarifFindings);
  const eslint = v.safeParse(EslintFileSchema, value);
  if (eslint.success) return eslintFindings(eslint.output);
  const ruff = v.safeParse(RuffSchema, value);
  if (ruff.success) {
    const { filename: file, location, message } = ruff.output;
    const [line, column] = [location?.row ?? null, location?.column ?? null];
    return [{ file, line, column, message, others: ruff.output }];
  }
  const plain = v.safeParse(PlainSchema, value);
  if (!plain.success) return null;
  const { file, line, column, message, ...others } = plain.output;
  return [{ file, line, column, message, others }];
}

function eslintFindings({ filePath, messages }: v.InferOutput<typeof EslintFileSchema>): Finding[] {
  return messages.map(({ line, column, message, ...others }) => {
    const severity = others.severity === 1 ? 'warning' : 'error';
    const named = { ...others, filePath, code: others.ruleId, severity };
    return { file: filePath, line, column, message, others: named };
  });
}

function sarifFindings(run: v.InferOutput<typeof SarifSchema>['runs'][number]): Finding[] {
  return run.results.filter(isOpen).map(({ ruleId, level, message, locations }) => {
    const { artifactLocation, region } = locations[0]?.physicalLocation ?? {};
    const listed = run.artifacts?.[artifactLocation?.index ?? -1]?.location;
    return {
      file: pathOfUri(artifactLocation?.uri ?? listed?.uri ?? ''),
      line: region?.startLine ?? null,
      column: region?.startColumn ?? null,
      message: message.text ?? message.markdown ?? message.id ?? '',
      others: { ruleId, level, code: ruleId, severity: level },
    };
  });
}

/** SARIF also lists checks that passed, and findings that are gone or suppressed. */
function isOpen({ kind, baselineState, suppressions }: v.InferOutput<typeof SarifResultSchema>) {
  const isSuppressed = suppressions.some(({ status }) => status === 'accepted');
  return !isSuppressed && baselineState !== 'absent' && !['pass', 'notApplicable'].includes(kind);
}

function pathOfUri(uri: string): string {
  const decode = uri.startsWith('file:') ? fileURLToPath : decodeURIComponent;
  return orNull(() => decode(uri)) ?? uri;
}
