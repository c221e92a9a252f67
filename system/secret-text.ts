// Finds secrets by their form: the tokens that secretlint knows, and private keys.
import type { SecretLintRuleContext, SecretLintSourceCode } from '@secretlint/types';
import { loadSecretRules } from './secret-library.cjs';

/** secretlint's rule passes over encrypted, Ed25519, P-256 and PGP keys, and those in a diff. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----.{0,200}?(?:\s|\\n)["'+-]?([A-Za-z0-9][A-Za-z0-9+/]{39,})/gs;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@/;
/** A short value, a number, a plain word such as `postgres`, or the first or last line of a key. */
const ORDINARY_TEXT = /^(.{0,7}|[\d.]+|[a-z]{0,15}|-----[A-Z ]+-----)$/;

/** @param path Some rules hold only in files of a certain name, such as `.npmrc`. */
export function secretsInText(text: string, path?: string): string[] {
  const keys = [...text.matchAll(PRIVATE_KEY)].flatMap(([, firstLine]) => firstLine ?? []);
  const tokens = secretlintFindings(text, path).map((found) => urlPassword(found) ?? found);
  return [...keys, ...tokens].filter(isDistinctive);
}

export function urlPassword(text: string): string | null {
  return text.match(URL_PASSWORD)?.[1] ?? null;
}

/** Whether it is unlikely to occur in ordinary text by chance. */
export function isDistinctive(text: string): boolean {
  return !ORDINARY_TEXT.test(text);
}

/** The rules are called directly, because secretlint's `lintSource` is asynchronous and masking is not. */
function secretlintFindings(content: string, path: string | undefined): string[] {
  const findings: string[] = [];
  const context: SecretLintRuleContext = {
    sharedOptions: {},
    createTranslator: () => (id, data) => ({ message: '', messageId: String(id), data }),
    // A report's range is not always that of the secret, but its message quotes the secret last.
    report: ({ message }) => findings.push(String(Object.values(message.data ?? {}).at(-1) ?? '')),
    ignore() {},
  };
  const source = sourceOf(content, path);
  // The one filter would let a comment in a file exempt its secrets.
  const scanners = loadSecretRules().filter(({ meta }) => meta.type === 'scanner');
  for (const rule of scanners) rule.create(context, {}).file?.(source);
  return findings;
}

/** No scanner asks for positions. With no `ext`, none reads the file from disk. */
function sourceOf(content: string, filePath: string | undefined): SecretLintSourceCode {
  const start = { line: 1, column: 0 };
  return {
    content,
    contentType: 'text',
    hasBOM: false,
    ext: '',
    filePath,
    physicalFilePath: undefined,
    getFilePath: () => filePath,
    getPhysicalFilePath: () => undefined,
    locationToRange: () => [0, 0],
    rangeToLocation: () => ({ start, end: start }),
    positionToIndex: () => 0,
    indexToPosition: () => start,
  };
}
