import type { LiveReport, LiveStep } from '../../../../commands/diagnosis/live-report.ts';
import type { Page } from '../layout/page.ts';
import { dollars, duration, UNKNOWN } from '../layout/units.ts';

const HEADER = ['Test', 'Result', 'Base', 'Read', 'Written', 'Cost'];

/** The table is Markdown, and is not wrapped, so that it can be pasted into a bug report. */
export function addLiveReport(page: Page, report: LiveReport): void {
  const { steps, spent_usd: spent, granted_ttl_s: ttlS } = report;
  page.heading('The cache on your account').facts([
    ['Agent', `${report.driver} ${report.agent_version ?? UNKNOWN}`],
    ['Model', report.model ?? UNKNOWN],
    ['Billing', report.billing],
    ['Cache lifetime', ttlS === null ? UNKNOWN : duration(ttlS)],
    ['Platform', report.platform],
    ['Spent', `${spent === null ? UNKNOWN : dollars(spent)} of at most ${dollars(report.cap_usd)}`],
  ]);

  const rows = steps.map(cellsOf);
  const widths = HEADER.map((title, column) =>
    Math.max(title.length, ...rows.map((cells) => cells[column]?.length ?? 0)),
  );
  page.gap();
  for (const cells of [HEADER, widths.map((width) => '-'.repeat(width)), ...rows]) {
    page.line(`| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`);
  }
  page.gap();
  for (const { name, ok, detail } of steps) if (!ok) page.say(detail, `${name}: `);
}

function cellsOf(step: LiveStep): string[] {
  const tokens = [step.base_tokens, step.read_tokens, step.written_tokens];
  return [
    step.name,
    resultOf(step),
    ...tokens.map((count) => count?.toLocaleString('en-US') ?? ''),
    step.cost_usd === null ? UNKNOWN : dollars(step.cost_usd),
  ];
}

function resultOf({ ok }: LiveStep): string {
  if (ok === null) return 'not tried';
  return ok ? 'ok' : 'FAILED';
}
