const PADDING_PX = 22;
const SORT_MARK_PX = 12;
const MAX_WIDTH_PX = 300;
/** Only the longest few texts are measured. */
const MEASURED = 12;

const ruler = document.createElement('canvas').getContext('2d');

function widest(texts: string[], weight: number): number {
  if (!ruler) return MAX_WIDTH_PX;
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  ruler.font = `${weight} ${fontSize} ${fontFamily}`;
  return Math.max(0, ...texts.map((text) => ruler.measureText(text).width * 1.02));
}

/** A column width that fits the header and a sample of the cells. */
export function fittingWidth(header: string, samples: string[]): number {
  // The page's digits are all of one width, so many figures are measured as one.
  const patterns = new Set(samples.map((text) => text.slice(0, MAX_WIDTH_PX / 3).replace(/\d/g, '0')));
  const longest = [...patterns].sort((left, right) => right.length - left.length).slice(0, MEASURED);
  const width = Math.max(widest([header], 600) + SORT_MARK_PX, widest(longest, 400));
  return Math.ceil(Math.min(width + PADDING_PX, MAX_WIDTH_PX));
}
