export function Code({ children }: { children: string }) {
  return <pre class="code">{children}</pre>;
}
