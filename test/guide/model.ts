// The part that the simulated model plays in the guide.

import { moduleSource } from '../../simulator/demo/sample.ts';

const REVIEWS = {
  cart: 'It accepts a negative amount.',
  tax: 'It rounds a second time, against rule 1.',
};

const ATTEMPTS = {
  1: "echo 'export const cart = (amount) => amount;' > src/cart.ts",
  2: "echo 'export const cart = (amount) => Math.max(0, Math.round(amount));' > src/cart.js",
  3: "echo '// The amount is never negative.' >> src/cart.js",
};

const ANSWERS = [
  [/"approve"/, () => [{ text: '{"approve": true, "reason": "It behaves as before."}' }]],
  [/Document what src\/(\w+)/, documenting],
  [/Use the new helper in src\/(\w+)/, usingHelper],
  [/Read the handbook/, () => [{ shell: 'cat docs/orders.md' }, { text: 'I know the rules now.' }]],
  [/Review src\/(\w+)/, (name) => reading(name, REVIEWS[name] ?? 'It keeps the rules.')],
  [/Convert src\/(\w+)/, conversion],
  [/Audit src\/(\w+)/, audit],
  [
    /Summarise what/,
    () => [{ text: 'The cart refuses negative amounts, and tax is rounded once.' }],
  ],
  [
    /Fix in src\/(\w+)/,
    (name) => [{ shell: `echo '// Fixed.' >> src/${name}.js` }, { text: 'Fixed.' }],
  ],
  [/notes\/bug-(\d)/, (number) => [{ shell: ATTEMPTS[number] }, { text: 'The cart stops at 0.' }]],
];

export function playGuide({ prompt, step }) {
  for (const [pattern, replies] of ANSWERS) {
    const match = prompt.match(pattern);
    if (match) return replies(match[1], prompt)[step];
  }
}

function reading(name, text) {
  return [{ shell: `cat src/${name}.js` }, { text }];
}

function audit(name) {
  const findings = REVIEWS[name] ? [{ title: REVIEWS[name] }] : [];
  return reading(name, JSON.stringify({ findings }));
}

function documenting(name) {
  return [{ shell: `sed -i '1i /** Whole cents. */' src/${name}.ts` }, { text: 'Documented.' }];
}

function usingHelper(name) {
  const source = `import { cents } from "../money.js"; export const ${name} = cents;`;
  return [{ shell: `echo '${source}' > src/${name}.js` }, { text: 'It uses the helper.' }];
}

/** The first try at `tax` forgets the type, and so fails the check. */
function conversion(name, prompt) {
  const type = name === 'tax' && !prompt.includes('check_failed') ? '' : ': number';
  return [
    { shell: `rm src/${name}.js && echo '${moduleSource(name, type)}' > src/${name}.ts` },
    { shell: 'npm test' },
    { text: `Converted src/${name}.js, and the tests pass.` },
  ];
}
