import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { delimiter, join, resolve } from "node:path";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import type { Host } from "./host.ts";
import { ensure } from "./maps.ts";
import { proxyFor } from "./proxy.ts";

/** PEM text. `ca` replaces the system's authorities. */
export interface TlsOptions {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly insecure?: boolean;
}

interface Connector {
  readonly agent: http.Agent;
  readonly secureContext?: SecureContext;
  readonly rejectUnauthorized: boolean;
}

const SYSTEM_AUTHORITIES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const PEM_BLOCK = /-----BEGIN [^-]*CERTIFICATE-----[^-]+-----END [^-]*CERTIFICATE-----/g;

/** Idle connections do not keep the process alive, so these are never closed. */
const connectors = new Map<string, Promise<Connector>>();

/** Starts a request, through the proxy and with the authorities that the host's environment names. */
export async function openRequest(
  host: Host,
  url: URL,
  options: http.RequestOptions,
  tls: TlsOptions = {},
): Promise<http.ClientRequest> {
  const proxy = proxyFor(url, host.env);
  const secure = url.protocol === "https:";
  const usesTls = secure || proxy?.startsWith("https:");
  const files = usesTls && !tls.ca ? authorityFiles(host) : [];
  const connector = await ensure(connectors, JSON.stringify([proxy, secure, files, tls]), async () => {
    const secureContext = usesTls ? createSecureContext({ ...tls, ca: tls.ca || authorities(files) }) : undefined;
    const trust = { secureContext, rejectUnauthorized: !tls.insecure };
    return { ...trust, agent: await createAgent(secure, proxy, { ...trust, keepAlive: true }) };
  });
  const request = (secure ? https : http).request(url.origin, { ...options, ...connector });
  // The agent would pass a proxy's refusal off as the server's answer, and a 404 means that there is no state.
  return request.on("proxyConnect", ({ statusCode }) => {
    if (secure && statusCode !== 200) request.destroy(new Error(`the proxy answered ${statusCode}`));
  });
}

async function createAgent(
  secure: boolean,
  proxy: string | undefined,
  options: https.AgentOptions,
): Promise<http.Agent> {
  if (!proxy) return new (secure ? https : http).Agent(options);
  if (secure) return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, options);
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, options);
}

/** Each once: the lists mostly overlap, and parsing them takes longer than a handshake. */
function authorities(files: readonly string[]): string[] {
  const texts = [...rootCertificates, ...files.map((file) => readFileSync(file, "utf8"))];
  const blocks = texts.flatMap((text) => text.match(PEM_BLOCK) ?? []);
  return [...new Map(blocks.map((block) => [block.replace(/\s/g, ""), block])).values()];
}

/** Node has its own list of authorities, while the peers use the system's, where companies add theirs. */
function authorityFiles({ dir, env }: Host): string[] {
  const folders = (env.SSL_CERT_DIR ?? "").split(delimiter).filter((folder) => folder && existsSync(folder));
  return [
    env.SSL_CERT_FILE || SYSTEM_AUTHORITIES.find((file) => existsSync(file)),
    env.NODE_EXTRA_CA_CERTS,
    ...folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name))),
  ]
    .map((file) => resolve(dir, file ?? ""))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
}
