// Many files as one tar archive. A Blob only points at its files, so nothing is read or copied.

const BLOCK = 512;
const encoder = new TextEncoder();

/** @param {number} size */
const padding = (size) => new Uint8Array((BLOCK - (size % BLOCK)) % BLOCK);

/** @param {string} type @param {number} size */
function header(type, size) {
  const block = new Uint8Array(BLOCK);
  /** @param {number} at @param {string} text */
  const put = (at, text) => block.set(encoder.encode(text), at);
  put(0, "file");
  put(100, "0000644");
  put(124, (size < 8 ** 11 ? size : 0).toString(8).padStart(11, "0"));
  put(148, " ".repeat(8));
  put(156, type);
  put(257, "ustar\u000000");
  const sum = block.reduce((total, byte) => total + byte, 0);
  put(148, `${sum.toString(8).padStart(6, "0")}\0`);
  return block;
}

/** A pax record, which starts with its own length. @param {string} key @param {string} value */
function record(key, value) {
  const rest = ` ${key}=${value}\n`;
  const bytes = encoder.encode(rest).length;
  return `${bytes + String(bytes + String(bytes).length).length}${rest}`;
}

/** @param {[string, File][]} files each with its path @param {string} name */
export function tar(files, name) {
  const parts = files.flatMap(([path, file]) => {
    const pax = encoder.encode(record("path", path) + record("size", String(file.size)));
    const before = [header("x", pax.length), pax, padding(pax.length), header("0", file.size)];
    return [...before, file, padding(file.size)];
  });
  return new File([...parts, new Uint8Array(2 * BLOCK)], `${name}.tar`);
}
