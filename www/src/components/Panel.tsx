import type { ComponentChildren } from 'preact';

interface Props {
  title: string;
  /** One line on how to read the content. */
  note?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, note, actions, children }: Props) {
  return (
    <section class="panel">
      <div class="panel-head">
        <div>
          <h2>{title}</h2>
          {note && <p class="muted">{note}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
