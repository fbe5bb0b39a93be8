import type { Ref } from 'preact';
import { t } from '../../i18n';

export function Help({ dialog }: { dialog: Ref<HTMLDialogElement> }) {
  const keys = [
    ['W, S', t('Zoom in and out at the pointer', '以指针为中心放大、缩小')],
    ['A, D', t('Move left and right', '左移、右移')],
    [t('Ctrl + wheel', 'Ctrl + 滚轮'), t('Zoom', '缩放')],
    [t('Shift or Ctrl + drag', 'Shift 或 Ctrl + 拖动'), t('Move; so does dragging the ruler', '平移；也可拖动时间轴')],
    [t('Click', '单击'), t('Select a slice', '选中切片')],
    [t('Drag', '拖动'), t('Select a range of those lanes, for totals', '框选时间范围和泳道，查看统计')],
    ['← → ↑ ↓', t('Select the next slice that way', '选中该方向上相邻的切片')],
    ['F', t('Fit the selection, or else everything', '适应选中内容；未选中时显示全部')],
    ['0', t('Show everything', '显示全部')],
    ['M', t('Mark the selection, or remove its mark', '标记选中内容，或取消标记')],
    ['/', t('Search the opened ranks', '在已展开的 Rank 中搜索')],
    ['Enter, Shift + Enter', t('The next and the previous match', '下一个、上一个匹配项')],
    ['Esc', t('Select nothing', '取消选中')],
    ['?', t('This help', '显示本帮助')],
  ];
  return (
    <dialog ref={dialog} aria-labelledby="timeline-keys">
      <form method="dialog" class="stack">
        <h2 id="timeline-keys">{t('Keys', '快捷键')}</h2>
        <dl class="facts">
          {keys.map(([key, action]) => (
            <div key={key}>
              <dt>{key}</dt>
              <dd>{action}</dd>
            </div>
          ))}
        </dl>
        <div class="actions">
          <button type="submit">{t('Close', '关闭')}</button>
        </div>
      </form>
    </dialog>
  );
}
