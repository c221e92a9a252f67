const QUOTED_PATH = /"((?:[^"\\]|\\.)*)"/g;
const ESCAPE = /((?:\\[0-7]{3})+)|\\(.)/g;
const CONTROLS: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** In a patch's headers git writes an unusual path as a C string, with UTF-8 in octal. */
export function unquotePaths(header: string): string {
  return header.replace(QUOTED_PATH, (_, path: string) =>
    path.replace(ESCAPE, (_, octals: string | undefined, letter: string) =>
      octals ? decodeOctals(octals) : (CONTROLS[letter] ?? letter),
    ),
  );
}

function decodeOctals(octals: string): string {
  const digits = octals.split('\\').slice(1);
  return new TextDecoder().decode(Uint8Array.from(digits, (byte) => Number.parseInt(byte, 8)));
}
