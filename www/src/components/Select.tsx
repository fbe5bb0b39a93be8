interface Props {
  label: string;
  value: string | number;
  choices: [value: string | number, name: string][];
  onChange(value: string): void;
}

/** Nothing is drawn where there is nothing to choose. */
export function Select({ label, value, choices, onChange }: Props) {
  if (choices.length < 2) return null;
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {choices.map(([choice, name]) => (
          <option key={choice} value={choice}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
