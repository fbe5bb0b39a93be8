import { t } from '../i18n';

/** The kinds of time, with the one name and colour that each has on every view. */
export function timeKinds() {
  return {
    compute: { label: t('Compute', '计算'), color: 'compute' },
    overlapped: { label: t('Overlapped', '计算通信重叠'), color: 'overlapped' },
    transfer: { label: t('Transfer', '传输'), color: 'transfer' },
    waiting: { label: t('Waiting', '等待'), color: 'waiting' },
    unsplit: { label: t('Exposed comm.', '未掩盖通信'), color: 'comm' },
    idle: { label: t('Idle', '空闲'), color: 'idle' },
  };
}
