import { expect, test } from "vitest";
import { openProject } from "../../src/index.ts";
import { cliProject, peersEnv } from "../support/cli.ts";

const aliased = (provider, type, body) =>
  ["a", "b"]
    .map(
      (alias) =>
        `provider "${provider}" { alias = "${alias}" }\nresource "${type}" "${alias}" {\n  provider = ${provider}.${alias}\n  ${body}\n}\n`,
    )
    .join("");

test("aliases and phases share a process of random, and of no other provider", async () => {
  const project = cliProject(
    { "main.tf": aliased("random", "random_id", "byte_length = 4") + aliased("time", "time_static", "") },
    peersEnv(),
  );
  await project.ok("init");
  project.env.TF_LOG_CORE = "debug";

  const { stdout, stderr } = await project.ok("apply", "-auto-approve", "-no-color");

  const started = (name) =>
    stderr.split("\n").filter((line) => new RegExp(`started provider \\S+/${name} `).test(line)).length;
  expect(stdout).toContain("4 added");
  expect(started("random")).toBe(1);
  expect(started("time")).toBeGreaterThanOrEqual(4);
});

test("a shared process is replaced in the middle of a large run, and no call is lost", async () => {
  const main = 'resource "random_id" "many" {\n  count = 700\n  byte_length = 8\n  keepers = { at = count.index }\n}\n';
  const project = cliProject({ "main.tf": main }, peersEnv());
  await project.ok("init");
  project.env.TF_LOG_CORE = "debug";

  const { stdout, stderr } = await project.ok("apply", "-auto-approve", "-no-color");

  const [{ instances }] = JSON.parse(project.read("terraform.tfstate")).resources;
  expect(stdout).toContain("700 added");
  expect(new Set(instances.map(({ attributes }) => attributes.hex)).size).toBe(700);
  expect(stderr.match(/started provider/g).length).toBeGreaterThan(1);
  expect(stderr).toContain("was killed by SIGKILL");
});

test("a project that is interrupted or ends does not disturb another that shares its provider", async () => {
  const [brief, long] = await Promise.all(
    [20, 300].map(async (count) => {
      const { dir, env } = cliProject(
        { "main.tf": `resource "random_id" "a" {\n  count = ${count}\n  byte_length = 4\n}` },
        peersEnv(),
      );
      const project = await openProject({ dir, env });
      await project.init();
      return project;
    }),
  );
  const [briefPlan, longPlan] = await Promise.all([brief.plan(), long.plan()]);
  const stop = new AbortController();

  const applying = long.apply(longPlan);
  await expect(brief.apply(briefPlan, { signal: stop.signal, onEvent: () => stop.abort() })).rejects.toThrow();
  await brief.close();
  await applying;

  expect((await long.plan()).hasChanges).toBe(false);
  await long.close();
});
