//! Actions against faulty cards and links.

use super::Project::*;
use super::{Action, declare};

const COLLECTOR: &str = "scripts/package/custom/driver/common/scripts/npu_log_collect.sh";

declare! { NETWORK_ACTIONS:
    CHECK_CARD = Action::general(
        "Check the card's temperature, power cap and memory errors",
        "检查该卡的温度、功率限制和内存错误",
    ).with(&[Driver.sets("npu-smi info", COLLECTOR)]);
    CHECK_CARD_SHARING = Action::general("Check that no other process uses the card", "确认没有其他进程占用该卡")
        .with(&[Driver.sets("npu-smi info", COLLECTOR)]);
    REPLACE_CARD = Action::general(
        "If it stays slow with the ranks swapped, take it out of the job",
        "若调换 Rank 后该卡仍然慢，请将其移出任务",
    );
    CHECK_PORTS = Action::general(
        "Check the speed and the optical module of both ports, and the switch ports between them",
        "检查两端网口的速率、光模块以及中间的交换机端口",
    ).with(&[Driver.sets("hccn_tool -i <device> -speed -g, -optical -g", COLLECTOR)]);
    CHECK_LINK_FLAPS = Action::general("Look for link flaps on these cards", "检查这些卡的链路是否闪断")
        .with(&[Hccl.sets("hccn_tool -i <device> -link_stat -g", "docs/zh/user_guide/fault_diagnosis/task_exec_stage.md")]);
    CHECK_DROP_COUNTERS = Action::general(
        "Read the drop and retry counters of these cards and their switch ports",
        "查看这些卡及其交换机端口的丢包和重传计数",
    ).with(&[Hccl.sets("hccn_tool -i <device> -stat -g", "docs/zh/user_guide/perf_analysis/switch_congestion_loss.md")]);
    MATCH_FLOW_CONTROL = Action::general(
        "Turn PFC on for the job's queue, on both the cards and the switches",
        "在卡侧和交换机侧为任务所用队列同时开启 PFC",
    ).with(&[Hccl.sets("HCCL_RDMA_TC, HCCL_RDMA_SL", "docs/zh/user_guide/hccl_env/HCCL_RDMA_TC.md")]);
    CHECK_HCCS_LANES = Action::by_setting(
        "Check the HCCS lanes and error counters of these cards",
        "检查这些卡的 HCCS 链路状态和误码计数",
        &[Driver.sets("npu-smi info -t hccs -i <card> -c <chip>", COLLECTOR)],
    );
    CHECK_LINK_SHARING = Action::general("Check whether another job uses the link", "确认是否有其他任务占用该链路");
    CONFIRM_WITH_LINK_TEST = Action::general(
        "Confirm with a bandwidth test, then replace the cable or the node",
        "用带宽测试确认后，更换线缆或节点",
    ).with(&[Hccl.sets("HCCL Test", "docs/en/build/build.md")]);
}
