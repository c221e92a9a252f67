// Everything that a person sees passes through here, and is made plain before any view reads it.
import type { Progress } from '../../../commands/core/command.ts';
import type { ErrorBody } from '../../../commands/core/envelope.ts';
import { plural } from '../../../system/text.ts';
import type { Look } from '../core/look.ts';
import { plain, plainData } from '../core/plain.ts';
import { Page } from './layout/page.ts';
import { fit, joined, paint, toned, widthOf } from './layout/spans.ts';
import { duration, gauge } from './layout/units.ts';
import { ITEM_VIEWS, REPLY_VIEWS } from './views/catalog.ts';
import { addOutline } from './views/outline.ts';
import { prose, type View } from './views/parts.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FOOTER_ROWS = 2;
const SPINS_PER_S = 8;

export function renderReply(command: string, body: object, look: Look): string {
  return render(REPLY_VIEWS.get(command), body, look);
}

/** One item of a stream. */
export function renderItem(command: string, item: object, look: Look): string {
  return render(ITEM_VIEWS.get(command), item, look);
}

/** One frame of `list --watch`. What is most urgent comes first, so a short window loses the end. */
export function renderWatch(listing: object, look: Look, rows: number): string {
  const lines = renderItem('list', listing, look).split('\n');
  let used = 0;
  const shown = lines.filter((line, index) => {
    // A command is not wrapped here, so the terminal may give it several rows.
    used += Math.max(1, Math.ceil(widthOf(plain(line)) / look.width));
    return index === 0 || used <= rows - FOOTER_ROWS;
  });
  const hidden = lines.length - shown.length;
  const more = hidden > 0 ? `${plural(hidden, 'more line')} · ` : '';
  const footer = toned('dim', `${more}Watching; Ctrl-C stops`);
  return [...shown, '', paint(fit(footer, look.width), look.hasColour)].join('\n');
}

export function renderError({ error }: ErrorBody, look: Look): string {
  return new Page(look)
    .say(prose(plain(error.message)), toned('red', 'error: '))
    .say(prose(plain(error.hint)), toned('dim', ' hint: '))
    .toString();
}

export function renderProgress(progress: Progress, elapsedS: number, look: Look): string {
  const { message, done, total } = progress;
  const spinner = SPINNER.charAt(Math.floor(elapsedS * SPINS_PER_S) % SPINNER.length);
  const barWidth = Math.min(24, Math.floor(look.width / 5));
  const line = [
    toned('cyan', `${spinner} `),
    total > 0 && [gauge(done / total, barWidth, 'cyan'), ' '],
    joined([total > 0 && `${done}/${total}`, toned('dim', duration(elapsedS)), plain(message)]),
  ];
  return paint(fit(line, look.width - 1), look.hasColour);
}

function render(view: View | undefined, body: object, look: Look): string {
  const page = new Page(look);
  const data = plainData(body);
  if (!view?.(page, data)) addOutline(page, data);
  return page.toString();
}
