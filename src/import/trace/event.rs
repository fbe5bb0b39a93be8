//! The fields of a Chrome trace event that the profiler's traces use.

use serde::{Deserialize, Serialize};

use crate::import::json::Scalar;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Event<'a> {
    #[serde(borrow)]
    pub ph: Scalar<'a>,
    pub name: Scalar<'a>,
    pub cat: Scalar<'a>,
    pub pid: Scalar<'a>,
    pub tid: Scalar<'a>,
    pub ts: Scalar<'a>,
    pub dur: Scalar<'a>,
    pub id: Scalar<'a>,
    pub args: Option<Args<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Args<'a> {
    #[serde(borrow)]
    pub name: Scalar<'a>,
    pub labels: Scalar<'a>,

    pub level: Scalar<'a>,
    pub connection_id: Scalar<'a>,
    #[serde(rename = "Input Dims")]
    pub input_shapes: Scalar<'a>,
    #[serde(rename = "Sequence number")]
    pub sequence: Scalar<'a>,
    #[serde(rename = "Call stack")]
    pub stack: Scalar<'a>,

    #[serde(rename = "Task Type")]
    pub task_type: Scalar<'a>,
    #[serde(rename = "Task Id")]
    pub task: Scalar<'a>,
    #[serde(rename = "Physic Stream Id")]
    pub stream: Scalar<'a>,
    #[serde(rename = "Model Id", alias = "model id")]
    pub model: Scalar<'a>,
    #[serde(rename = "Subtask Id")]
    pub context: Scalar<'a>,
    #[serde(rename = "Iteration ID")]
    pub iteration: Scalar<'a>,

    pub data_type: Scalar<'a>,
    pub alg_type: Scalar<'a>,
    pub count: Scalar<'a>,
    pub rank_size: Scalar<'a>,
    pub relay: Scalar<'a>,
    pub retry: Scalar<'a>,

    #[serde(rename = "transport type")]
    pub transport: Scalar<'a>,
    #[serde(rename = "link type")]
    pub link: Scalar<'a>,
    #[serde(rename = "rdma type", alias = "rdma_type")]
    pub rdma_type: Scalar<'a>,
    #[serde(rename = "src rank")]
    pub source: Scalar<'a>,
    #[serde(rename = "dst rank")]
    pub destination: Scalar<'a>,
    #[serde(rename = "size(Byte)")]
    pub bytes: Scalar<'a>,

    #[serde(rename = "MHz")]
    pub mhz: Scalar<'a>,
    #[serde(rename = "KB")]
    pub kilobytes: Scalar<'a>,
}
