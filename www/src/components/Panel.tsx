import type { ComponentChildren } from 'preact';

interface Props {
  /** The name by which `show` in the address scrolls to it. */
  id?: string;
  title: string;
  /** One line on how to read the content. */
  note?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ id, title, note, actions, children }: Props) {
  return (
    <section class="panel" data-panel={id}>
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
