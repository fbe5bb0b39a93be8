import { effect } from '@preact/signals';
import { useLayoutEffect } from 'preact/hooks';
import { Banner } from '../components/Banner';
import { t } from '../i18n';
import { job, pageState } from '../job/state';
import { DropZone } from './DropZone';
import { Header } from './Header';
import { Landing } from './Landing';
import { Pickers } from './Pickers';
import { ActionFailure, FillProgress, LoadProgress, OpenFailure, TaskProgress } from './Status';
import { ViewHost } from './ViewHost';
import './shell.css';

effect(() => {
  document.title = job.value ? `${job.value.name} · npulens` : 'npulens';
});

export function App() {
  const state = pageState.value;
  // After drawing, so that a script that waits for the state finds the page to match.
  useLayoutEffect(() => {
    document.body.dataset.state = state;
  }, [state]);
  return (
    <>
      <Header />
      <main>
        <div class="in-sight">
          <LoadProgress />
          <OpenFailure />
          <ActionFailure />
        </div>
        <FillProgress />
        {job.value?.engine.reopening.value && (
          <Banner>{t('The analysis was restarted. Reading the files again…', '分析已重启，正在重新读取文件…')}</Banner>
        )}
        {job.value ? <ViewHost /> : <Landing />}
        <TaskProgress />
        <Pickers />
        <DropZone />
      </main>
    </>
  );
}
