import { messageOf } from '../../../system/errors.ts';
import { rowListOf } from './data.ts';
import { atLine, badTasks, type ListText, listOf, type RowList, syntaxError } from './row.ts';

/** Keys, values and punctuation marks. The parser needs seconds for every million. */
const MAX_TOKENS = 500_000;
/** Where YAML needs a plain space, and text from a web page or a chat has a no-break one. */
const STRUCTURAL_SPACE = /^[\p{Zs}-]+|(?<=[:,])\p{Zs}+/gmu;

export async function readYaml(source: ListText, expected: Set<string>): Promise<RowList> {
  return rowListOf(await parseYaml(source), source.title, expected);
}

/** The text's documents. Values stay text, so that `1.10`, `007` and `no` arrive as written. */
export async function parseYaml({ title, text: given }: ListText): Promise<unknown[]> {
  const { isScalar, Lexer, LineCounter, parseAllDocuments, visit } = await import('yaml');
  const text = given.replace(STRUCTURAL_SPACE, (found) => found.replace(/\p{Zs}/gu, ' '));
  assertFewTokens(new Lexer().lex(text), title);
  const lineCounter = new LineCounter();
  const at = (offset: number) => atLine(title, lineCounter.linePos(offset).line);
  const documents = parseAllDocuments(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    // The parser's own check compares every key with every other.
    uniqueKeys: false,
    lineCounter,
    prettyErrors: false,
    logLevel: 'error',
  });

  return documents.map((document) => {
    // A warning is mostly of an unknown tag, which would drop the "!" word that starts a value.
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw syntaxError(at(problem.pos[0]), 'YAML', problem.message);
    visit(document, {
      Map(_key, { items }) {
        const seen = new Set<unknown>();
        for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
          if (seen.has(value))
            throw syntaxError(at(range?.[0] ?? 0), 'YAML', 'Map keys must be unique');
          seen.add(value);
        }
      },
      Scalar(_key, { type, comment, range }) {
        if (type === 'PLAIN' && range && comment && /^\d/.test(comment)) {
          throw cutByComment(at(range[0]), comment);
        }
      },
    });
    try {
      // Every task may share one anchor. Aliases are references, so they take no room here.
      return document.toJS({ maxAliasCount: text.length });
    } catch (error) {
      throw syntaxError(title, 'YAML', messageOf(error));
    }
  });
}

function assertFewTokens(tokens: Iterable<string>, title: string): void {
  let count = 0;
  for (const token of tokens) {
    // The lexer's own marks are control characters.
    if (/[^\s\p{Cc}]/u.test(token) && ++count > MAX_TOKENS) {
      throw badTasks(
        `${title} has more than ${MAX_TOKENS.toLocaleString('en')} keys, values and punctuation marks.`,
        'Split the list, or save it as JSON.',
      );
    }
  }
}

/** As in `prompt: Fix bug #12`. */
function cutByComment(where: string, comment: string) {
  return badTasks(
    `${where}: YAML would drop ${listOf([`#${comment}`])} as a comment.`,
    'Put the value in quotes. If it is a comment, put a space after the "#".',
  );
}
