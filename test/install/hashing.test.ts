import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digestFile } from "../../src/install/providers/hashing.ts";
import { tempFolder } from "../support/folder.ts";
import { sha256 } from "../support/registry.ts";

const CHUNK = 2 << 20;

test.each([0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 4 * CHUNK, 9 * CHUNK + 7])(
  "a file of %i bytes is hashed whole",
  async (size) => {
    const [path, bytes] = [join(tempFolder(), "package"), randomBytes(size)];
    writeFileSync(path, bytes);

    expect(await digestFile(path, size)).toBe(sha256(bytes));
    // A file that has grown since it was measured must not pass for its beginning.
    expect(await digestFile(path, size >> 1)).toBe(sha256(bytes));
  },
);
