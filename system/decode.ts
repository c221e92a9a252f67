import { isUtf8 } from 'node:buffer';

const SAMPLE_BYTES = 4096;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what marks a binary file
const CONTROL_CHARACTERS = /[\x00-\x08\x0e-\x1a\x1c-\x1f\uFFFD]/g;

/**
 * Reads a text file as people save it: UTF-8, UTF-16 or Windows-1252, with or without a byte order
 * mark, with any line ending. Null if the bytes are not text.
 */
export function decodeText(bytes: Buffer): string | null {
  const encoding = encodingOf(bytes);
  const text =
    encoding === 'windows-1252' ? decodeMixed(bytes) : new TextDecoder(encoding).decode(bytes);
  if (text.includes('\0')) return null;
  if (encoding !== 'utf-8' && text.search(CONTROL_CHARACTERS) !== -1) return null;
  return text.replace(text.includes('\n') ? /\r{1,2}\n/g : /\r/g, '\n');
}

/** A UTF-8 file gets a line in Windows-1252 when another program appends to it. */
function decodeMixed(bytes: Buffer): string {
  const windows = new TextDecoder('windows-1252');
  const oneCharacterPerByte = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  return oneCharacterPerByte.replace(/[\x80-\xff][^\n]*/g, (restOfLine) => {
    const part = Buffer.from(restOfLine, 'latin1');
    // Without `stream`, some releases of Node read Windows-1252 as Latin-1.
    return isUtf8(part) ? part.toString() : windows.decode(part, { stream: true });
  });
}

function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';

  // Mostly Latin text in UTF-16 has a zero in every other byte.
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const zerosAt = (parity: number) =>
    sample.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  if (zerosAt(1) > sample.length / 4) return 'utf-16le';
  if (zerosAt(0) > sample.length / 4) return 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}
