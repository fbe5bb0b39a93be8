import type { EditorView } from '@codemirror/view';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Loaded } from '../../components/Loaded';
import { say, type Text, t } from '../../i18n';
import type { TableSchema } from '../../job/rows';
import { useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import { createEditor } from './editor';
import { QueryResult } from './QueryResult';
import { Schema } from './Schema';
import './sql.css';

declare module '../../worker/calls' {
  interface Calls {
    examples(): { title: Text; sql: string }[];
  }
}

export default function SqlView() {
  return <Loaded answer={useCall('schema')}>{(schema) => <Workbench schema={schema} />}</Loaded>;
}

function Workbench({ schema }: { schema: TableSchema[] }) {
  const query = route.value.q ?? '';
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | null>(null);
  const [runs, setRuns] = useState(0);
  const run = (text: string) => {
    navigate({ q: text.trim(), sort: null, filter: null });
    setRuns((before) => before + 1);
  };
  const insert = (text: string) => {
    editor.current?.dispatch(editor.current.state.replaceSelection(text));
    editor.current?.focus();
  };

  useLayoutEffect(() => {
    editor.current = host.current && createEditor(host.current, { label: 'SQL', schema, onRun: run });
    return () => editor.current?.destroy();
  }, []);

  useEffect(() => {
    const text = editor.current?.state.doc.toString() ?? '';
    if (text.trim() !== query) editor.current?.dispatch({ changes: { from: 0, to: text.length, insert: query } });
  }, [query, runs]);

  return (
    <div class="sql">
      <div class="sql-main">
        <section class="panel" aria-label={t('Query', '查询')}>
          <div ref={host} />
          <div class="toolbar">
            <button type="button" class="primary" onClick={() => run(editor.current?.state.doc.toString() ?? '')}>
              {t('Run', '运行')}
            </button>
            <span class="muted">{t('Ctrl+Enter runs, Ctrl+Space completes', 'Ctrl+Enter 运行，Ctrl+Space 补全')}</span>
          </div>
        </section>
        {query && <QueryResult key={`${runs} ${query}`} query={query} />}
        <Examples onPick={run} />
      </div>
      <Schema schema={schema} onInsert={insert} />
    </div>
  );
}

function Examples({ onPick }: { onPick(query: string): void }) {
  return (
    <section class="panel">
      <h2>{t('Examples', '示例')}</h2>
      <Loaded answer={useCall('examples')}>
        {(examples) => (
          <ul class="examples">
            {examples.map(({ title, sql }) => (
              <li key={sql}>
                <button type="button" class="inline" onClick={() => onPick(sql)}>
                  {say(title)}
                </button>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </section>
  );
}
