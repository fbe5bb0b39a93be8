import type { EditorView } from '@codemirror/view';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Loaded } from '../../components/Loaded';
import { say, t } from '../../i18n';
import { perJob } from '../../job/perJob';
import { useCall } from '../../job/useCall';
import { navigate, route } from '../../route';
import type { TableInfo } from '../../worker/bindings';
import { createEditor } from './editor';
import { QueryResult, stoppedQuery } from './QueryResult';
import { Schema } from './Schema';
import './sql.css';

/** What the editor holds, and the query in the address when that was typed. */
const draft = perJob({ query: '', text: '' });

export default function SqlView() {
  return <Loaded answer={useCall('schema')}>{(schema) => <Workbench schema={schema} />}</Loaded>;
}

function Workbench({ schema }: { schema: TableInfo[] }) {
  const query = route.value.q ?? '';
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView | null>(null);
  const [runs, setRuns] = useState(0);
  const run = (text: string) => {
    stoppedQuery().value = null;
    draft().value = { query: text.trim(), text };
    navigate({ q: text.trim(), sort: null, filter: null });
    setRuns((before) => before + 1);
  };
  const wanted = () => (draft().peek().query === query ? draft().peek().text : query);
  const insert = (text: string) => {
    editor.current?.dispatch(editor.current.state.replaceSelection(text));
    editor.current?.focus();
  };

  useLayoutEffect(() => {
    const onChange = (text: string) => {
      draft().value = { query: route.peek().q ?? '', text };
    };
    editor.current =
      host.current && createEditor(host.current, { label: 'SQL', schema, text: wanted(), onChange, onRun: run });
    return () => editor.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const text = editor.current?.state.doc.toString() ?? '';
    if (text !== wanted()) editor.current?.dispatch({ changes: { from: 0, to: text.length, insert: wanted() } });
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
            <span class="muted">{t('Ctrl+Enter runs, Tab completes', 'Ctrl+Enter 运行，Tab 补全')}</span>
          </div>
        </section>
        {query && <QueryResult key={`${runs} ${query}`} query={query} onRunAgain={() => run(query)} />}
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
