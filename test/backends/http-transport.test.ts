import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { httpRequest } from "../../src/base/http.ts";
import { tempFolder, testHost } from "../support/folder.ts";
import { inProcessProject } from "../support/in-process.ts";
import { serving } from "../support/loopback.ts";
import { flat } from "../support/output.ts";
import { APPLY, items, stateServer } from "./support.ts";

/** Only the test's own proxy knows this name. */
const NAME = "state.test";

function projectAt(scheme, env) {
  const backend = `terraform {\n  backend "http" {\n    address = "${scheme}://${NAME}/state"\n    retry_max = 0\n  }\n}\n`;
  return inProcessProject({ "backend.tf": backend, "main.tf": items(1) }, env);
}

test("HTTPS goes through a tunnel, with the proxy's credentials and a company's authority", async () => {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 2, value: NAME }] }];
  const pems = await generate([{ name: "commonName", value: NAME }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  const server = await stateServer({ key: pems.private, cert: pems.cert });
  const tunnels = new Set();
  const proxy = createServer().on("connect", ({ url, headers }, client) => {
    tunnels.add(`${url} ${headers["proxy-authorization"]}`);
    const upstream = connect(new URL(server.origin).port, "127.0.0.1").on("error", () => {});
    client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  const project = projectAt("https", { HTTPS_PROXY: (await serving(proxy)).replace("//", "//ann:pw@") });
  const bundle = `# Company\r\n${pems.cert.replace(/\r?\n/g, "\r\n")}`;
  const env = { SSL_CERT_FILE: join(tempFolder({ "ca.pem": bundle }), "ca.pem") };

  expect((await project.run("init")).code).toBe(1);
  await project.ok("init", { env });
  await project.ok(APPLY, { env });

  expect(server.states.get("/state")).toContain("terraform_data");
  expect([...tunnels]).toEqual([`${NAME}:443 Basic ${btoa("ann:pw")}`]);
});

test("a proxy's refusal of the tunnel is not taken for an empty state", async () => {
  const proxy = createServer().on("connect", (_, client) =>
    client.end("HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"),
  );

  const { code, output } = await projectAt("https", { HTTPS_PROXY: await serving(proxy) }).run("init");

  expect(code).toBe(1);
  expect(flat(output)).toContain("the proxy answered 404");
});

test("plain HTTP is handed to the proxy whole", async () => {
  const proxy = await stateServer();
  const project = projectAt("http", { HTTP_PROXY: proxy.origin });

  await project.ok("init");
  await project.ok(APPLY);

  expect(proxy.states.get("/state")).toContain("terraform_data");
  expect(proxy.requests.at(-1).headers.host).toBe(NAME);
});

test.each([
  ["before its answer", () => {}],
  ["in the middle of its answer", (response) => response.writeHead(200, { "content-length": 9 }).write("half")],
])("a server that falls silent %s is tried again, then reported", async (_, answer) => {
  let tries = 0;
  const origin = await serving(
    createServer((_, response) => {
      tries++;
      answer(response);
    }),
  );
  const options = { timeoutMs: 500, retries: 1, retryWait: { minMs: 1, maxMs: 1 } };

  await expect(httpRequest(testHost(tempFolder()), new URL(origin), options)).rejects.toThrow("was silent");
  expect(tries).toBe(2);
});
