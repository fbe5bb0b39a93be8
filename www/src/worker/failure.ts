import type { Failure } from './bindings';

export function failure(en: string, zh: string): Failure {
  return { message: { en, zh } };
}

export const CANCELLED = failure('Cancelled.', '已取消。');

export function toFailure(thrown: unknown): Failure {
  if ((thrown as Partial<Failure> | null)?.message?.en !== undefined) return thrown as Failure;
  const cause = thrown instanceof Error ? thrown.message : String(thrown);
  return failure(`Something went wrong: ${cause}`, `出错了：${cause}`);
}
