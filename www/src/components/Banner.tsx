import type { ComponentChildren } from 'preact';

interface Props {
  tone?: 'info' | 'warning' | 'error';
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Banner({ tone = 'info', action, children }: Props) {
  return (
    <div class={`banner banner-${tone}`} role={tone === 'error' ? 'alert' : 'status'}>
      <div class="banner-text">{children}</div>
      {action}
    </div>
  );
}
