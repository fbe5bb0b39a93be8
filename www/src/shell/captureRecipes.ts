/** How to capture with each framework. `docs/capture.md` has the same code, which a test holds it to. */

export interface CaptureRecipe {
  name: string;
  code: string;
  note: [en: string, zh: string];
}

export const CAPTURE_RECIPES: [CaptureRecipe, ...CaptureRecipe[]] = [
  {
    name: 'torch_npu',
    code: `from torch_npu import profiler as p

with p.profile(
    activities=[p.ProfilerActivity.CPU, p.ProfilerActivity.NPU],
    schedule=p.schedule(wait=0, warmup=1, active=3, repeat=1, skip_first=10),
    on_trace_ready=p.tensorboard_trace_handler("./profile"),
    experimental_config=p._ExperimentalConfig(
        profiler_level=p.ProfilerLevel.Level1,
        aic_metrics=p.AiCMetrics.PipeUtilization,
    ),
) as prof:
    for batch in loader:
        train_step(batch)
        prof.step()`,
    note: [
      'Level1 gives the shapes of kernels and the traffic of links. Add profile_memory=True for memory, and with_stack=True for lines of code; stacks slow the host down.',
      'Level1 提供算子 shape 和链路流量。需要内存数据请加 profile_memory=True，需要代码位置请加 with_stack=True（调用栈会拖慢 Host）。',
    ],
  },
  {
    name: 'vLLM-Ascend',
    code: `vllm serve MODEL --profiler-config \\
    '{"profiler": "torch", "torch_profiler_dir": "./profile", "torch_profiler_with_stack": false}'

curl -X POST http://localhost:8000/start_profile
# send requests for a few seconds
curl -X POST http://localhost:8000/stop_profile`,
    note: [
      'It always captures at Level1. Start and stop each server, if prefill and decode run apart. Older releases take the folder from VLLM_TORCH_PROFILER_DIR.',
      '固定以 Level1 采集。PD 分离时需对每个服务分别启停。较早的版本通过 VLLM_TORCH_PROFILER_DIR 指定目录。',
    ],
  },
  {
    name: 'SGLang',
    code: `SGLANG_TORCH_PROFILER_DIR=./profile python -m sglang.launch_server \\
    --model-path MODEL --device npu --attention-backend ascend

# while requests are running
curl -X POST http://localhost:30000/start_profile \\
    -H 'Content-Type: application/json' -d '{"num_steps": 10}'`,
    note: [
      'It stops by itself. Add "profile_by_stage": true to capture prefill and decode apart. Some releases capture at Level0, which has no shapes.',
      '采集会自动停止。加上 "profile_by_stage": true 可分别采集 prefill 和 decode。部分版本以 Level0 采集，没有 shape。',
    ],
  },
  {
    name: 'MindSpeed',
    code: `--profile --profile-step-start 10 --profile-step-end 13 \\
--profile-ranks -1 --profile-level level1 --profile-with-cpu \\
--profile-save-path ./profile`,
    note: [
      'Add these to the training command, also for MindSpeed-LLM; -1 is all ranks. Add --profile-with-memory for memory, and --profile-with-stack for lines of code.',
      '将这些参数加入训练命令，MindSpeed-LLM 同样适用；-1 表示全部 Rank。需要内存数据请加 --profile-with-memory，需要代码位置请加 --profile-with-stack。',
    ],
  },
  {
    name: 'verl',
    code: `global_profiler.tool=npu \\
global_profiler.steps='[2]' \\
global_profiler.save_path=./profile \\
actor_rollout_ref.actor.profiler.enable=True \\
actor_rollout_ref.actor.profiler.all_ranks=True \\
actor_rollout_ref.actor.profiler.tool_config.npu.level=level1 \\
actor_rollout_ref.actor.profiler.tool_config.npu.contents='[npu,cpu]' \\
actor_rollout_ref.actor.profiler.tool_config.npu.discrete=True`,
    note: [
      'Add these to the trainer’s command. Each stage, such as actor_update, gets folders of its own: drop those of one stage. The roles rollout and ref take the same settings.',
      '将这些参数加入训练命令。每个阶段（如 actor_update）各有自己的文件夹，请拖入同一阶段的文件夹。rollout 和 ref 角色的设置方式相同。',
    ],
  },
  {
    name: 'msprof',
    code: 'msprof --output=./profile --task-time=l1 python train.py',
    note: [
      'For any program. It records the whole run, without steps or framework operators, so keep the run short.',
      '适用于任意程序。它会记录整个运行过程，且没有 step 标记和框架算子，因此请缩短运行时间。',
    ],
  },
];
