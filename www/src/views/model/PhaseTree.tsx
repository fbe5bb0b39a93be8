import { useState } from 'preact/hooks';
import { Empty } from '../../components/Empty';
import { Panel } from '../../components/Panel';
import { duration, percent } from '../../format';
import { say, t } from '../../i18n';
import type { ModelView, TreeRow } from '../../worker/bindings';

/** Rows open by themselves, the costliest first, until about this many show. */
const MAX_OPEN_ROWS = 30;

interface Node extends TreeRow {
  /** The same for as long as the model is. */
  key: string;
  children: Node[];
}

function toNodes(rows: TreeRow[]): Node[] {
  const roots: Node[] = [];
  const path: Node[] = [];
  for (const row of rows) {
    const node = { ...row, key: `${row.phase}/${row.name.en}`, children: [] };
    (path[row.depth - 1]?.children ?? roots).push(node);
    path[row.depth] = node;
  }
  return roots;
}

function openAtFirst(roots: Node[]): Set<string> {
  const open = new Set<string>();
  let [closed, rows] = [roots, roots.length];
  for (;;) {
    const fitting = closed.filter((node) => node.children.length > 0 && rows + node.children.length <= MAX_OPEN_ROWS);
    const next = fitting.toSorted((left, right) => right.total_us - left.total_us)[0];
    if (!next) return open;
    open.add(next.key);
    rows += next.children.length;
    closed = [...closed.filter((node) => node !== next), ...next.children];
  }
}

/** The phases of a step, and within each the modules whose kernels ran in it. */
export function PhaseTree({ view: { tree, kernel_us } }: { view: ModelView }) {
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const roots = toNodes(tree);
  const opened = openAtFirst(roots);
  const isOpen = (node: Node) => toggled[node.key] ?? opened.has(node.key);
  const shown = (nodes: Node[]): Node[] =>
    nodes.flatMap((node) => [node, ...(isOpen(node) ? shown(node.children) : [])]);
  const title = t('Phases and modules', '阶段与模块');
  return (
    <Panel
      title={title}
      note={t(
        'Kernel time per step. A backward kernel counts for the module of its forward operator.',
        '每个 step 的算子耗时。反向算子计入其前向算子所在的模块。',
      )}
    >
      {roots.length > 0 && (
        <table class="phase-tree" aria-label={title}>
          <thead>
            <tr>
              <th scope="col">{t('Phase or module', '阶段或模块')}</th>
              <th scope="col">{t('Self', '自身')}</th>
              <th scope="col">{t('Total', '总计')}</th>
              <th scope="col">%</th>
              <td />
            </tr>
          </thead>
          <tbody>
            {shown(roots).map((node) => (
              <tr key={node.key}>
                <th scope="row" class="ellipsis" style={{ paddingLeft: `${node.depth * 14}px` }} title={say(node.name)}>
                  {node.children.length > 0 ? (
                    <button
                      type="button"
                      aria-expanded={isOpen(node)}
                      onClick={() => setToggled({ ...toggled, [node.key]: !isOpen(node) })}
                    >
                      {say(node.name)}
                    </button>
                  ) : (
                    <span>{say(node.name)}</span>
                  )}
                </th>
                <td>{duration(node.self_us)}</td>
                <td>{duration(node.total_us)}</td>
                <td class="muted">{percent(node.total_us / kernel_us)}</td>
                <td>
                  <div class="bar">
                    <span style={{ width: `${(node.self_us / kernel_us) * 100}%`, background: 'var(--compute)' }} />
                    <span
                      style={{
                        width: `${((node.total_us - node.self_us) / kernel_us) * 100}%`,
                        background: 'var(--overlapped)',
                      }}
                    />
                  </div>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {tree.every((row) => row.depth === 0) && (
        <Empty
          title={t('No modules were recorded', '未记录模块信息')}
          code="activities=[ProfilerActivity.CPU, ProfilerActivity.NPU], with_stack=True"
        >
          {t(
            'They come from the trace or the database, and are not recorded within a replayed graph. Capture with:',
            '模块信息来自 trace 或数据库，图回放期间不会记录。请用以下设置采集：',
          )}
        </Empty>
      )}
    </Panel>
  );
}
