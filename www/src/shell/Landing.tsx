import { t } from '../i18n';
import { hasExample, openExample } from '../job/example';
import { CaptureGuide } from './CaptureGuide';
import { pickFiles, pickFolder } from './Pickers';

export function Landing() {
  return (
    <div class="landing">
      <section class="hero">
        <h2>{t('Drop an Ascend NPU profile here', '将昇腾 NPU 性能数据拖到这里')}</h2>
        <p>
          {t(
            'A *_ascend_pt or PROF_* folder, a folder of many ranks, or an archive of them. Also GPU traces, memory snapshots and msprof op results.',
            '可以是 *_ascend_pt 或 PROF_* 文件夹、包含多个 Rank 的文件夹，或它们的压缩包。也支持 GPU trace、内存快照和 msprof op 结果。',
          )}
        </p>
        <div class="actions">
          <button type="button" class="primary" onClick={pickFolder}>
            {t('Open folder', '打开文件夹')}
          </button>
          <button type="button" onClick={pickFiles}>
            {t('Open files', '打开文件')}
          </button>
          {hasExample && (
            <>
              <button type="button" onClick={() => openExample('training')}>
                {t('Try an example', '试用示例')}
              </button>
              <button type="button" onClick={() => openExample('serving')}>
                {t('MoE serving example', 'MoE 推理示例')}
              </button>
            </>
          )}
        </div>
        <p class="muted">
          {t(
            'Nothing is uploaded: the files are read here and never leave your browser.',
            '不会上传任何内容：文件只在本地读取，不会离开你的浏览器。',
          )}
        </p>
      </section>
      <CaptureGuide />
    </div>
  );
}
