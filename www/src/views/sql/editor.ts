/** CodeMirror, set up for the tables of a job. */

import {
  acceptCompletion,
  autocompletion,
  type CompletionSource,
  completeFromList,
  completionKeymap,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { StandardSQL, sql } from '@codemirror/lang-sql';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { meaning } from '../../words';
import type { TableInfo } from '../../worker/bindings';

const appearance = EditorView.theme({
  '&': { border: '1px solid var(--border-strong)', borderRadius: 'var(--radius)', background: 'var(--surface)' },
  '&.cm-focused': { outline: '2px solid var(--accent)', outlineOffset: '-1px' },
  '.cm-scroller': { font: '13px / 1.5 var(--mono)' },
  '.cm-content': { minHeight: '110px', padding: '8px 4px', caretColor: 'var(--text)' },
  '.cm-tooltip': { border: '1px solid var(--border-strong)', background: 'var(--surface)', color: 'var(--text)' },
  '.cm-tooltip-autocomplete > ul > li[aria-selected]': { background: 'var(--accent)', color: 'var(--on-accent)' },
});

const highlighting = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: tags.number, color: 'var(--medium)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

/** Bare column names: those of the tables that the query names, or of all while it names none. */
function columnCompletion(schema: TableInfo[]): CompletionSource {
  return (context) => {
    if (context.matchBefore(/\.\w*$/)) return null;
    const words = new Set(context.state.doc.toString().toLowerCase().split(/\W+/));
    const named = schema.filter((table) => words.has(table.name));
    const columns = (named.length > 0 ? named : schema).flatMap((table) => table.columns);
    const options = new Map(
      columns.map(({ name, kind, doc }) => [name, { label: name, detail: kind, info: meaning(doc), boost: 1 }]),
    );
    return completeFromList([...options.values()])(context);
  };
}

/** Typing over a selection, left to Chromium, carries its colours over as an inline style, which the policy forbids. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== 'insertText' || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type' });
    return true;
  },
});

/** Tab accepts a completion. Enter is a new line even then, since the list opens on every word that ends one. */
const completionKeys = [
  { key: 'Tab', run: acceptCompletion },
  ...completionKeymap.filter(({ key }) => key !== 'Enter'),
];

interface Options {
  label: string;
  schema: TableInfo[];
  text: string;
  onChange(text: string): void;
  onRun(text: string): void;
}

/** The editor lives in a shadow root, where its styles need no exception from the security policy. */
export function createEditor(host: HTMLElement, { label, schema, text, onChange, onRun }: Options): EditorView {
  const root = host.shadowRoot ?? host.attachShadow({ mode: 'open' });
  const columns = Object.fromEntries(schema.map((table) => [table.name, table.columns.map((column) => column.name)]));
  const run = (view: EditorView) => {
    onRun(view.state.doc.toString());
    return true;
  };
  return new EditorView({
    root,
    parent: root,
    doc: text,
    extensions: [
      keymap.of([{ key: 'Mod-Enter', run }, ...completionKeys, ...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of((update) => update.docChanged && onChange(update.state.doc.toString())),
      history(),
      autocompletion({ icons: false, defaultKeymap: false }),
      bracketMatching(),
      sql({ schema: columns, upperCaseKeywords: true }),
      StandardSQL.language.data.of({ autocomplete: columnCompletion(schema) }),
      syntaxHighlighting(highlighting),
      appearance,
      typeOverSelection,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ 'aria-label': label }),
    ],
  });
}
