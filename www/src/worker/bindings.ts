// The calls of `src/calls/` and their types. `UPDATE_DOCS=1 cargo test reference_is_current` writes this file.
// Generated from here on.

export interface Calls {
  summary(): Summary;
  overview(step: number | null): Overview;
  files(): FilesView;
  other_runs(): Array<Run>;
  operators(rank: number | null): OperatorsView | null;
  rank_memory(rank: number | null): RankMemory | null;
  op_results(rank: number | null, run: number | null): OpResultsView | null;
  link_map(request: LinkMapRequest): LinkMap;
  bandwidths(): Bandwidths;
  cluster(): ClusterView;
  strategy(): Strategy | null;
  arrivals(rank: number, row: number): Array<Arrival>;
  collective_focus(rank: number, row: number): Focus | null;
  model(rank: number | null): ModelView | null;
  step_scope(): StepScope;
  set_step_scope(scope: StepScope): null;
  hints(): Hints;
  set_hints(hints: Hints): null;
  schema(): Array<TableInfo>;
  page(source: TableSource, offset: number, count: number, cancel_token: string): Page;
  csv(source: TableSource, offset: number, count: number, cancel_token: string): Bytes;
  timeline_outline(): Outline;
  timeline_lanes(rank: number): RankLanes | null;
  timeline_frame(request: FrameRequest): Bytes;
  timeline_details(id: SliceId): Details | null;
  timeline_locate(rank: number, from: number, to: number): Place | null;
  timeline_closest_host_call(rank: number, from: number, to: number): Place | null;
  timeline_neighbour(id: SliceId, backward: boolean): Place | null;
  timeline_problem(rank: number): Text | null;
  timeline_search(ranks: Array<number>, search: Search): Match | null;
  timeline_totals(lanes: Array<[number, string]>, from: number, to: number): Totals;
  link(address_length: number): string;
  pack(options: PackOptions, cancel_token: string): Bytes;
  markdown(lang: Lang): string;
  kept_texts(summary: boolean): KeptTexts;
  totals(): Bytes;
  compare(baseline: Bytes, kind: StepKind | null): Comparison;
  open_link(link: string): Summary;
  link_markdown(link: string, lang: Lang): string;
  examples(): Array<Example>;
}

/**
 * What is alive at one moment.
 */
export type AliveMemory = { moment: SnapshotMoment, bytes: number,
/**
 * Source lines by falling size; none stands for blocks without a stack.
 */
lines: Array<[string | null, number]>,
/**
 * The tree of calls, each before those that it makes. What it lacks of `bytes` has no stack, or a small one.
 */
calls: Array<CallNode>, };

/**
 * Which rows and columns to show, and in what order.
 */
export type Arrangement = {
/**
 * All of them if empty.
 */
columns?: Array<number>, sort?: Sort | null,
/**
 * A row must hold each of them in a shown column.
 */
words?: Array<SearchWord>, conditions?: Array<Condition>, };

/**
 * One member of a collective, on the common clock and from the first arrival.
 */
export type Arrival = { rank: number, row: number, name: string, start_us: number, dur_us: number, wait_us: number | null, transfer_us: number | null, is_last: boolean, };

/**
 * All transfers of about one size over one transport.
 */
export type BandwidthPoint = { transport: string,
/**
 * The mean size.
 */
bytes: number, transfers: number, gbps: number, lowest_rank: number, lowest_gbps: number, };

export type Bandwidths = { points: Array<BandwidthPoint>, nominal: Array<Nominal>, nominal_source: Text, };

/**
 * What sets the least time of a kernel.
 */
export type Bound = "compute" | "memory" | "latency";

/**
 * The time of one line in the job's mean step.
 */
export type BudgetLine = { line: Line, time_us: number,
/**
 * The place, among the report's findings, of the one that claims the most of it.
 */
finding: number | null, };

export type Bytes = Uint8Array<ArrayBuffer>;

export type CallNode = { frame: string, depth: number,
/**
 * With the calls below it.
 */
bytes: number, is_source: boolean, };

/**
 * One capture that can be given to a reader.
 */
export type CaptureSize = {
/**
 * The bytes that each pass covers.
 */
preview: number | null, whole: number | null, paths: Array<string>, };

/**
 * What a kernel computes.
 */
export type Category = "other" | "attention" | "matmul" | "convolution" | "experts" | "routing" | "norm" | "rope" | "activation" | "elementwise" | "kv-cache" | "quantisation" | "layout" | "embedding" | "sampling" | "loss" | "optimizer" | "communication";

export type CategoryTime = { category: Category, label: Text, calls: number, time_us: number, };

/**
 * One kind of work in both runs, per step and rank.
 */
export type Change = { name: string,
/**
 * A kernel's shapes and data types, a collective's group, a host call's layer; may be empty.
 */
detail: string, base_us: number, new_us: number, change_us: number,
/**
 * `new_us` over `base_us`.
 */
ratio: number | null, base_calls: number, new_calls: number, };

/**
 * The result of one rule, whether it found anything or not.
 */
export type Check = { rule: string, status: Status, variant: string | null, figures: { [key in string]: number },
/**
 * What was measured, or for a skipped check the capture setting that would supply its data.
 */
reason: Text,
/**
 * For a fired check without a finding of its own, the rule whose finding claims the same time.
 */
explained_by: string | null, };

export type ClockRow = { rank: number, host: string | null, reference_rank: number, offset_us: number, residual_us: number, };

export type ClusterView = { layout: Layout | null, ranks: Array<RankTotal>, groups: Array<GroupTotal>, dimensions: Array<DimensionTotal>, clocks: Array<ClockRow>, forecast: Forecast | null,
/**
 * The collectives with the longest wait, longest first.
 */
worst_collectives: Array<CollectiveRow>,
/**
 * `None` if no rank ran experts.
 */
expert_map: ExpertMap | null, };

/**
 * One collective, known by the rank that waited longest in it and its row there.
 */
export type CollectiveRow = { rank: number, row: number, name: string, step: number | null, last_rank: number | null, wait_us: number, };

/**
 * A column's name, type and meaning.
 */
export type ColumnInfo = { name: string, kind: Kind, doc: string, };

/**
 * Communication time of one rank in one step, split; `None` where members are absent or unknown.
 */
export type CommTime = { total_us: number, wait_us: number | null, transfer_us: number | null,
/**
 * The parts in which no kernel ran.
 */
exposed_us: number, exposed_wait_us: number | null, exposed_transfer_us: number | null, };

export type Comparison = { verdict: Verdict, headline: Text,
/**
 * The kind of step that all else is about, if it is the same in both runs.
 */
step_kind: StepKind | null,
/**
 * False if the runs differ in their kind of step, layers, tokens, arithmetic or shapes; a note says how. Unknown
 * if nothing differs but a run has no shapes.
 */
same_work: boolean | null,
/**
 * What makes the runs hard to compare, and what could not be compared.
 */
notes: Array<Text>, step: StepShare | null,
/**
 * Their changes add up to the step's.
 */
parts: Array<StepShare>,
/**
 * The whole step, for each kind that both runs have.
 */
step_kinds: Array<StepShare>,
/**
 * The budget's lines of communication and idle time. This and the following tables hold what differs, by falling
 * size of change.
 */
lines: Array<StepShare>, operators: Array<OperatorChange>, modules: Array<OperatorChange>,
/**
 * Empty across vendors, like the shapes.
 */
kernel_types: Array<Change>, kernel_shapes: Array<Change>, collectives: Array<Change>, host_calls: Array<Change>, memory: Array<MemoryChange>,
/**
 * Of two memory snapshots.
 */
source_lines: Array<SourceLineChange>,
/**
 * Of two results of `msprof op`.
 */
op_kernels: Array<OpKernelChange>, findings: Array<FindingChange>, };

/**
 * A condition on one column, which need not be shown.
 */
export type Condition = { column: number, op: ConditionOp,
/**
 * It is read as the column's type, and text matches in any letter case. `None` is NULL.
 */
value: string | null, };

export type ConditionOp = "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "contains";

export type CorePipes = { block: number, core: string, time_us: number | null,
/**
 * One for each of the view's pipes.
 */
ratios: Array<number | null>, };

/**
 * A kind of data that a capture may or may not hold.
 */
export type DataKind = "steps" | "kernels" | "tasks" | "host_calls" | "collectives" | "comm_tasks" | "links" | "memory" | "allocations" | "static_memory";

export type Details = { place: Place,
/**
 * The known columns of its row, under their SQL names.
 */
fields: Array<[string, Value]>,
/**
 * The recorded Python stack, or else the host calls around its launch; innermost first.
 */
stack: Array<string>,
/**
 * The framework operator that asked for it, then the call that launched it.
 */
launched_by: Array<Place>,
/**
 * The first of the device work that this host call launched.
 */
launched: Array<Place>,
/**
 * The same collective on every rank that has it.
 */
peers: Array<Peer>, };

/**
 * All groups of one role, as a mean over the ranks in them.
 */
export type DimensionTotal = { role: string | null, groups: number, time: CommTime, };

/**
 * A query that runs on any job.
 */
export type Example = { title: Text, sql: string, };

/**
 * One layer of one stage.
 */
export type ExpertLayer = { stage: number | null, layer: number,
/**
 * In the order of the map's ranks; `None` for those of other stages.
 */
experts_us: Array<number | null>,
/**
 * The largest of those over their mean; `None` for one rank.
 */
peak_ratio: number | null, };

/**
 * Each rank's time in each layer's experts, as a mean over the steps.
 */
export type ExpertMap = { ranks: Array<number>, layers: Array<ExpertLayer>, };

export type FailedRequest = { event: number, request_bytes: number, largest_free_bytes: number, pool_free_bytes: number, device_free_bytes: number | null, };

/**
 * Why something could not be done, in words for the user.
 */
export type Failure = { message: Text,
/**
 * From a failed opening: what was wrong with the files.
 */
notices?: Array<Notice>, };

export type Fate = "came" | "went" | "stayed" | "unchecked";

/**
 * What became of a dropped file.
 */
export type FileState = "ignored" | "read" | "damaged";

/**
 * One line of the Files view.
 */
export type FileStatus = { path: string, bytes: number, rank: number | null, state: FileState,
/**
 * What the file gave, or why it was ignored or is damaged.
 */
note: Text, };

export type FilesView = { files: Array<FileStatus>, ranks: Array<RankSources>, };

/**
 * One cause of lost time or of risk, with what to do about it.
 */
export type Finding = { rule: string, variant: string | null, severity: Severity,
/**
 * The lines of the step budget that its time lies in; none where time is not the point.
 */
lines: Array<Line>,
/**
 * The time at stake per step.
 */
time_us: number | null,
/**
 * The part of that time that a fix would save, where it can be estimated.
 */
cost_us: number | null,
/**
 * False where the capture only suggests the cause.
 */
confirmed: boolean,
/**
 * The ranks to act on, not their victims; ascending.
 */
ranks: Array<number>, figures: { [key in string]: number }, title: Text, advice: Text,
/**
 * A query that shows the rows behind the finding.
 */
evidence: string, focus: Focus | null, };

/**
 * A finding of either run or of both, in the words of the newer.
 */
export type FindingChange = { fate: Fate, rule: string, title: Text, base_cost_us: number | null, new_cost_us: number | null, };

/**
 * Where on the timeline a finding can be seen.
 */
export type Focus = {
/**
 * The ranks to open side by side; the times are on the first one's clock.
 */
ranks: Array<number>, start_ns: number, end_ns: number, };

/**
 * The replay's verdict on the whole job.
 */
export type Forecast = {
/**
 * The mean recorded length of the replayed steps.
 */
step_us: number,
/**
 * How far the replay of the unchanged job lies from the record, as a share of the step.
 */
error_ratio: number,
/**
 * Empty if the error is too large or collectives could not be split; `note` then says which.
 */
what_ifs: Array<WhatIf>,
/**
 * The step over the step with all work at its mean and all transfers at their median, both without host gaps.
 */
slowdown: number | null,
/**
 * How to read the figures.
 */
note: Text, };

export type FrameRequest = { from: number, to: number, width: number,
/**
 * The rank, lane key and depth of each row.
 */
rows: Array<[number, string, number]>, };

/**
 * The framework whose profiler made the capture.
 */
export type Framework = "pytorch" | "mindspore";

export type GraphMemory = { graph_id: number, model_name: string, total_bytes: number | null,
/**
 * Node index and live bytes, wherever the sum changes.
 */
curve: Array<[number, number]>, peak: [number, number], blocks_at_peak: number,
/**
 * The largest of them: operator and bytes.
 */
largest: Array<[string, number]>, };

export type GroupTotal = {
/**
 * In decimal.
 */
id: string, role: string | null, role_inferred: boolean,
/**
 * Its known members, captured or not.
 */
ranks: Array<number>, size: number | null, captured: number, complete: boolean,
/**
 * Per member and step.
 */
collectives: number, time: CommTime,
/**
 * What one member sends, over the transfer time.
 */
bus_gbps: number | null, };

/**
 * The name and type of a result's column.
 */
export type Heading = { name: string, kind: Kind, };

/**
 * What the user states about the job where the capture does not say, or says wrongly.
 */
export type Hints = {
/**
 * How many ranks the job has.
 */
world_size: number | null,
/**
 * How many members a group has, by its id in decimal.
 */
group_sizes: { [key in string]: number },
/**
 * The parallel sizes, with ranks in Megatron's order: tensor, context, data, pipeline.
 */
layout: ParallelSizes | null,
/**
 * The bandwidth of a device's memory, for the roofline.
 */
memory_gbps: number | null, };

/**
 * Why a device ran neither a kernel nor a collective.
 */
export type IdleCause = "unknown" | "launch" | "sync" | "compile" | "gc" | "data" | "allocate" | "pause" | "profiler" | "copy" | "queued" | "setup" | "host-communication";

/**
 * The part of a step's idle time that has one cause.
 */
export type IdleShare = { cause: IdleCause, label: Text,
/**
 * The mean per step.
 */
idle_us: number, };

/**
 * What kind of thing was opened, which decides how missing data could be had.
 */
export type InputKind = "profile" | "gpu-trace" | "snapshot" | "op-results";

/**
 * A change to the whole job.
 */
export type JobChange = "balanced" | "perfect-overlap" | "no-host-gaps" | "no-bubble";

/**
 * How the job is divided among its ranks.
 */
export type JobLayout = {
/**
 * Such as `PP 2 × DP 2`, and where it comes from unless the capture records it.
 */
sizes: Text,
/**
 * Whether the findings rest on what the user said, not on the capture.
 */
is_stated: boolean, };

/**
 * The free text that stays in what is shared, for the sender to look through.
 */
export type KeptTexts = {
/**
 * The frames of the user's own code.
 */
scripts: Array<string>,
/**
 * The frames of libraries.
 */
libraries: Array<string>,
/**
 * Of operators, marks and modules.
 */
names: Array<string>, };

/**
 * A row of `kernel_groups`.
 */
export type KernelGroupView = { op_type: string | null, category: Category | null, core: string | null, input_shapes: string | null, input_dtypes: string | null, other_shapes: boolean, runs: number, total_us: number, p50_us: number, p99_us: number, pipe: Pipe | null, pipe_ratio: number | null, tflops: number | null, peak_ratio: number | null, flops: number | null, bytes: number | null, gbps: number | null, bound: Bound | null, floor_us: number | null, module: string | null, source: string | null, };

/**
 * The SQL type of a column.
 */
export type Kind = "int" | "float" | "text" | "bool";

/**
 * The steps of one kind, with each step's time as the mean over the ranks.
 */
export type KindTotal = { kind: StepKind, steps: number, median_us: number, p99_us: number, total_us: number, };

export type LaneInfo = {
/**
 * Unique within the rank, and free of commas and colons so that it can be listed in an address.
 */
key: string, kind: LaneKind,
/**
 * What tells it from others of its kind; empty where that is unknown.
 */
name: string, rows: number,
/**
 * A counter's highest reading, in kB or MHz.
 */
peak: number | null, };

/**
 * In the order in which they are shown.
 */
export type LaneKind = "overlap" | "steps" | "phases" | "layers" | "stream" | "group" | "graph_comm" | "dpu" | "thread" | "allocated" | "reserved" | "frequency" | "plane" | "control_stream";

/**
 * A language of the page and the findings.
 */
export type Lang = "en" | "zh";

export type LayerKernelTime = { position: number, op_type: string | null, category: Category, input_shapes: string | null, calls: number, call_us: number, step_us: number, p99_us: number, bound: Bound | null, };

/**
 * How a step's kernels divide into the layers and what lies before and after them.
 */
export type LayerStack = { layers: number, micro_batches: number, head_us: number, layers_us: number, tail_us: number, };

export type LayerTime = { layer: number, variant: number, kernels: number, p50_us: number, p99_us: number,
/**
 * Its median over that of the typical layer.
 */
typical_ratio: number | null,
/**
 * In its kernels, or in its time.
 */
differs: boolean, };

export type LayerVariant = { variant: number, layers: Array<number>, kernels: Array<LayerKernelTime>, };

/**
 * How the job is divided among its ranks.
 */
export type Layout = { source: LayoutSource, sizes: ParallelSizes, };

/**
 * Where a layout comes from.
 */
export type LayoutSource = "inferred" | "recorded" | "stated";

/**
 * One line of the step budget. It is stored as `part/name`, such as `waiting/slow-rank`.
 */
export type Line = string;

export type LineGrowth = { source: string, bytes: number,
/**
 * For a line that keeps memory pass after pass.
 */
leak_passes: number | null, };

/**
 * All traffic from one block of ranks to another.
 */
export type LinkCell = { row: number, column: number, bytes: number,
/**
 * That of the slowest pair, so that one slow link shows in any block; `None` for too little traffic.
 */
gbps: number | null,
/**
 * Whether one of its links is much slower than others of its kind.
 */
is_slow: boolean, };

export type LinkMap = { transports: Array<string>,
/**
 * The first and last rank of each row.
 */
senders: Array<[number, number]>,
/**
 * The first and last rank of each column.
 */
receivers: Array<[number, number]>, cells: Array<LinkCell>,
/**
 * Links left out because their receiver is not known.
 */
unplaced: number, };

/**
 * Which part of the map to draw.
 */
export type LinkMapRequest = {
/**
 * Without it, all of them.
 */
transport: string | null,
/**
 * The first and last rank of an axis; without it, all ranks.
 */
senders: [number, number] | null, receivers: [number, number] | null, };

export type Match = { place: Place,
/**
 * From 1, in time order.
 */
position: number, total: number, };

/**
 * What the two sides of a row have in common.
 */
export type MatchedBy = "shape" | "operator" | "module" | "category" | "nothing";

/**
 * The highest peak of any rank, in both runs.
 */
export type MemoryChange = {
/**
 * `allocated`, `reserved`, `process` or `static_graph`.
 */
kind: string, label: Text, base_bytes: number, new_bytes: number, change_bytes: number, };

/**
 * A value that holds from each point to the next.
 */
export type MemoryCurve = { label: Text,
/**
 * µs on the timeline's clock, and MB.
 */
points: Array<[number, number]>, };

/**
 * A named amount of memory.
 */
export type MemoryPart = { label: Text, size_mb: number, };

/**
 * One rank's memory.
 */
export type MemoryView = { curves: Array<MemoryCurve>,
/**
 * The pool's peak, as a point of its allocated curve.
 */
peak: [number, number] | null,
/**
 * Where the timeline has the peak, in ns from the job's origin; none if the samples are on another clock.
 */
peak_ns: number | null,
/**
 * Who held the peak; the parts add up to it.
 */
owners: Array<MemoryPart>,
/**
 * The most that each CANN module held, or without modules each pool.
 */
components: Array<MemoryPart>,
/**
 * The rules that find something on this rank.
 */
verdict_rules: Array<string>,
/**
 * Their titles, or that nothing is wrong; `None` where nothing could be judged.
 */
verdict: Text | null, };

/**
 * The outermost way in which the job is split.
 */
export type Mode = "single" | "data" | "model" | "pipeline";

/**
 * Times are per step, over the steps within the scope.
 */
export type ModelView = { rank: number,
/**
 * All of the rank's steps.
 */
steps: Array<StepBar>, step_us: number | null, kernel_us: number,
/**
 * The median.
 */
tokens: number | null, graph_ratio: number | null, layer_stack: LayerStack | null,
/**
 * By falling time.
 */
categories: Array<CategoryTime>, passes: Array<PassLayers>,
/**
 * Each phase, followed by its modules, each after its parent.
 */
tree: Array<TreeRow>, utilisation: Utilisation | null, has_shapes: boolean, has_peak: boolean, };

export type Nominal = { chip: string, transport: string, gbps: number, };

/**
 * Damage or a gap in the input, counted and explained. The rest still opens.
 */
export type Notice = {
/**
 * A stable name such as `truncated-file`.
 */
kind: string, rank: number | null,
/**
 * The path within what was dropped.
 */
file: string | null,
/**
 * How many records, rows or ranks it is about.
 */
count: number, message: Text, };

export type OpCoresView = {
/**
 * The pipes that any core has, such as `aiv_mte2`.
 */
pipes: Array<string>, rows: Array<CorePipes>, paths: Array<PathTraffic>,
/**
 * L2 hits, then conflicts and waits, as shares.
 */
cache: Array<[Text, number]>, stalls: Array<[Text, number]>, };

/**
 * One kernel that `msprof op` measured in both runs.
 */
export type OpKernelChange = { name: string, base_us: number, new_us: number, change_us: number, ratio: number | null, base_bound: Text | null, new_bound: Text | null, };

/**
 * What sets the pace of a kernel that was measured core by core.
 */
export type OpLimit = "latency" | "compute" | "memory" | "scalar";

export type OpResultsView = { runs: Array<OpRunRow>,
/**
 * The run that is shown core by core.
 */
run: number, verdict: Text | null,
/**
 * None where the run has no counters, or they did not come with a shared summary.
 */
cores: OpCoresView | null, };

export type OpRunRow = { run: number, round: number, folder: string, name: string | null, failed: boolean, dur_us: number | null,
/**
 * Against the same launch of the kernel in the last earlier round that has it.
 */
change_ratio: number | null, cores: number | null, bound: OpLimit | null, pipe: string | null, pipe_ratio: number | null, bandwidth_ratio: number | null, };

/**
 * The same work in both runs, per step and rank.
 */
export type OperatorChange = {
/**
 * The operator, the module's class or the category.
 */
name: string,
/**
 * The shapes, or the operators of each side; may be empty.
 */
detail: string, matched_by: MatchedBy, category: Category, base_us: number, new_us: number, change_us: number,
/**
 * `new_us` over `base_us`.
 */
ratio: number | null,
/**
 * Calls of operators.
 */
base_calls: number, new_calls: number, base_kernel_count: number, new_kernel_count: number,
/**
 * The costliest kernels.
 */
base_kernels: Array<string>, new_kernels: Array<string>, };

/**
 * Of the steps within the scope.
 */
export type OperatorsView = { rank: number,
/**
 * The number of steps that the totals cover.
 */
steps: number,
/**
 * The time of all its kernels.
 */
total_us: number,
/**
 * By falling time.
 */
types: Array<TypeTime>, groups: Array<KernelGroupView>, idle: Array<IdleShare>,
/**
 * As assumed for its chip.
 */
roofs: Roofs, stated_memory_gbps: number | null,
/**
 * What would help multiplications that only stream their weights.
 */
memory_bound_remark: Text | null, by_rank: TypesByRank, };

export type Outline = {
/**
 * The first and last time of any rank; `None` if nothing in the job has a time.
 */
extent: [number, number] | null, ranks: Array<RankOutline>, };

/**
 * With the report, all that the Overview shows. It names no host, user or path, so it can travel in a link.
 */
export type Overview = { ranks: number, kernels: number, collectives: number,
/**
 * The numbers of the steps, ascending; empty where the capture has none.
 */
steps: Array<number>,
/**
 * Whether the steps were found from the repeating kernel sequence rather than marked.
 */
steps_inferred: boolean, chip: string | null, framework: Framework | null, cann_version: string | null, profiler_level: number | null, layout: JobLayout | null, simulated: boolean, input: InputKind, what_ifs: WhatIfs | null,
/**
 * One per rank. A link may keep only some.
 */
times: Array<RankTime>, };

export type PackOptions = {
/**
 * Leaves the ranks' large tables out.
 */
summary: boolean, keep_identifiers: boolean, };

export type Page = { total: number, offset: number, window: Rows, };

/**
 * The parallel sizes that a training framework recorded; a size that it leaves out is 1.
 */
export type ParallelSizes = { tensor: number, pipeline: number, data: number, context: number, expert: number, world: number | null, };

/**
 * How much of a capture to read.
 */
export type Pass = "preview" | "whole";

/**
 * The layers in one phase.
 */
export type PassLayers = { phase: Phase, label: Text, layers: Array<LayerTime>,
/**
 * The typical layer first.
 */
variants: Array<LayerVariant>, };

/**
 * All cores together.
 */
export type PathTraffic = { path: string, bytes: number | null, gbps: number | null,
/**
 * A core's bandwidth over its limit.
 */
usage_ratio: number | null, };

export type PeakLoss = {
/**
 * A part of the step budget, `recompute`, `other-kernels` or `matrix-efficiency`.
 */
name: string, label: Text, ratio: number, };

/**
 * One rank's part in a collective. It comes from the summary, so a thousand peers cost no index.
 */
export type Peer = { id: SliceId, lane: string, start: number, end: number, wait: number | null, is_last: boolean, };

/**
 * The part of a training step that a kernel belongs to. Inference is all forward.
 */
export type Phase = "forward" | "backward" | "recompute" | "optimizer";

/**
 * A unit of an AI Core that works alongside the others.
 */
export type Pipe = "cube" | "vector" | "scalar" | "mte1" | "mte2" | "mte3" | "fixpipe";

/**
 * A slice and where it is drawn.
 */
export type Place = { id: SliceId, lane: string, depth: number, name: string, shade: Shade, start: number, end: number, };

export type RankLanes = { lanes: Array<LaneInfo>,
/**
 * Why there are only the lanes that the summary gives.
 */
problem: Text | null, };

export type RankMemory = { rank: number,
/**
 * Of all ranks that have one.
 */
peaks: Array<RankPeak>, snapshot: SnapshotView | null, pools: MemoryView | null,
/**
 * By falling peak.
 */
graphs: Array<GraphMemory>, };

export type RankOutline = { rank: number,
/**
 * How far its clock is ahead of the common one.
 */
offset: number, has_kernels: boolean, };

/**
 * The most that a rank's tensors held, and that its pool or else its process took.
 */
export type RankPeak = { rank: number, allocated_bytes: number | null, reserved_bytes: number | null, };

export type RankSources = { rank: number, folder: string, sources: { [key in DataKind]?: string }, };

/**
 * One rank's mean step, by the parts of its budget.
 */
export type RankTime = { rank: number, stage: number | null,
/**
 * `None` for a rank without step data.
 */
step_us: number | null,
/**
 * Includes `overlapped_us`.
 */
compute_us: number, overlapped_us: number, exposed_comm_us: number,
/**
 * The part of `exposed_comm_us` spent waiting for other ranks; the rest is transfer.
 */
exposed_wait_us: number | null, free_us: number, };

export type RankTotal = { rank: number, stage: number | null,
/**
 * Its exposed parts add up to the mean `exposed_comm_us` of the rank's steps.
 */
time: CommTime,
/**
 * Exposed waiting of all other ranks that leads back to this one.
 */
caused_wait_us: number | null,
/**
 * Idle time that ends when another rank arrives: waiting outside any collective.
 */
untraced_wait_us: number, };

/**
 * Everything that npulens has to say about a job.
 */
export type Report = {
/**
 * The mean step of `step_kind`, from start to start.
 */
step_us: number | null,
/**
 * The kind of step that the report is about.
 */
step_kind: StepKind | null,
/**
 * How the capture's steps divide among the kinds; the most frequent first.
 */
step_kinds: Array<KindTotal>,
/**
 * The model's operations over step time × peak; the mean over the ranks with shapes.
 */
mfu_ratio: number | null,
/**
 * The largest loss and any faulty rank or link, in a sentence or two.
 */
verdict: Text,
/**
 * Lines that add up to the step, by part and falling time.
 */
budget: Array<BudgetLine>,
/**
 * By falling [weight](Finding::weight_us).
 */
findings: Array<Finding>,
/**
 * Every rule, once.
 */
checks: Array<Check>, notices: Array<Notice>, };

/**
 * The most that the device can do.
 */
export type Roofs = {
/**
 * For 16-bit values.
 */
peak_tflops: number | null,
/**
 * No capture records the memory's bandwidth, so this is assumed from the chip.
 */
memory_gbps: number | null,
/**
 * Assumed likewise.
 */
l2_mb: number | null, };

export type RowOrigin = { "table": string } | { "query": string };

/**
 * A table of values. It serialises for JavaScript: rows as arrays, and integers beyond 2^53 as exact text.
 */
export type Rows = { columns: Array<Heading>, rows: (string | number | boolean | null)[][], };

/**
 * One profiling run among the files that were given.
 */
export type Run = {
/**
 * The path of its first file, which no other run has.
 */
id: string,
/**
 * The folder that holds all of it, and possibly other runs too.
 */
folder: string,
/**
 * The folders of its captures.
 */
captures: Array<string>,
/**
 * The ranks that its captures record; ascending.
 */
ranks: Array<number>,
/**
 * When it began, in Unix milliseconds.
 */
start_ms: number | null, };

export type Saving = { label: Text,
/**
 * Per step.
 */
saving_us: number, };

/**
 * The next or previous slice whose name holds a text, in any letter case.
 */
export type Search = { text: string,
/**
 * Where to search from: a time, and the slice that starts then if one is selected.
 */
time: number, slice: SliceId | null, backward: boolean, };

export type SearchWord = {
/**
 * Part of a text, in any letter case.
 */
text: string,
/**
 * What a number must equal, if the word reads as one.
 */
number: number | null, };

/**
 * How much a finding matters.
 */
export type Severity = "low" | "medium" | "high";

/**
 * What a slice's colour says. The page knows these by their order.
 */
export type Shade = "compute" | "overlapped" | "transfer" | "waiting" | "unsplit" | "idle" | "framework" | "runtime" | "other";

/**
 * Names one slice for as long as the job is the same.
 */
export type SliceId = { rank: number, source: Source, row: number, };

export type SnapshotMoment = "failure" | "peak" | "end";

export type SnapshotView = { verdict: Text, has_fault: boolean, events: number,
/**
 * Event and bytes.
 */
allocated: Array<[number, number]>, reserved: Array<[number, number]>, peak: [number, number] | null, start_bytes: number | null, end_bytes: number, reserved_bytes: number, largest_free_bytes: number, failure: FailedRequest | null,
/**
 * The moment that matters most comes first.
 */
moments: Array<AliveMemory>,
/**
 * The lines that hold more at the end than at the start, by falling growth.
 */
growth: Array<LineGrowth>, };

/**
 * NULLs come last either way, and ties keep their order.
 */
export type Sort = { column: number, descending: boolean, };

/**
 * Where a slice comes from. The page knows these by their order.
 */
export type Source = "kernel" | "task" | "collective" | "comm_task" | "host_call" | "dpu_task" | "dpu_hccl_task" | "graph_comm" | "step" | "overlap" | "counter" | "phase" | "layer";

/**
 * What one source line holds in two snapshots.
 */
export type SourceLineChange = {
/**
 * None for blocks without a stack.
 */
source: string | null,
/**
 * When each snapshot was taken.
 */
base_bytes: number, new_bytes: number, change_bytes: number,
/**
 * At each snapshot's peak.
 */
base_peak_bytes: number, new_peak_bytes: number, };

/**
 * How a rule ended.
 */
export type Status = "skipped" | "passed" | "fired";

export type StepBar = { step: number | null, kind: StepKind | null, time_us: number, tokens: number | null, graph_ratio: number | null, pause_us: number | null, is_in_scope: boolean, };

/**
 * What a step does. Steps of different kinds are never averaged.
 */
export type StepKind = "other" | "train" | "prefill" | "decode" | "mixed" | "warm-up";

/**
 * The steps that a report is about.
 */
export type StepScope = {
/**
 * `None` is the most frequent kind among `steps`.
 */
kind: StepKind | null,
/**
 * Step numbers; empty is all of them.
 */
steps: Array<{ start: number, end: number, }>, };

/**
 * A share of the step in both runs.
 */
export type StepShare = {
/**
 * Among the parts `category`, `compute`, `exposed_comm`, `free` or `other`; `step` for the whole; among the lines
 * the budget's part.
 */
kind: string,
/**
 * The stable name of a category, a line of the budget or a kind of step.
 */
name: string | null, label: Text, base_us: number, new_us: number, change_us: number,
/**
 * `new_us` over `base_us`.
 */
ratio: number | null,
/**
 * A smaller change arises by chance in more than one of twenty repeats. Unknown with one step in each run.
 */
noise_us: number | null, };

/**
 * The parallel strategy that the capture records.
 */
export type Strategy = { mode: Mode,
/**
 * Whether single operators are split over ranks.
 */
sharded: boolean,
/**
 * Whether several replicas exchange gradients.
 */
replicated: boolean,
/**
 * Whether the framework searched for the sharding itself.
 */
automatic: boolean,
/**
 * Whether it comes from a static graph rather than from a training framework's metadata.
 */
graph_mode: boolean, };

export type Summary = { overview: Overview,
/**
 * Each finding's focus counts from the origin.
 */
report: Report,
/**
 * By rule id.
 */
rule_names: { [key in string]: Text },
/**
 * By line of the report's budget, as `part/name`.
 */
line_names: { [key in string]: Text },
/**
 * Decimal text.
 */
origin_ns: string, };

/**
 * A table as the schema browser and the reference show it.
 */
export type TableInfo = { name: string, doc: string,
/**
 * `None` where counting would mean reading every rank's large tables.
 */
rows: number | null, columns: Array<ColumnInfo>, };

export type TableSource = { from: RowOrigin, arrangement: Arrangement, };

/**
 * A message in English and Simplified Chinese. Make one with [`text!`](crate::text).
 */
export type Text = { en: string, zh: string, };

/**
 * Of the parts of some slices that lie in the range, in nanoseconds.
 */
export type Total = { count: number,
/**
 * Time counts as often as there are slices in it.
 */
sum: number,
/**
 * Time counts once.
 */
union: number, };

export type Totals = {
/**
 * Steps, phases, layers and the overlap are derived from the other lanes, so they are left out of this and the next two.
 */
all: Total,
/**
 * With the rank and the lane's key.
 */
lanes: Array<[number, string, Total]>,
/**
 * Those with the largest sums, largest first.
 */
names: Array<[string, Total]>, unlisted_names: number,
/**
 * For each overlap lane, its rank and its time by shade.
 */
overlaps: Array<[number, Array<[Shade, number]>]>, };

export type TreeRow = {
/**
 * 0 for a phase.
 */
depth: number, name: Text, phase: Phase | null, self_us: number, total_us: number, };

/**
 * The time of one operator type, by the pipe that was busiest in it.
 */
export type TypeTime = { op_type: string | null, total_us: number, by_pipe: Array<[Pipe | null, number]>, };

/**
 * The costliest types on each rank that has kernels.
 */
export type TypesByRank = { ranks: Array<number>,
/**
 * Each type with its time per step on each of `ranks`.
 */
types: Array<[string, Array<number>]>, };

/**
 * One rank's mean step against its peak. The shares are of the peak over the whole step, and add up to 1.
 */
export type Utilisation = { mfu_ratio: number, peak_tflops: number, flops_per_step: number,
/**
 * From the peak down to `mfu_ratio`.
 */
losses: Array<PeakLoss>,
/**
 * The share in multiplications whose work is unknown. If there is any, `mfu_ratio` is too low.
 */
uncounted_ratio: number, };

export type Value = number | string;

export type Verdict = "slower" | "faster" | "within_noise" | "unchanged" | "unknown";

export type WhatIf = { change: JobChange, label: Text,
/**
 * Per step. Savings overlap, so they do not add up.
 */
saving_us: number, };

/**
 * What the replay says that changes to the whole job would save.
 */
export type WhatIfs = {
/**
 * Empty where estimates are withheld.
 */
savings: Array<Saving>,
/**
 * The replay's error and how to read the figures, or why there are none.
 */
note: Text, };
