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
  { id: 'files', name: () => t('Files', '文件'), content: { load: () => import('../views/files') } },
];

export function currentView(): View {
  return VIEWS.find((view) => view.id === route.value.view) ?? OVERVIEW;
}
