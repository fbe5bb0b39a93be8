import { useOpenRun } from '../components/OtherRuns';
import { switchLang, t } from '../i18n';
import { job } from '../job/state';
import { backToView, href } from '../route';
import { ShareButton } from '../share/ShareButton';
import { switchTheme, theme } from '../theme';
import { ExportButton } from './ExportButton';
import logo from './logo.svg';
import { pickFiles, pickFolder } from './Pickers';
import { currentView, VIEWS } from './views';

export function Header() {
  const open = job.value;
  return (
    <header class="top">
      <div class="top-row">
        <h1 class="brand">
          <img src={logo} alt="" width="20" height="20" />
          npulens
        </h1>
        {open && (
          <span class="job-name" title={open.name}>
            {open.name}
          </span>
        )}
        {open && <RunName />}
        {open?.summary.overview.simulated && <span class="tag tag-medium">{t('Simulated data', '模拟数据')}</span>}
        <div class="actions">
          {open && <JobActions />}
          <button type="button" class="quiet" lang={t('zh-CN', 'en')} onClick={switchLang}>
            {t('中文', 'English')}
          </button>
          <button type="button" class="quiet" onClick={switchTheme}>
            {theme.value === 'light' ? t('Dark', '深色') : t('Light', '浅色')}
          </button>
        </div>
      </div>
      {open && <ViewLinks />}
    </header>
  );
}

function RunName() {
  const run = useOpenRun();
  if (!run) return null;
  return (
    <span class="run-name muted ellipsis" title={run}>
      {run.replace(`${job.value?.name}/`, '')}
    </span>
  );
}

function JobActions() {
  return (
    <>
      <button type="button" onClick={pickFolder}>
        {t('Open folder', '打开文件夹')}
      </button>
      <button type="button" onClick={pickFiles}>
        {t('Open files', '打开文件')}
      </button>
      {!job.value?.reportOnly && <ExportButton />}
      <ShareButton />
    </>
  );
}

function ViewLinks() {
  return (
    <nav class="views" aria-label={t('Views', '视图')}>
      {VIEWS.map((view) => (
        <a key={view.id} href={href(backToView(view.id))} aria-current={view === currentView() ? 'page' : undefined}>
          {view.name()}
        </a>
      ))}
    </nav>
  );
}
