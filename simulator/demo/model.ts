// The part that the simulated model plays in the demo.
import type { Reply, Turn } from '../model/script.ts';
import { moduleSource } from './sample.ts';

/** This one first forgets its types, so that its check fails. */
const CARELESS = 'stock';
const CARELESS_ATTEMPT = 'discount-1';
/** These two add to the same line of the changelog, so that they conflict. */
const RIVALS = ['price', 'tax'];

export function playModel({ prompt, step }: Turn): Reply | undefined {
  return repliesTo(prompt)[step];
}

function repliesTo(prompt: string): Reply[] {
  const noted = prompt.match(/open notes in (\S+):/)?.[1];
  if (noted) {
    // It overlooks a note, which the next round's list finds.
    const text = prompt.includes('TODO: adding') ? 'TODO: removing' : 'Explained.';
    const shell = `echo '${text}' > ${noted}`;
    return [{ shell }, { text: `Finished ${noted}.` }];
  }
  if (prompt.includes('Add src/discount.ts')) {
    const type = prompt.includes(CARELESS_ATTEMPT) ? '' : ': number';
    const shell = `echo '${moduleSource('discount', type)}' > src/discount.ts`;
    return [{ shell }, { text: 'Added src/discount.ts.' }];
  }
  if (prompt.includes('has no type')) {
    return [{ shell: writeTyped(CARELESS) }, { text: 'Added the missing type.' }];
  }
  if (prompt.includes('conflict')) {
    const lines = RIVALS.map((name) => `echo ${changeLine(name)} >> CHANGES.md`);
    return [
      { shell: ['rm CHANGES.md', ...lines].join(' && ') },
      { text: 'Kept both lines of the changelog.' },
    ];
  }
  if (prompt.includes('Which rule'))
    return [{ text: 'That amounts are whole cents, and are rounded only once.' }];

  const name = prompt.match(/Convert src\/(\w+)\.js/)?.[1];
  return name
    ? [{ shell: conversion(name) }, { text: `Converted src/${name}.js to TypeScript.` }]
    : [];
}

function conversion(name: string): string {
  return [
    `mv src/${name}.js src/${name}.ts`,
    ...(name === CARELESS ? [] : [writeTyped(name)]),
    ...(RIVALS.includes(name) ? [`echo ${changeLine(name)} >> CHANGES.md`] : []),
  ].join(' && ');
}

function writeTyped(name: string): string {
  return `echo '${moduleSource(name, ': number')}' > src/${name}.ts`;
}

function changeLine(name: string): string {
  return `'The ${name} module has types.'`;
}
