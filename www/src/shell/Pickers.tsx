import { createRef } from 'preact';
import { pickedFiles } from '../job/dropped';
import { openFiles } from '../job/open';

const folderInput = createRef<HTMLInputElement>();
const filesInput = createRef<HTMLInputElement>();

export const pickFolder = () => folderInput.current?.click();
export const pickFiles = () => filesInput.current?.click();

function openPicked(event: Event) {
  const input = event.currentTarget as HTMLInputElement;
  openFiles(pickedFiles(input.files));
  // Otherwise choosing the same files again would not be a change.
  input.value = '';
}

/** The page's two file inputs, which buttons elsewhere open. */
export function Pickers() {
  return (
    <>
      <input ref={folderInput} type="file" {...{ webkitdirectory: true }} hidden onChange={openPicked} />
      <input ref={filesInput} type="file" multiple hidden onChange={openPicked} />
    </>
  );
}
