/** How text is to be laid out on one stream. */
export interface Look {
  width: number;
  hasColour: boolean;
}

const MIN_WIDTH = 20;
const TERMINAL_WIDTH = 80;

export const PLAIN_LOOK: Look = { width: 100, hasColour: false };

export function lookOf(stream: NodeJS.WriteStream): Look {
  const { COLUMNS, FORCE_COLOR, NO_COLOR } = process.env;
  // A terminal that was never given a size reports 0 columns.
  const fallback = stream.isTTY ? TERMINAL_WIDTH : PLAIN_LOOK.width;
  const width = stream.columns || Number.parseInt(COLUMNS ?? '', 10) || fallback;
  const wantsColour = FORCE_COLOR ? !['0', 'false'].includes(FORCE_COLOR) : canRedraw(stream);
  return { width: Math.max(MIN_WIDTH, width), hasColour: wantsColour && !NO_COLOR };
}

export function canRedraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}
