import * as v from 'valibot';
import { toForksError } from '../../system/errors.ts';
import { clip } from '../../system/text.ts';
import { EXIT, type Reply } from './command.ts';

const MAX_ERROR_TEXT = 3000;

export const ErrorBodySchema = v.object({
  ok: v.literal(false),
  error: v.object({ code: v.string(), message: v.string(), hint: v.string() }),
});
export type ErrorBody = v.InferOutput<typeof ErrorBodySchema>;

export function replyBody<Data>({
  data,
  exitCode = EXIT.done,
}: Reply<Data>): { ok: boolean } & Data {
  return { ok: exitCode === EXIT.done, ...data };
}

export function errorBody(error: unknown): ErrorBody {
  const { code, message, hint } = toForksError(error);
  return {
    ok: false,
    error: { code, message: clip(message, MAX_ERROR_TEXT), hint: clip(hint, MAX_ERROR_TEXT) },
  };
}
