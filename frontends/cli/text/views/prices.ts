import type * as v from 'valibot';
import type { usage } from '../../../../commands/usage.ts';
import type { Page } from '../layout/page.ts';
import { spoken } from './parts.ts';

type Price = NonNullable<v.InferOutput<typeof usage.output>['prices']>[number];

export function addPrices(page: Page, prices: Price[]): void {
  const rate = (title: string, key: Exclude<keyof Price, 'model' | 'source'>, drop?: number) =>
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
        { title: 'SOURCE', cell: ({ source }) => spoken(source), drop: 3 },
      ],
      prices,
    );
}
