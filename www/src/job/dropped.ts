/** The files of a drop or of a file input. */

import type { DroppedFile } from '../worker/calls';

export function pickedFiles(files: FileList | null): DroppedFile[] {
  return [...(files ?? [])].map((blob) => ({ path: blob.webkitRelativePath || blob.name, blob }));
}

/** Must be called during the drop event: the browser empties the transfer afterwards. */
export async function droppedFiles(transfer: DataTransfer): Promise<DroppedFile[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (entries.length === 0) return pickedFiles(transfer.files);
  return (await Promise.all(entries.map(filesBelow))).flat();
}

async function filesBelow(entry: FileSystemEntry): Promise<DroppedFile[]> {
  if (entry.isFile) {
    const path = entry.fullPath.slice(1);
    // One that cannot be had, such as a dangling link, is listed as an empty file instead of failing the drop.
    const blob = await new Promise<Blob>((resolve) =>
      (entry as FileSystemFileEntry).file(resolve, () => resolve(new Blob())),
    );
    return [{ path, blob }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return (await Promise.all(children.map(filesBelow))).flat();
    children.push(...batch);
  }
}
