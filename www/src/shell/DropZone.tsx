import { signal } from '@preact/signals';
import { t } from '../i18n';
import { droppedFiles } from '../job/dropped';
import { openFiles } from '../job/open';
import { loadWasm } from '../worker/locate';

const dragging = signal(false);

const carriesFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files') ?? false;

// A view with a drop target of its own stops these events from reaching the window.
addEventListener('dragover', (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  dragging.value = true;
});
addEventListener('drop', (event) => {
  if (!event.dataTransfer || !carriesFiles(event)) return;
  event.preventDefault();
  openFiles(droppedFiles(event.dataTransfer));
});
for (const type of ['dragleave', 'drop']) {
  addEventListener(type, () => (dragging.value = false), { capture: true });
}

// The module is fetched at the first sign of use. If that fails, opening tries again and reports it.
const used = new AbortController();
used.signal.addEventListener('abort', () => loadWasm().catch(() => {}));
for (const type of ['dragenter', 'pointerdown', 'keydown']) {
  addEventListener(type, () => used.abort(), { signal: used.signal });
}

/** The whole window takes a drop. */
export function DropZone() {
  return dragging.value ? <div class="drop-zone">{t('Drop to open', '松开即可打开')}</div> : null;
}
