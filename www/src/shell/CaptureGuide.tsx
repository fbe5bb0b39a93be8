import { useState } from 'preact/hooks';
import { Code } from '../components/Code';
import { t } from '../i18n';
import { CAPTURE_RECIPES } from './captureRecipes';

export function CaptureGuide() {
  const [shown, show] = useState(CAPTURE_RECIPES[0]);
  return (
    <section class="panel">
      <h2>{t('How to capture a profile', '如何采集性能数据')}</h2>
      <p class="muted">
        {t(
          'Capture a few steps on every rank: telling who holds the job up takes all members of a group. Then drop ./profile.',
          '请在所有 Rank 上采集几个 step：定位快慢卡需要通信域内的全部成员。然后拖入 ./profile。',
        )}
      </p>
      <div class="tabs">
        {CAPTURE_RECIPES.map((recipe) => (
          <button key={recipe.name} type="button" aria-pressed={recipe === shown} onClick={() => show(recipe)}>
            {recipe.name}
          </button>
        ))}
      </div>
      <Code>{shown.code}</Code>
      <p class="muted">{t(...shown.note)}</p>
    </section>
  );
}
