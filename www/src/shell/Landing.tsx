import { Code } from '../components/Code';
import { t } from '../i18n';
import { hasExample, openExample } from '../job/example';
import { pickFiles, pickFolder } from './Pickers';

const PYTORCH = `from torch_npu import profiler as p

with p.profile(
    activities=[p.ProfilerActivity.CPU, p.ProfilerActivity.NPU],
    schedule=p.schedule(wait=0, warmup=1, active=3, repeat=1, skip_first=10),
    on_trace_ready=p.tensorboard_trace_handler("./profile"),
    experimental_config=p._ExperimentalConfig(profiler_level=p.ProfilerLevel.Level1),
    record_shapes=True,
) as prof:
    for batch in loader:
        train_step(batch)
        prof.step()`;

const MSPROF = `msprof --output=./profile --task-time=l1 \\
    python train.py`;

export function Landing() {
  return (
    <div class="landing">
      <section class="hero">
        <h2>{t('Drop an Ascend NPU profile here', '将昇腾 NPU 性能数据拖到这里')}</h2>
        <p>
          {t(
            'A *_ascend_pt or PROF_* folder, a folder of many ranks, or an archive of them.',
            '可以是 *_ascend_pt 或 PROF_* 文件夹、包含多个 Rank 的文件夹，或它们的压缩包。',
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
            <button type="button" onClick={openExample}>
              {t('Try an example', '试用示例')}
            </button>
          )}
        </div>
        <p class="muted">
          {t(
            'Nothing is uploaded: the files are read here and never leave your browser.',
            '不会上传任何内容：文件只在本地读取，不会离开你的浏览器。',
          )}
        </p>
      </section>
      <section class="panel">
        <h2>{t('How to capture a profile', '如何采集性能数据')}</h2>
        <p class="muted">
          {t(
            'Capture a few steps on every rank: telling who holds the job up takes all members of a group. Then drop ./profile.',
            '请在所有 Rank 上采集几个 step：定位快慢卡需要通信域内的全部成员。然后拖入 ./profile。',
          )}
        </p>
        <h3>PyTorch</h3>
        <Code>{PYTORCH}</Code>
        <h3>{t('Any program', '任意程序')}</h3>
        <Code>{MSPROF}</Code>
      </section>
    </div>
  );
}
