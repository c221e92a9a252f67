import { messageOf } from '../../../system/errors.ts';
import { rowListOf } from './data.ts';
import {
  assertCount,
  atLine,
  badTasks,
  type ListText,
  listOf,
  type RowList,
  syntaxError,
} from './row.ts';

export async function readYaml(source: ListText): Promise<RowList> {
  assertCount(countItems(source.text), source.title);
  return rowListOf(await parseYaml(source), source.title);
}

/** The text's documents. Values stay text, so that `1.10`, `007` and `no` arrive as written. */
export async function parseYaml({ title, text }: ListText): Promise<unknown[]> {
  const { LineCounter, parseAllDocuments, visit } = await import('yaml');
  const lineCounter = new LineCounter();
  const at = (offset: number) => atLine(title, lineCounter.linePos(offset).line);
  const documents = parseAllDocuments(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    lineCounter,
    prettyErrors: false,
    logLevel: 'error',
  });

  return documents.map((document) => {
    // A warning is mostly of an unknown tag, which would drop the "!" word that starts a value.
    const [problem] = [...document.errors, ...document.warnings];
    if (problem) throw syntaxError(at(problem.pos[0]), 'YAML', problem.message);
    visit(document, {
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

/** The parser needs seconds for a list that is far too long, so this comes first. */
function countItems(text: string): number {
  const indent = text.match(/^( *)-\s/m)?.[1] ?? '';
  return text.match(new RegExp(`^${indent}-\\s`, 'gm'))?.length ?? 0;
}

/** As in `prompt: Fix bug #12`. */
function cutByComment(where: string, comment: string) {
  return badTasks(
    `${where}: YAML would drop ${listOf([`#${comment}`])} as a comment.`,
    'Put the value in quotes. If it is a comment, put a space after the "#".',
  );
}
