// Wine shows the whole Linux file system as drive Z.

/** @param {string} path */
export function toWindows(path) {
  return `Z:${path.replaceAll('/', '\\')}`;
}

/** @param {string} text A path, or an option that ends in one. */
export function toLinux(text) {
  return text.replace(/(?<=^|=)Z:([\\/].*)$/i, (_, path) => path.replaceAll('\\', '/'));
}
