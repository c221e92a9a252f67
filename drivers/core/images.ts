const SIGNATURES: [type: string, start: RegExp][] = [
  ['image/png', /^\x89PNG/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

export const SIGNATURE_BYTES = 12;

/** By content, since providers refuse an image whose declared type is wrong. */
export function imageType(bytes: Buffer): string | null {
  const start = bytes.toString('latin1', 0, SIGNATURE_BYTES);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0] ?? null;
}
