import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, messageOf } from "./diagnostic.ts";
import type { Host } from "./host.ts";
import type { TlsOptions } from "./http-agent.ts";
import { TILTH_VERSION } from "./version.ts";

export interface HttpOptions {
  readonly method?: string;
  /** `authorization` is dropped when a redirect leaves the origin. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Uint8Array | string;
  /** Further tries after a broken connection, a 429 or a 5xx other than 501. The default is 2. */
  readonly retries?: number;
  /** The pause before a retry, which doubles from `minMs`. */
  readonly retryWait?: { readonly minMs: number; readonly maxMs: number };
  /** How long the server may stay silent. The default is a minute. */
  readonly timeoutMs?: number;
  readonly tls?: TlsOptions;
  readonly signal?: AbortSignal;
}

export interface HttpResponse<Body> {
  readonly status: number;
  /** Where the redirects ended. */
  readonly url: URL;
  readonly body: Body;
  header(name: string): string | undefined;
}

/** No complete answer came. The message names the URL without its credentials or query. */
export class HttpError extends Error {}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 10;
const TRANSIENT = /^E(CONN|PIPE|TIMEDOUT|AI_AGAIN|NETUNREACH|HOSTUNREACH)/;

/** A URL that is safe to print: a signed link has its secret in the query. */
export function displayUrl(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname}`;
}

/** Resolves for every status. Rejects with an HttpError. */
export function httpRequest(host: Host, url: URL, options: HttpOptions = {}): Promise<HttpResponse<Buffer>> {
  return httpStream(host, url, options, async (response) => ({
    ...response,
    body: Buffer.concat(await response.body.toArray()),
  }));
}

/** Hands the response to `consume`, which is called again from the start if the body is cut off. */
export async function httpStream<T>(
  host: Host,
  url: URL,
  options: HttpOptions,
  consume: (response: HttpResponse<Readable>) => Promise<T>,
): Promise<T> {
  const { retries = 2, retryWait = { minMs: 250, maxMs: 30_000 }, signal } = options;
  for (let attempt = 0; ; attempt++) {
    let waitMs = retryWait.minMs * 2 ** attempt;
    let response: HttpResponse<Readable> | undefined;
    try {
      response = await followRedirects(host, url, options);
      const busy = response.status === 429 || (response.status >= 500 && response.status !== 501);
      if (!busy || attempt >= retries) return await consume(response);
      waitMs = Number(response.header("retry-after")) * 1000 || waitMs;
    } catch (thrown) {
      const transient = TRANSIENT.test(errorCode(thrown) ?? "");
      if (response && !transient && !signal?.aborted) throw thrown;
      if (!transient || attempt >= retries) throw unanswered(url, thrown);
    } finally {
      if (response) discard(response.body);
    }
    await sleep(Math.min(waitMs, retryWait.maxMs), undefined, { signal }).catch((thrown) => {
      throw unanswered(url, thrown);
    });
  }
}

function unanswered(url: URL, cause: unknown): HttpError {
  const reason = messageOf(cause) || errorCode(cause);
  return new HttpError(`the request to ${displayUrl(url)} failed: ${reason}`, { cause });
}

function discard(body: Readable): void {
  body.on("error", () => {}).destroy();
}

async function followRedirects(host: Host, first: URL, options: HttpOptions): Promise<HttpResponse<Readable>> {
  const { method = "GET" } = options;
  const headers: Record<string, string> = { "user-agent": `tilth/${TILTH_VERSION}` };
  if (first.username) headers.authorization = basicAuthorization(first);
  for (const [name, value] of Object.entries(options.headers ?? {})) headers[name.toLowerCase()] = value;

  for (let url = first, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    if (url.protocol !== "https:" && url.protocol !== "http:") throw new Error("the URL is neither HTTP nor HTTPS");
    const answer = await exchange(host, url, { ...options, method, headers });
    const status = answer.statusCode ?? 0;
    host.log.write("debug", `${method} ${displayUrl(url)}: ${status}`);
    const header = (name: string): string | undefined => [answer.headers[name.toLowerCase()]].flat()[0];
    // Following 301 to 303 would turn a write into a GET, and report success for something that never happened.
    const location = REDIRECTS.has(status) && (method === "GET" || status >= 307) && header("location");
    if (!location) return { status, url, body: answer, header };

    discard(answer);
    const next = new URL(location, url);
    if (next.origin !== url.origin) delete headers.authorization;
    url = next;
  }
  throw new Error(`it was redirected more than ${MAX_REDIRECTS} times`);
}

async function exchange(host: Host, url: URL, options: HttpOptions): Promise<IncomingMessage> {
  const { method, body, timeoutMs: timeout = 60_000, signal, tls } = options;
  const { openRequest } = await import("./http-agent.ts");
  const headers =
    body === undefined ? options.headers : { ...options.headers, "content-length": Buffer.byteLength(body) };
  const request = await openRequest(
    host,
    url,
    { method, path: url.pathname + url.search, headers, signal, timeout },
    tls,
  );
  return new Promise((resolve, reject) => {
    let answer: IncomingMessage | undefined;
    request.on("response", (response) => {
      answer = response;
      resolve(response);
    });
    request.on("timeout", () => {
      const silence = new Error(`the server was silent for ${timeout / 1000} seconds`);
      (answer ?? request).destroy(Object.assign(silence, { code: "ETIMEDOUT" }));
    });
    request.on("error", reject).end(body);
  });
}

function basicAuthorization(url: URL): string {
  const pair = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  return `Basic ${Buffer.from(pair).toString("base64")}`;
}
