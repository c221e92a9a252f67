import type { Look } from '../../core/look.ts';
import { isEmpty, paint, type Text, toned, widthOf, wrap } from './spans.ts';
import { type Column, layOutTable } from './table.ts';

/** Longer lines of prose are hard to read. Tables take the whole width. */
const MAX_PROSE_WIDTH = 100;

export type Fact = [label: Text, value: Text];

/** Lines of text for one terminal. Whatever is empty adds nothing, so views need few conditions. */
export class Page {
  readonly width: number;
  readonly proseWidth: number;
  readonly #hasColour: boolean;
  readonly #lines: string[] = [];
  #wantsGap = false;

  constructor({ width, hasColour }: Look) {
    this.width = width;
    this.proseWidth = Math.min(width, MAX_PROSE_WIDTH);
    this.#hasColour = hasColour;
  }

  /** Not wrapped, so that it can be copied in one piece. */
  line(text: Text): this {
    if (this.#wantsGap && this.#lines.length > 0) this.#lines.push('');
    this.#wantsGap = false;
    this.#lines.push(paint(text, this.#hasColour));
    return this;
  }

  /** An empty line, if anything comes both before and after it. */
  gap(): this {
    this.#wantsGap = true;
    return this;
  }

  heading(title: string): this {
    return this.gap().say(toned('bold', title));
  }

  /** Wrapped text, which hangs beside its lead. */
  say(text: Text, lead: Text = ''): this {
    if (isEmpty(text)) return this;
    const indent = ' '.repeat(widthOf(lead));
    for (const [index, line] of wrap(text, this.proseWidth - indent.length).entries()) {
      this.line([index === 0 ? lead : line.length > 0 && indent, line]);
    }
    return this;
  }

  /** Values beside their labels, or below them where the labels would take most of the room. */
  facts(facts: Fact[], { indent = 0, labelWidth = 0 } = {}): this {
    const shown = facts.filter(([, value]) => !isEmpty(value));
    const column = Math.max(labelWidth, ...shown.map(([label]) => widthOf(label))) + 2;
    const margin = ' '.repeat(indent);
    for (const [given, value] of shown) {
      const label = typeof given === 'string' ? toned('dim', given) : given;
      if (indent + column > this.proseWidth / 2) this.say(label, margin).say(value, `${margin}  `);
      else this.say(value, [margin, label, ' '.repeat(column - widthOf(label))]);
    }
    return this;
  }

  table<Row>(columns: Column<Row>[], rows: Row[]): this {
    if (rows.length === 0) return this;
    for (const line of layOutTable(columns, rows, this.width)) this.line(line);
    return this;
  }

  toString(): string {
    return this.#lines.join('\n');
  }
}
