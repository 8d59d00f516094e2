import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { cliProject, TILTH } from "../support/cli.ts";

/** The command as it is after an install that was built by another Node. */
function withoutBuiltBytecode() {
  const project = cliProject();
  const filter = (path) => !path.endsWith(".bytecode");
  for (const name of ["bin", "dist/command", "dist/launch.cjs"])
    cpSync(join(dirname(TILTH), "..", name), join(project.dir, name), { recursive: true, filter });
  const folder = join(project.env.XDG_CACHE_HOME, "tilth", "bytecode");
  return {
    folder,
    version: async () => (await project.launch(join(project.dir, "bin/tilth.cjs"), ["version"]).done).output,
    cached: () => readdirSync(folder).map((name) => join(folder, name)),
  };
}

test("runs that start at once leave only whole bytecode files, each named for its chunk and the V8 release", async () => {
  const { version, cached } = withoutBuiltBytecode();

  for (const output of await Promise.all([version(), version(), version()])) expect(output).toMatch(/^tilth v/);

  expect(cached().length).toBeGreaterThan(0);
  for (const path of cached()) expect(path).toMatch(new RegExp(`[0-9a-f]{16}-${process.versions.v8}.*\\.bytecode$`));
});

test("damaged bytecode is never run, and is rebuilt", async () => {
  const { version, cached } = withoutBuiltBytecode();
  await version();
  const path = cached().find((name) => basename(name).startsWith("main-"));
  const damaged = readFileSync(path).fill(7, 1000, 5000);
  writeFileSync(path, damaged);

  expect(await version()).toMatch(/^tilth v/);
  expect(readFileSync(path).equals(damaged)).toBe(false);
});

test("a cache folder that cannot be made is no error", async () => {
  const { version, folder } = withoutBuiltBytecode();
  await version();
  rmSync(folder, { recursive: true });
  writeFileSync(folder, "a file in the way");

  expect(await version()).toMatch(/^tilth v[^\n]*\n(?!.*Error)/s);
});
