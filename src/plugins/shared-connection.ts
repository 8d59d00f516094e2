import type { Host } from "../base/host.ts";
import { Connection } from "./connection.ts";
import { collectingLess } from "./process/environment.ts";
import type { Program } from "./process/process.ts";
import { METHODS, type Method } from "./protocol/methods.ts";

/**
 * The providers that take no settings, hold no credentials, never read their folder or environment, and answer at
 * once. Nothing tells one of their processes from another, so aliases, phases and units can all use the same one.
 */
const SELF_CONTAINED = /^registry\.(opentofu\.org|terraform\.io)\/hashicorp\/(null|random)$/;

const running = new Map<string, SharedConnection>();

/** A process that lasts until the last of its users has released it. */
export class SharedConnection extends Connection {
  readonly #hash: string;
  #users = 0;
  #configured: Promise<unknown> | undefined;

  /** Undefined for a provider that needs processes of its own. A run that logs gets its own, and so their logs. */
  static join(program: Program & { readonly hash?: string }, host: Host): SharedConnection | undefined {
    const { hash, source } = program;
    if (!hash || !SELF_CONTAINED.test(source) || host.log.providerLevel) return undefined;
    let connection = running.get(hash);
    if (!connection || connection.broken) connection = new SharedConnection(program, host, hash);
    running.set(hash, connection);
    connection.#users++;
    return connection;
  }

  private constructor(program: Program, host: Host, hash: string) {
    // Their heaps are so small that by default Go spends a third of its time collecting them.
    super(program, collectingLess(host, 250));
    this.#hash = hash;
  }

  override call<Request, Response>(method: Method<Request, Response>, request: Request): Promise<Response> {
    // One run's interrupt must not cancel another's calls.
    if (method.name === METHODS.stop.name) return Promise.resolve({} as Response);
    if (method.name !== METHODS.configure.name) return super.call(method, request);
    this.#configured ??= super.call(method, request);
    return this.#configured as Promise<Response>;
  }

  override discard(): void {}

  override async close(): Promise<void> {}

  /** Such a provider has nothing to clean up. */
  release(): void {
    if (--this.#users > 0) return;
    if (running.get(this.#hash) === this) running.delete(this.#hash);
    super.discard();
  }
}
