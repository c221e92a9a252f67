import * as v from 'valibot';
import { ForksError, messageOf } from '../../system/errors.ts';

export const CheckSchema = v.object({
  name: v.string(),
  /** Null if it could not be found out. */
  ok: v.nullable(v.boolean()),
  detail: v.string(),
  fix: v.nullable(v.string()),
});
export type Check = v.InferOutput<typeof CheckSchema>;

/** Thrown by a check that has found neither a fault nor that all is well. */
export class Undecided extends Error {}

/** @param examine Returns what it found, or throws what is wrong. */
export async function check(
  name: string,
  fix: string,
  examine: () => string | Promise<string>,
): Promise<Check> {
  try {
    return { name, ok: true, detail: await examine(), fix: null };
  } catch (error) {
    const detail = messageOf(error);
    if (error instanceof Undecided) return { name, ok: null, detail, fix: null };
    return { name, ok: false, detail, fix: error instanceof ForksError ? error.hint : fix };
  }
}
