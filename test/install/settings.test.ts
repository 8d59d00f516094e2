import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DiagnosticError } from "../../src/base/diagnostic.ts";
import { httpRequest } from "../../src/base/http.ts";
import { proxyFor } from "../../src/base/proxy.ts";
import { hostServices } from "../../src/install/installed.ts";
import { cliConfig } from "../../src/install/settings/cli-config.ts";
import { parseSettings } from "../../src/install/settings/syntax.ts";
import { tempFolder, testHost, writeFiles } from "../support/folder.ts";
import { serving } from "../support/loopback.ts";
import { redirect, startServer } from "../support/registry.ts";

function hostWith(files, env) {
  const host = testHost(tempFolder(), env);
  writeFiles(host.env.HOME, files);
  return host;
}

test("tokens come from the environment, then the files, then the helper", async () => {
  const helper = ".terraform.d/plugins/terraform-credentials-vault";
  const host = hostWith(
    {
      ".terraformrc": `\uFEFF/* a */ credentials "A.test:443" { token = "a" } // b\r
        credentials "my-b.test" { token = "hidden" }\r
        credentials_helper "vault" { args = ["--flag"] }`,
      ".terraform.d/credentials.tfrc.json": '{"credentials": {"c.test": {"token": "c"}}}',
      [helper]: '#!/bin/sh\necho "{\\"token\\": \\"$*\\"}"',
    },
    { TF_TOKEN_my__b_test: "b" },
  );
  chmodSync(join(host.env.HOME, helper), 0o755);
  const tokens = await Promise.all(["a.test", "my-b.test", "c.test", "d.test"].map(hostServices(host).token));
  expect(tokens).toEqual(["a", "b", "c", "--flag get d.test"]);
});

test("the cache folder may use variables, and unknown settings are passed over", () => {
  const host = hostWith(
    { ".tofurc": 'disable_checkpoint = true\nplugin_cache_dir = "${HOME}/$KIND"' },
    { KIND: "plugins" },
  );
  expect(cliConfig(host).pluginCacheDir).toBe(join(host.env.HOME, "plugins"));
});

test.each([
  ['\ncredentials "a.test" { token = "secret" = }', ".tofurc:2: expected a name"],
  ['credentials "a.test" { token = "secret"', "expected a closing brace"],
  ["provider_installation { filesystem_miror {} }", 'Did you mean "filesystem_mirror"'],
  ['provider_installation { network_mirror { url = "http://a.test" } }', "https:"],
  ['provider_installation { direct { include = ["a"] } }', "not a pattern"],
  [`a = ${"[".repeat(1000)}`, "nested more than"],
])("a mistake is placed without quoting its line: %#", (text, message) => {
  const load = () => cliConfig(hostWith({ ".tofurc": text }));
  expect(load).toThrow(message);
  expect(load).not.toThrow("secret");
});

test("any JSON object reads back, and no text causes anything but a diagnostic", () => {
  const read = (text) => parseSettings({ name: "rc", text });
  const roundTrip = (object) => {
    expect(read(JSON.stringify(object)).map(({ name, value }) => [name, value])).toEqual(Object.entries(object));
  };
  fc.assert(fc.property(fc.dictionary(fc.string(), fc.string({ unit: "binary" })), roundTrip), { seed: 1 });
  const pieces = fc.array(fc.constantFrom("a", '"', "{", "}", "[", "]", "=", ",", " ", "\n", "#", "/*", "\\"));
  const survives = (parts) => {
    try {
      expect(read(parts.join(""))).toBeInstanceOf(Array);
    } catch (thrown) {
      expect(thrown).toBeInstanceOf(DiagnosticError);
    }
  };
  fc.assert(fc.property(pieces, survives), { seed: 1, numRuns: 1000 });
});

test.each([
  ["https://a.test", "", true],
  ["http://a.test", "", false],
  ["https://localhost:8443", "", false],
  ["https://b.a.test", "x, a.test", false],
  ["https://ba.test", "a.test", true],
  ["https://a.test", ".a.test", true],
  ["https://a.test", "a.test:8443", true],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://a.test", "*", false],
])("%s with NO_PROXY=%s is proxied: %s", (url, no_proxy, proxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", no_proxy })).toBe(
    proxied ? "http://proxy.test:3128" : undefined,
  );
});

test("a request goes through the proxy, and is retried while the server is busy", async () => {
  const asked = [];
  const proxy = await serving(
    createServer(({ url }, response) => response.writeHead(asked.push(url) < 3 ? 503 : 200).end("ready")),
  );
  const host = hostWith({}, { HTTP_PROXY: proxy });
  const { status, body } = await httpRequest(host, new URL("http://a.test"), { retryWait: { minMs: 1, maxMs: 1 } });
  expect([status, body.toString(), asked]).toEqual([200, "ready", Array(3).fill("http://a.test/")]);
});

test("a redirect never turns a write into a read, and a loop ends", async () => {
  const { routes, origin } = await startServer();
  routes.set("/", redirect("/"));
  const host = hostWith({});
  expect((await httpRequest(host, new URL(origin), { method: "POST", body: "state" })).status).toBe(302);
  await expect(httpRequest(host, new URL(`${origin}?secret`))).rejects.toThrow(`${origin}/ failed: it was redirected`);
});
