import { dirname, join } from "node:path";
import { errorCode } from "./diagnostic.ts";
import { once } from "./once.ts";
import { requireLibrary } from "./require.ts";

interface Addon {
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

/** The package's own loader reads twenty files, which is a fifteenth of a small run. Its version is pinned. */
const addon = once((): Addon => {
  const prebuilds = join(dirname(requireLibrary.resolve("fs-native-extensions")), "prebuilds");
  return requireLibrary(join(prebuilds, `${process.platform}-${process.arch}`, "fs-native-extensions.node"));
});

/** A lock that is held gives EAGAIN or, as POSIX also allows, EACCES. Windows gives EBUSY. */
const HELD = ["EAGAIN", "EACCES", "EBUSY"];

/**
 * Locks a whole file until `fd` is closed or the process dies. The lock belongs to the descriptor, so it also keeps
 * out other descriptors of this process, and it conflicts with the `fcntl` locks of the peers.
 */
export function tryLockFile(fd: number, kind: "exclusive" | "shared" = "exclusive"): boolean {
  const { tryLock } = addon();
  try {
    tryLock(fd, 0, 0, kind === "exclusive");
    return true;
  } catch (thrown) {
    if (HELD.includes(errorCode(thrown) ?? "")) return false;
    throw thrown;
  }
}
