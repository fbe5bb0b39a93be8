/** A source line or a frame, from its file's name on. */
export function withoutFolders(place: string): string {
  return place.slice(Math.max(place.lastIndexOf('/'), place.lastIndexOf('\\')) + 1);
}
