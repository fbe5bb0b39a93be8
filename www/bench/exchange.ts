/** What `cargo xtask bench` asks for, and where it reads the answer. */

import { writeFileSync } from 'node:fs';

export function request<Request>(): Request {
  return JSON.parse(process.env.NPULENS_BENCH_REQUEST ?? '{}');
}

export function answer(value: unknown) {
  writeFileSync(process.env.NPULENS_BENCH_ANSWER ?? '', JSON.stringify(value));
}
