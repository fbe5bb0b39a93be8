import { signal } from '@preact/signals';
import type { Remote } from 'comlink';
import type { Args, CallName, DroppedFile, ReadProgress, Result } from './calls';
import { Connection } from './connection';
import { CANCELLED } from './failure';
import type { WorkerApi } from './worker';

type Request<T = unknown> = (remote: Remote<WorkerApi>) => Promise<T>;

/** How long cancelled work may take to notice, before its worker is replaced. */
const GRACE_MS = 2000;
/** A cancel token that always resolves; only `force` stops work that has it. */
const NEVER_REVOKED = 'data:,';

/** The session of one job. When its worker ends, the next call starts another and brings it to the same state. */
export class Engine {
  /** Whether the files are being read again after a restart. */
  readonly reopening = signal(false);
  /** While the session is a preview: how far the rest has been read. */
  readonly filling = signal<ReadProgress | null>(null);
  /** Settles once the session is whole. */
  whole: Promise<void> = Promise.resolve();
  /** Called once the files have been read again after a restart. They may have changed in between. */
  onReopened: (() => void) | null = null;
  /** Hears what share of its work a long call has done, if the call says so. */
  onDone: ((share: number) => void) | null = null;
  readonly #history = new Map<string, Request>();
  #onProgress: ((progress: ReadProgress) => void) | null = null;
  #connection = this.#connect();
  #restored: Promise<unknown> = Promise.resolve();
  /** Cancelled work that may yet lose its worker. New calls wait for it, so as not to be lost with that worker. */
  #stopping: Promise<unknown> = Promise.resolve();
  #closed = false;

  async open(files: DroppedFile[], run: string | null, onProgress: (progress: ReadProgress) => void) {
    this.#onProgress = onProgress;
    const isPreview = await this.#send((remote) => remote.open(files, run, true));
    this.#onProgress = null;
    this.#history.set('open', (remote) => remote.open(files, run, false));
    if (!isPreview) return;
    this.whole = this.#fillIn();
    this.whole.catch(() => {});
  }

  call<Name extends CallName>(name: Name, ...args: Args<Name>): Promise<Result<Name>> {
    return this.#send((remote) => remote.call(name, args)) as Promise<Result<Name>>;
  }

  /** A call that changes the session. The latest of each name is repeated after a restart. */
  change<Name extends CallName>(name: Name, ...args: Args<Name>): Promise<Result<Name>> {
    return this.#record(name, (remote) => remote.call(name, args)) as Promise<Result<Name>>;
  }

  /**
   * Runs a call that takes a cancel token. A busy worker hears no messages, but it can see that a `blob:` address has
   * been revoked. With `force`, work that does not notice loses its worker.
   */
  async cancellable<T>(abort: AbortSignal, force: boolean, run: (token: string) => Promise<T>): Promise<T> {
    // Waiting for files is no reason to replace the worker.
    if (this.filling.value)
      await Promise.race([this.whole, new Promise((end) => abort.addEventListener('abort', end))]);
    if (abort.aborted) throw CANCELLED;
    const token = URL.createObjectURL(new Blob(['running'], { type: 'text/plain' }));
    // From file://, a worker cannot see the page's addresses and would take a live one for revoked.
    const work = run(token.startsWith('blob:null') ? NEVER_REVOKED : token);
    let timer: ReturnType<typeof setTimeout> | undefined;
    const cancel = () => {
      URL.revokeObjectURL(token);
      if (!force) return;
      timer = setTimeout(() => this.#restart(), GRACE_MS);
      this.#stopping = Promise.allSettled([work]);
    };
    abort.addEventListener('abort', cancel);
    try {
      return await work;
    } catch (thrown) {
      throw abort.aborted ? CANCELLED : thrown;
    } finally {
      abort.removeEventListener('abort', cancel);
      clearTimeout(timer);
      URL.revokeObjectURL(token);
    }
  }

  close() {
    this.#closed = true;
    this.#connection.end(CANCELLED);
  }

  async #fillIn() {
    this.#onProgress = (progress) => (this.filling.value = progress);
    this.#onProgress({ path: '', bytes: 0 });
    await this.#send(async (remote) => remote.whole()).finally(() => (this.#onProgress = null));
    this.filling.value = null;
  }

  async #record(name: string, request: Request) {
    const answer = await this.#send(request);
    this.#history.set(name, request);
    return answer;
  }

  async #send<T>(request: Request<T>) {
    await this.#stopping;
    if (this.#connection.ended) this.#restart();
    const connection = this.#connection;
    await this.#restored;
    return connection.request(request);
  }

  #connect() {
    return new Connection(
      (progress) => this.#onProgress?.(progress),
      (share) => this.onDone?.(share),
    );
  }

  #restart() {
    if (this.#closed) return;
    this.#connection.end(CANCELLED);
    this.#connection = this.#connect();
    this.#restored = this.#replay(this.#connection);
  }

  async #replay(connection: Connection) {
    this.reopening.value = true;
    for (const request of this.#history.values()) {
      await connection.request(request).catch((reason) => connection.end(reason));
    }
    if (connection !== this.#connection) return;
    this.reopening.value = false;
    if (!connection.ended) this.onReopened?.();
  }
}
