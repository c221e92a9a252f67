// Jupyter keeps plots in a notebook as base64, which costs many tokens and tells a model nothing.

import { orNull } from '../../system/errors.ts';

const BINARY_TYPE = /^((image|audio|video)\/|application\/(pdf|octet-stream)$)/;
/** As in a data URL, or in the state of a widget. */
const LONG_BASE64 = /[A-Za-z0-9+/]{1000,}={0,2}/g;
const LEFT_OUT = '[binary data left out]';

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** A notebook that has none, or that is no JSON, stays as it is. */
export function withoutBinaryOutput(text: string): string {
  const shorten = (key: string, value: unknown) => {
    if (BINARY_TYPE.test(key)) return LEFT_OUT;
    return typeof value === 'string' ? value.replace(LONG_BASE64, LEFT_OUT) : value;
  };
  const short = orNull(() => JSON.stringify(JSON.parse(text), shorten, 1));
  return short?.includes(LEFT_OUT) ? short : text;
}
