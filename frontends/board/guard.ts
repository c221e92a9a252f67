import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { ForksError } from '../../system/errors.ts';

/** With any port, since a tunnel may use another. No outside site can have one of these names. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** The request's address, if it comes from the board's own page or from someone with its token. */
export function admit({ headers, url = '/' }: IncomingMessage, token: string): URL {
  const { host = '', origin } = headers;
  if (!LOOPBACK_HOST.test(host)) throw forbidden('The board answers only on loopback.');
  if (origin !== undefined && origin !== `http://${host}`) {
    throw forbidden('The board answers only its own page.');
  }
  const address = URL.parse(url, 'http://localhost');
  if (!address || !isSame(address.searchParams.get('token') ?? '', token)) {
    throw forbidden('The token is missing or wrong.');
  }
  return address;
}

function isSame(given: string, secret: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}

function forbidden(message: string): ForksError {
  return new ForksError(
    'forbidden',
    message,
    'Use the address that `forks board` printed. It has a new token at every start.',
  );
}
