/** `Max Minutes`, `max-minutes` and `maxMinutes` are all one field of a task. */
export function fieldKey(label: string): string {
  return label
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Cf}_-]/gu, '');
}
