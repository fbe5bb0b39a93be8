/** A row of headline figures. Those without a value are left out. */
export function Stats({ items }: { items: [label: string, value: string | null][] }) {
  return (
    <dl class="panel stats">
      {items
        .filter(([, value]) => value !== null)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
