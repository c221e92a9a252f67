// Paths as Claude Code's rules spell them.
import { isAbsolute, relative, sep } from 'node:path';

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '' && route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** Rules spell an absolute path with two slashes, and a Windows drive as `//c/`. */
export function absoluteRule(path: string): string {
  const posixPath = path
    .replaceAll(sep, '/')
    .replace(/^([A-Za-z]):/, (_, drive: string) => `/${drive.toLowerCase()}`);
  return `/${escapeGlob(posixPath)}`;
}

export function escapeGlob(path: string): string {
  return path.replace(/[\\*?[\]]/g, '\\$&');
}
