//! The fields of a Kineto event that are read.

use serde::Deserialize;

use crate::import::json::Scalar;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KinetoEvent<'a> {
    #[serde(borrow)]
    pub ph: Scalar<'a>,
    pub name: Scalar<'a>,
    pub cat: Scalar<'a>,
    pub pid: Scalar<'a>,
    pub tid: Scalar<'a>,
    pub ts: Scalar<'a>,
    pub dur: Scalar<'a>,
    pub args: Option<KinetoArgs<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KinetoArgs<'a> {
    #[serde(borrow)]
    pub correlation: Scalar<'a>,
    #[serde(rename = "External id")]
    pub external_id: Scalar<'a>,
    /// The spelling of 2021. Some versions write both, so it cannot be an alias.
    #[serde(rename = "external id")]
    pub old_external_id: Scalar<'a>,

    #[serde(rename = "Input Dims", alias = "Input dims")]
    pub input_dims: Scalar<'a>,
    #[serde(rename = "Input type")]
    pub input_types: Scalar<'a>,
    #[serde(rename = "Concrete Inputs")]
    pub input_values: Scalar<'a>,
    #[serde(rename = "Sequence number")]
    pub sequence: Scalar<'a>,
    #[serde(rename = "Call stack")]
    pub stack: Scalar<'a>,

    pub device: Scalar<'a>,
    pub stream: Scalar<'a>,
    pub grid: Scalar<'a>,
    pub bytes: Scalar<'a>,
    #[serde(rename = "graph id")]
    pub graph: Scalar<'a>,

    #[serde(rename = "Collective name")]
    pub collective: Scalar<'a>,
    #[serde(rename = "In msg nelems")]
    pub elements_in: Scalar<'a>,
    #[serde(rename = "Out msg nelems")]
    pub elements_out: Scalar<'a>,
    pub dtype: Scalar<'a>,
    #[serde(rename = "Group size")]
    pub group_size: Scalar<'a>,
    #[serde(rename = "Process Group Name")]
    pub group_name: Scalar<'a>,
    #[serde(rename = "Process Group Description")]
    pub group_description: Scalar<'a>,
    #[serde(rename = "Process Group Ranks")]
    pub group_ranks: Scalar<'a>,
    #[serde(rename = "Src Rank")]
    pub source_rank: Scalar<'a>,
    #[serde(rename = "Dst Rank")]
    pub destination_rank: Scalar<'a>,

    #[serde(rename = "Bytes")]
    pub memory_bytes: Scalar<'a>,
    #[serde(rename = "Device Id")]
    pub memory_device: Scalar<'a>,
    #[serde(rename = "Addr")]
    pub address: Scalar<'a>,
    #[serde(rename = "Total Allocated")]
    pub total_allocated: Scalar<'a>,
    #[serde(rename = "Total Reserved")]
    pub total_reserved: Scalar<'a>,
}

impl KinetoArgs<'_> {
    /// The id that an operator shares with the device work that it launched. 0 stands for none.
    pub fn operator_key(&self) -> Option<i64> {
        self.external_id.integer().or(self.old_external_id.integer()).filter(|&id| id > 0)
    }
}
