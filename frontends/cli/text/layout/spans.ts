import { styleText } from 'node:util';
import stringWidth from 'string-width';

/** Only the terminal's own colours, so that light and dark themes both stay readable. */
export type Tone = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

export interface Span {
  text: string;
  tone?: Tone;
}

/** Text with tones. It is measured and cut first, and gets its escape sequences last. */
export type Text = string | Span | null | undefined | false | Text[];

const TAB = '    ';
/** One column each. Nearly all text is ASCII or these, and so needs no segmenting, which is slow. */
const NARROW_SIGNS = '…·–—‘’“”✓✗●○■━─';
// As a literal it would be the only non-ASCII text in the bundle, which would then load more slowly.
const NARROW = new RegExp(`^[ -~${NARROW_SIGNS}]*$`);
const segmenter = new Intl.Segmenter();

export function toned(tone: Tone | undefined, text: string | null | undefined): Span | null {
  return text ? { text, tone } : null;
}

export function spansOf(text: Text): Span[] {
  if (!text) return [];
  if (Array.isArray(text)) return text.flatMap(spansOf);
  return [typeof text === 'string' ? { text } : text];
}

export function isEmpty(text: Text): boolean {
  return spansOf(text).length === 0;
}

/** The parts that are not empty, with a separator between them. */
export function joined(parts: Text[], separator: Text = toned('dim', ' · ')): Text {
  const present = parts.filter((part) => !isEmpty(part));
  return present.map((part, index) => [index > 0 && separator, part]);
}

export function widthOf(text: Text): number {
  return spansOf(text).reduce(
    (width, span) => width + (NARROW.test(span.text) ? span.text.length : stringWidth(span.text)),
    0,
  );
}

export function paint(text: Text, hasColour: boolean): string {
  const runs: Span[] = [];
  for (const span of spansOf(text)) {
    const last = runs.at(-1);
    if (last && last.tone === span.tone) last.text += span.text;
    else runs.push({ ...span });
  }
  return runs
    .map(({ text, tone }) =>
      hasColour && tone ? styleText(tone, text, { validateStream: false }) : text,
    )
    .join('');
}

/** One line of at most this many columns. A name is cut in the middle, since its end tells it apart. */
export function fit(text: Text, width: number, cut: 'end' | 'middle' = 'end'): Span[] {
  // What lies far past the edge need not be measured.
  const reach = cut === 'end' ? width * 16 : undefined;
  const line = spansOf(text).map((span) => ({
    ...span,
    text: span.text.slice(0, reach).replace(/[\n\t]\s*/g, ' '),
  }));
  if (widthOf(line) <= width) return line;
  const characters = line.flatMap(charactersOf);
  const tail = cut === 'middle' ? take(characters.toReversed(), (width - 1) / 2).reverse() : [];
  const head = take(characters, width - 1 - widthOf(tail));
  return [...head, { text: '…', tone: head.at(-1)?.tone }, ...tail];
}

/** Breaks at spaces where it can. A line that goes on keeps its indentation. */
export function wrap(text: Text, width: number): Span[][] {
  return linesOf(text).flatMap((line) => wrapLine(line, width));
}

function linesOf(text: Text): Span[][] {
  const lines: Span[][] = [[]];
  for (const span of spansOf(text)) {
    for (const [index, part] of span.text.replaceAll('\t', TAB).split('\n').entries()) {
      if (index > 0) lines.push([]);
      lines.at(-1)?.push({ ...span, text: part });
    }
  }
  return lines;
}

function wrapLine(spans: Span[], width: number): Span[][] {
  const lead = spans[0]?.text.match(/^ *(?:[-*] |\d+\. )?/)?.[0].length ?? 0;
  const indent = ' '.repeat(lead < width / 2 ? lead : 0);
  const lines: Span[][] = [];
  let line: Span[] = [];
  let used = 0;
  let space: Span[] = [];
  for (const piece of spans.flatMap((span) => piecesOf(span, width - indent.length))) {
    if (piece.text.startsWith(' ')) {
      space.push(piece);
      continue;
    }
    if (used + widthOf([space, piece]) > width) {
      if (used > 0) lines.push(line);
      line = spansOf(indent);
      used = indent.length;
      space = [];
    }
    line.push(...spansOf([space, piece]));
    used += widthOf([space, piece]);
    space = [];
  }
  return [...lines, line];
}

/** Runs of spaces, words, and the characters of a word that is too long for any line. */
function piecesOf(span: Span, width: number): Span[] {
  return (span.text.match(/ +|[^ ]+/g) ?? []).flatMap((text) => {
    const piece = { ...span, text };
    const isWhole = text.startsWith(' ') || (text.length <= width * 16 && widthOf(piece) <= width);
    return isWhole ? piece : charactersOf(piece);
  });
}

function charactersOf(span: Span): Span[] {
  if (NARROW.test(span.text)) return Array.from(span.text, (text) => ({ ...span, text }));
  // The segmenter's time grows with the square of its input.
  const chunks = span.text.match(/.{1,256}/gsu) ?? [];
  return chunks.flatMap((chunk) =>
    Array.from(segmenter.segment(chunk), ({ segment }) => ({ ...span, text: segment })),
  );
}

function take(characters: Span[], width: number): Span[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += widthOf(character);
    return used > width;
  });
  return end === -1 ? characters : characters.slice(0, end);
}
