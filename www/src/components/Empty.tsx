import type { ComponentChildren } from 'preact';
import { Code } from './Code';

interface Props {
  title: string;
  /** Lines to add to the profiler call. */
  code?: string;
  children: ComponentChildren;
}

/** Stands where data is missing, and says how to get it. */
export function Empty({ title, code, children }: Props) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p class="muted">{children}</p>
      {code && <Code>{code}</Code>}
    </div>
  );
}
