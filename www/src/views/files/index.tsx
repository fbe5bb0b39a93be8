import { Loaded } from '../../components/Loaded';
import { DATA_KINDS, kindName, Missing } from '../../components/Missing';
import { NoticeList } from '../../components/Notices';
import { OtherRuns } from '../../components/OtherRuns';
import { Panel } from '../../components/Panel';
import { Stats } from '../../components/Stats';
import { bytesColumn, countColumn } from '../../components/table/columns';
import { type ListColumn, ListTable } from '../../components/table/ListTable';
import { bytes, count, UNKNOWN } from '../../format';
import { say, t } from '../../i18n';
import { openJob } from '../../job/state';
import { useCall } from '../../job/useCall';
import type { FileStatus, Notice, RankSources } from '../../worker/bindings';

const STATE_TONES = { read: 'good', ignored: 'plain', damaged: 'high' };

function stateName(state: FileStatus['state']): string {
  return { read: t('Read', '已读取'), ignored: t('Ignored', '已忽略'), damaged: t('Damaged', '已损坏') }[state];
}

function fileName(path: string | null): string | null {
  return path?.split('/').at(-1) ?? null;
}

function folderName(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

export default function FilesView() {
  const { notices } = openJob().summary.report;
  return (
    <Loaded answer={useCall('files')}>
      {({ files, ranks }) => (
        <>
          <Totals files={files} />
          <OtherRuns />
          <Sources ranks={ranks} />
          {notices.length > 0 && <Notices notices={notices} />}
          <FileList files={files} />
        </>
      )}
    </Loaded>
  );
}

function Totals({ files }: { files: FileStatus[] }) {
  const states = (['read', 'ignored', 'damaged'] as const).map((state): [string, string] => [
    stateName(state),
    count(files.filter((file) => file.state === state).length),
  ]);
  const size = bytes(files.reduce((sum, file) => sum + file.bytes, 0));
  return <Stats items={[[t('Files', '文件数'), count(files.length)], [t('Size', '大小'), size], ...states]} />;
}

function Sources({ ranks }: { ranks: RankSources[] }) {
  const kinds = DATA_KINDS.filter((kind) => ranks.some((row) => row.sources[kind]));
  const absent = DATA_KINDS.filter((kind) => !kinds.includes(kind));
  const columns: ListColumn<RankSources>[] = [
    { header: 'Rank', value: (row) => row.rank },
    ...kinds.map((kind) => ({
      header: kindName(kind),
      value: (row: RankSources) => fileName(row.sources[kind] ?? null),
    })),
  ];
  return (
    <Panel
      title={t('Data by rank', '各 Rank 的数据')}
      note={t(`The source of each kind of data; ${UNKNOWN} means none.`, `各类数据的来源；${UNKNOWN} 表示没有。`)}
    >
      <ListTable id="sources" label={t('Sources', '数据来源')} columns={columns} rows={ranks} visible={8} />
      {absent.length > 0 && (
        <details>
          <summary>
            {t('On no rank: ', '所有 Rank 都没有：')}
            {absent.map(kindName).join(t(', ', '、'))}
          </summary>
          <div class="columns">
            {absent.map((kind) => (
              <Missing key={kind} kind={kind} />
            ))}
          </div>
        </details>
      )}
    </Panel>
  );
}

function Notices({ notices }: { notices: Notice[] }) {
  const columns: ListColumn<Notice>[] = [
    { header: t('Kind', '类型'), value: (notice) => notice.kind },
    { header: 'Rank', value: (notice) => notice.rank },
    countColumn(t('Count', '数量'), (notice) => notice.count),
    { header: t('Message', '说明'), value: (notice) => say(notice.message), grow: true },
    { header: t('File', '文件'), value: (notice) => fileName(notice.file) },
  ];
  return (
    <Panel title={t('Notices', '提示')}>
      <NoticeList notices={notices} />
      {new Set(notices.map((notice) => notice.kind)).size < notices.length && (
        <ListTable label={t('Notices', '提示')} file="notices" columns={columns} rows={notices} visible={8} />
      )}
    </Panel>
  );
}

function FileList({ files }: { files: FileStatus[] }) {
  const columns: ListColumn<FileStatus>[] = [
    {
      header: t('State', '状态'),
      value: (file) => stateName(file.state),
      render: (file) => <span class={`tag tag-${STATE_TONES[file.state]}`}>{stateName(file.state)}</span>,
      width: 100,
    },
    { header: 'Rank', value: (file) => file.rank },
    { header: t('Folder', '文件夹'), value: (file) => folderName(file.path), grow: true, width: 200 },
    { header: t('File', '文件'), value: (file) => fileName(file.path) },
    bytesColumn(t('Size', '大小'), (file) => file.bytes),
    { header: t('Use, or why not', '用途或原因'), value: (file) => say(file.note), grow: true },
  ];
  return (
    <Panel title={t('All files', '全部文件')}>
      <ListTable label={t('All files', '全部文件')} file="files" columns={columns} rows={files} visible={16} />
    </Panel>
  );
}
