import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what marks a binary file
const UNREADABLE = /[\x00-\x08\x0e-\x1a\x1c-\x1f\uFFFD]/;

/** Why `decodeText` may give null, for a message. */
export const NOT_TEXT =
  'is not text: it is binary, mixes encodings, or is UTF-16 without a byte order mark';

/**
 * Reads a text file as people save it: UTF-8, Windows-1252, or UTF-16 with a byte order mark, with
 * any line ending. Null if the bytes are not text.
 */
export function decodeText(bytes: Buffer): string | null {
  const isPlain = isUtf8(bytes);
  const text = legacyHookDecode(bytes, isPlain ? 'utf-8' : 'windows-1252');
  if (isPlain ? text.includes('\0') : UNREADABLE.test(text)) return null;
  return text.replace(text.includes('\n') ? /\r{1,2}\n/g : /\r/g, '\n');
}
