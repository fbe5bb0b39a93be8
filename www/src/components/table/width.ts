const PADDING_PX = 22;
const SORT_MARK_PX = 12;
const MAX_WIDTH_PX = 300;
/** Only the longest few texts are measured. */
const MEASURED = 8;

const ruler = document.createElement('canvas').getContext('2d');

function textWidth(text: string, weight: number): number {
  if (!ruler) return MAX_WIDTH_PX;
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  ruler.font = `${weight} ${fontSize} ${fontFamily}`;
  // The page's digits are all of one width.
  return ruler.measureText(text.replace(/\d/g, '0')).width * 1.02;
}

/** A column width that fits the header and a sample of the cells. */
export function fittingWidth(header: string, samples: string[]): number {
  const longest = [...new Set(samples)].sort((left, right) => right.length - left.length).slice(0, MEASURED);
  const widths = [textWidth(header, 600) + SORT_MARK_PX, ...longest.map((text) => textWidth(text, 400))];
  return Math.ceil(Math.min(Math.max(...widths) + PADDING_PX, MAX_WIDTH_PX));
}
