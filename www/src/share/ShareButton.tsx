import { useState } from 'preact/hooks';
import { t } from '../i18n';
import { ShareDialog } from './ShareDialog';

export function ShareButton() {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="primary" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {t('Share', '分享')}
      </button>
      {isOpen && <ShareDialog onClose={() => setOpen(false)} />}
    </>
  );
}
