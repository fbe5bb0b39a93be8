//! The kinds of raw file: those that are read, and those that are known and not needed.

use crate::model::Text;
use crate::text;

macro_rules! kinds {
    ($($kind:ident: $($name:literal)|+ => $en:literal, $zh:literal;)+) => {
        /// A kind of series that is read.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($kind,)+ }

        impl Kind {
            /// `name` is without `aging.`, the device number and the slice.
            pub fn named(name: &str) -> Option<Kind> {
                match name {
                    $($($name)|+ => Some(Kind::$kind),)+
                    _ => None,
                }
            }

            pub fn description(self) -> Text {
                match self {
                    $(Kind::$kind => text!($en, $zh),)+
                }
            }
        }
    };
}

kinds! {
    HashDictionary: "additional.hash_dic" => "Names of operators and groups", "算子与通信域名称";
    TypeDictionary: "additional.type_info_dic" => "Names of calls and task types", "接口与任务类型名称";
    Api: "api_event.data" => "Host calls", "Host 侧调用";
    TaskTrack: "compact.task_track" => "Task launches", "任务下发";
    TaskTrackV2: "compact.task_track_v2" => "Task launches", "任务下发";
    NodeBasicInfo: "compact.node_basic_info" => "Operator types", "算子类型";
    TensorInfo: "additional.tensor_info" => "Operator shapes", "算子 Shape";
    ContextIds: "additional.context_id_info" => "FFTS+ contexts", "FFTS+ 上下文";
    ExpandedStreams: "compact.expand_stream_spec" => "The form of stream ids", "Stream ID 格式";
    HcclOp: "compact.hccl_op_info" => "Collective calls", "通信算子";
    HcclTask: "additional.hccl_info" => "Tasks of collectives", "通信任务";
    AicpuGroups: "additional.mc2_comm_info" => "Groups driven by the AI CPU", "AI CPU 展开的通信域";
    DpuHcclTask: "additional.dpu_hccl_info" => "DPU communication tasks", "DPU 通信任务";
    DpuTrack: "compact.dpu_track" => "DPU kernels", "DPU 算子";
    StaticMemory: "additional.static_op_mem" => "Static graph memory", "静态图内存";
    TaskMemory: "additional.task_memory_info" => "Graph engine allocations", "GE 内存申请";
    CaptureStream: "compact.capture_stream_info" => "Streams of captured graphs", "捕获图的 Stream";
    CaptureStreamV2: "compact.capture_stream_info_v2" => "Streams of captured graphs", "捕获图的 Stream";
    CaptureOp: "additional.capture_op_info" => "Operators of captured graphs", "捕获图的算子";
    CaptureOpVariable: "variable.capture_op_info" => "Operators of captured graphs", "捕获图的算子";
    Marks: "additional.msproftx" => "User marks", "用户打点";
    Stars: "stars_soc.data" => "Task times", "任务耗时";
    Hwts: "hwts.data" | "hwts.aiv_data" => "Task times", "任务耗时";
    Scheduler: "ts_track.data" => "Step marks and scheduler notes", "迭代打点与调度记录";
    Aicpu: "aicpu.data" => "AI CPU kernels and collectives", "AI CPU 算子与通信";
    FftsCounters: "ffts_profile.data" => "Hardware counters", "硬件计数器";
    CubeCounters: "aicore.data" => "Hardware counters", "硬件计数器";
    VectorCounters: "aiVectorCore.data" => "Hardware counters", "硬件计数器";
    Frequency: "lpmFreqConv.data" | "lpmInfoConv.data" => "AI Core frequency", "AI Core 频率";
    DeviceMemory: "npu_mem.data" | "npu_mem.app" => "Device memory", "Device 内存";
    ModuleMemory: "npu_module_mem.data" => "Memory by module", "各模块内存";
    Strategy: "Framework.parallel_strategy" => "The parallel strategy", "并行策略";
    FrameworkOps: "torch.op_range" => "Framework operators", "框架算子";
    QueueMarks: "torch.op_mark" => "The launch queue", "下发队列";
    FrameworkMemory: "torch.memory_usage" => "Framework allocations", "框架内存申请";
    Gc: "torch.gc_record" => "Garbage collection", "垃圾回收";
    PythonEvents: "torch.python_tracer_func" => "Python calls", "Python 调用";
    PythonNames: "torch.python_tracer_hash" => "Names of Python calls", "Python 调用名称";
    OldPythonEvents: "torch.python_func_call" => "Python calls", "Python 调用";
    OldPythonModules: "torch.python_module_call" => "Python module calls", "Python 模块调用";
}

/// What a kind holds, if no table or finding depends on it. Other kinds that are not read deserve a notice.
pub fn unused(name: &str) -> Option<Text> {
    let bare = ["compact.", "additional.", "variable."].iter().find_map(|prefix| name.strip_prefix(prefix));
    Some(match bare.unwrap_or(name).trim_end_matches(".data") {
        "node_attr_info" | "fusion_op_info" | "graph_id_map" => {
            text!("operator attributes and graph names", "算子属性与图名称")
        }
        "memcpy_info" | "memcpy_ext_info" | "memset_info" | "memory_application" => {
            text!("details of memory requests and copies", "内存申请与拷贝明细")
        }
        "logic_stream_info" | "stream_sq_info" | "Multi_Thread" => text!("stream and thread maps", "Stream 与线程映射"),
        "hbm" | "ddr" | "llc" | "qos" | "stars_soc_profile" => text!("memory bandwidth samples", "内存带宽采样"),
        "hccs" | "pcie" | "nic" | "roce" | "ub" | "netdev_stats" => text!("link counter samples", "链路计数采样"),
        "l2_cache" | "socpmu" => text!("cache and TLB counters", "缓存与 TLB 计数"),
        "torch.param_tensor_info" => text!("the addresses of parameters", "参数张量的地址"),
        "dvpp" | "tscpu" | "ai_ctrl_cpu" => {
            text!("load samples of the device's other processors", "Device 其他处理器的负载采样")
        }
        system if system.starts_with("host_") || system.ends_with("Memory") || system.ends_with("CpuUsage") => {
            text!("operating system samples", "操作系统采样")
        }
        _ => return None,
    })
}
