/** Work that takes a while, such as a large download. It goes on in any view, with its progress and Cancel in sight. */

import { signal } from '@preact/signals';
import { attempt } from './actions';
import { job } from './state';

export interface Task {
  /** Only one task of a name runs at a time. */
  name: string;
  label(): string;
  /** From 0 to 1, where that is known. */
  done?: number;
  cancel(): void;
}

export const tasks = signal<Task[]>([]);

export function isRunning(name: string): boolean {
  return tasks.value.some((task) => task.name === name);
}

type Work = (abort: AbortSignal, report: (done: number) => void) => Promise<unknown>;

/** Opening another job cancels it. A failure shows at the top of the page. */
export async function runTask(name: string, label: () => string, work: Work) {
  if (isRunning(name)) return;
  const [controller, engine] = [new AbortController(), job.value?.engine];
  const cancel = () => controller.abort();
  const stopWatching = job.subscribe((open) => open?.engine !== engine && cancel());
  const report = (done: number) => {
    tasks.value = tasks.value.map((task) => (task.name === name ? { ...task, done } : task));
  };
  tasks.value = [...tasks.value, { name, label, cancel }];
  await attempt(() => work(controller.signal, report));
  stopWatching();
  tasks.value = tasks.value.filter((task) => task.name !== name);
}
