import type { ComponentType } from 'preact';
import { t } from '../i18n';
import { route } from '../route';
import { OverviewView } from '../views/overview';

export interface View {
  id: string;
  name(): string;
  /** The component, or how to fetch it when it is first shown. */
  content: ComponentType | { load(): Promise<{ default: ComponentType }> };
}

const OVERVIEW: View = { id: 'overview', name: () => t('Overview', '总览'), content: OverviewView };

export const VIEWS: View[] = [
  OVERVIEW,
  {
    id: 'communication',
    name: () => t('Communication', '通信'),
    content: { load: () => import('../views/communication') },
  },
  { id: 'parallel', name: () => t('Parallel', '并行'), content: { load: () => import('../views/parallel') } },
  { id: 'model', name: () => t('Model', '模型'), content: { load: () => import('../views/model') } },
  { id: 'operators', name: () => t('Operators', '算子'), content: { load: () => import('../views/operators') } },
  { id: 'memory', name: () => t('Memory', '内存'), content: { load: () => import('../views/memory') } },
  { id: 'timeline', name: () => t('Timeline', '时间线'), content: { load: () => import('../views/timeline') } },
  { id: 'sql', name: () => 'SQL', content: { load: () => import('../views/sql') } },
  { id: 'compare', name: () => t('Compare', '对比'), content: { load: () => import('../views/compare') } },
  { id: 'files', name: () => t('Files', '文件'), content: { load: () => import('../views/files') } },
];

export function currentView(): View {
  return VIEWS.find((view) => view.id === route.value.view) ?? OVERVIEW;
}
