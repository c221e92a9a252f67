import type * as v from 'valibot';
import type { usage } from '../../../../commands/usage.ts';
import type { Page } from '../layout/page.ts';
import { spoken } from './parts.ts';

type Price = NonNullable<v.InferOutput<typeof usage.output>['prices']>[number];
type Rate = 'input' | 'cache_read' | 'cache_write' | 'cache_write_1h' | 'output';

export function addPrices(page: Page, prices: Price[]): void {
  const rate = (title: string, key: Rate, drop?: number) =>
    ({ title, drop, isFigure: true, cell: (price: Price) => price[key].toFixed(3) }) as const;
  page
    .heading('Prices, in USD per million tokens')
    .table<Price>(
      [
        { title: 'MODEL', cell: ({ model }) => model },
        rate('INPUT', 'input'),
        rate('READ', 'cache_read'),
        rate('WRITE', 'cache_write', 1),
        rate('WRITE 1H', 'cache_write_1h', 2),
        rate('OUTPUT', 'output'),
        { title: 'TIERS', cell: serviceTiers },
        { title: 'SOURCE', cell: ({ source }) => spoken(source), drop: 3 },
      ],
      prices.flatMap(withLongPrompts),
    );
}

function withLongPrompts(price: Price): Price[] {
  const rows = (price.long_prompts ?? []).map(({ above_tokens, ...rates }) => ({
    ...price,
    ...rates,
    model: `  above ${above_tokens.toLocaleString('en-US')}`,
  }));
  return [price, ...rows];
}

function serviceTiers({ service_tiers: factors = {} }: Price): string {
  return Object.entries(factors)
    .map(([tier, factor]) => `${tier} x${factor}`)
    .join(', ');
}
