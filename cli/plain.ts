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

/** Text that cannot drive a terminal. */
export function plain(text: string): string {
  return text
    .replace(SEQUENCE, '')
    .replace(/\r+\n?|[\u2028\u2029]/g, '\n')
    .replace(CONTROL, '');
}

/** A copy of a reply with every string and key made plain, so that no view can forget one. */
export function plainData(data: object): unknown {
  return JSON.parse(JSON.stringify(data), (_key, value: unknown) => {
    if (typeof value === 'string') return plain(value);
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [plain(key), member]));
  });
}

/** The same JSON value, with the controls escaped that JSON allows to stand as they are. */
export function plainJson(json: string): string {
  return json.replace(
    CONTROL,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
