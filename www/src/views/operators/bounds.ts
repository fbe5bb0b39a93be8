import { t } from '../../i18n';
import type { Bound } from '../../worker/bindings';

export function boundName(bound: Bound): string {
  return { compute: t('compute', '算力'), memory: t('memory', '访存'), latency: t('latency', '启动开销') }[bound];
}
