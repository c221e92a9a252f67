import * as v from 'valibot';
import { imageType, SIGNATURE_BYTES } from '../../drivers/core/images.ts';
import { list } from '../../registry/fields.ts';
import { ForksError } from '../../system/errors.ts';
import { readRange, statIfPresent } from '../../system/files.ts';
import type { Context } from '../core/command.ts';
import { resolvePath } from '../core/paths.ts';

const MAX_MEGABYTES = 5;

export const IMAGE_FLAG = { image: v.optional(list('Image files to send with the brief')) };

export function imagePaths(given: string[] | undefined, { cwd }: Context): string[] {
  return (given ?? []).map((file) => {
    const path = resolvePath(file, cwd);
    const stats = statIfPresent(path);
    if (!stats?.isFile()) throw badImage(path, 'is not a file');
    if (stats.size > MAX_MEGABYTES * 1e6) throw badImage(path, `is over ${MAX_MEGABYTES} MB`);
    if (!imageType(readRange(path, 0, SIGNATURE_BYTES)))
      throw badImage(path, 'is of no known type');
    return path;
  });
}

function badImage(path: string, problem: string): ForksError {
  return new ForksError(
    'bad_image',
    `The image ${path} ${problem}.`,
    `Give a PNG, JPEG, GIF or WebP file of up to ${MAX_MEGABYTES} MB.`,
  );
}
