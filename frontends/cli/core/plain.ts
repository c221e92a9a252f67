const ESC = '\\u001b';

/** A sequence that never ends loses only its introducer, so that it cannot hide what follows. */
const SEQUENCE = new RegExp(
  [
    // Strings: window titles, links, the clipboard, images.
    `(?:${ESC}[\\]PX^_]|[\\u0090\\u0098\\u009d-\\u009f])\\P{Cc}*(?:\\u0007|\\u009c|${ESC}\\\\)`,
    // Colours, cursor movements, modes.
    `(?:${ESC}\\[|\\u009b)[0-?]*[ -/]*[@-~]`,
    // Character sets, resets.
    `${ESC}[!-/]*[0-~]`,
  ].join('|'),
  'gu',
);

/** Line feeds and tabs aside. The bidirectional controls can make text read in a false order. */
const CONTROL = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** A person approves or merges what these hold, so no part of them may be hidden. */
const REVIEWED_FIELDS = ['input', 'patch'];

/** Text that cannot drive a terminal. */
export function plain(text: string): string {
  return text
    .replace(SEQUENCE, '')
    .replace(/\r+\n?|[\u2028\u2029]/g, '\n')
    .replace(CONTROL, '');
}

/** A copy of a reply with every string and key made plain, so that no view can forget one. */
export function plainData(value: unknown, clean = plain): unknown {
  if (typeof value === 'string') return clean(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => plainData(item, clean));
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(
    members.map(([key, member]) => [
      clean(key),
      plainData(member, REVIEWED_FIELDS.includes(key) ? spelledOut : clean),
    ]),
  );
}

/** The same text with each control written as an escape. JSON keeps its value under this. */
export function spelledOut(text: string): string {
  return text.replace(
    CONTROL,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
