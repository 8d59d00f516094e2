import { createHash } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import { sortedByName } from "../../base/compare.ts";

const CHUNK = 2 << 20;
/** With fewer, a file that is not in the page cache arrives more slowly than it is hashed. */
const READS_AHEAD = 4;

/** Gives less than the whole buffer only at the end of the file. */
async function fill(file: FileHandle, buffer: Buffer, position: number): Promise<Buffer> {
  for (let filled = 0; ; ) {
    const { bytesRead } = await file.read(buffer, filled, buffer.length - filled, position + filled);
    filled += bytesRead;
    if (bytesRead === 0 || filled === buffer.length) return buffer.subarray(0, filled);
  }
}

/** SHA-256, in hex. The next chunks are read on the thread pool while one is hashed. */
export async function digestFile(path: string, size: number): Promise<string> {
  const length = Math.min(CHUNK, size + 1);
  const file = await open(path);
  const reads: Promise<Buffer>[] = [];
  let position = 0;
  const readNext = (buffer: Buffer): void => {
    const reading = fill(file, buffer, position);
    // A failure is thrown in its turn.
    reading.catch(() => {});
    reads.push(reading);
    position += length;
  };
  try {
    while (reads.length < READS_AHEAD && position <= size) readNext(Buffer.allocUnsafeSlow(length));
    const digest = createHash("sha256");
    for (let chunk = await reads.shift(); chunk; chunk = await reads.shift()) {
      digest.update(chunk);
      if (chunk.length < length) break;
      readNext(chunk);
    }
    return digest.digest("hex");
  } finally {
    await file.close();
  }
}

/** The `h1:` checksum of files with these names and digests: the hash of their sorted `sha256sum` listing. */
export function contentChecksum(digests: Iterable<readonly [string, string]>): string {
  const listing = createHash("sha256");
  for (const [name, digest] of sortedByName(digests)) {
    listing.update(`${digest}  ${name}\n`);
  }
  return `h1:${listing.digest("base64")}`;
}
