/** Tells a browser that cannot run the page so. It runs first and needs nothing new, since the rest may not start. */

const hasFeatures = [
  () => CSS.supports('grid-template-columns', 'subgrid'), // Chrome and Edge 117
  () => CSS.supports('selector(:has(a))'), // Firefox 121
  () => typeof DecompressionStream === 'function', // Safari 16.4
  () => typeof [].toSorted === 'function',
].every((has) => has());

const TOO_OLD = [
  'This browser is too old for npulens. Use Chrome or Edge 117, Firefox 121, Safari 16.4, or a later one.',
  '此浏览器版本过旧。请使用 Chrome 或 Edge 117、Firefox 121、Safari 16.4 或更高版本。',
];
const NO_WEBASSEMBLY = [
  'npulens needs WebAssembly, which this browser lacks or has turned off. Allow it, or use Chrome or Edge 117, Firefox 121, Safari 16.4, or a later one.',
  'npulens 需要 WebAssembly，但此浏览器不支持或已将其关闭。请启用它，或使用 Chrome 或 Edge 117、Firefox 121、Safari 16.4 或更高版本。',
];

if (!hasFeatures || typeof WebAssembly !== 'object') {
  const message = document.createElement('p');
  message.className = 'banner banner-error old-browser';
  message.setAttribute('role', 'alert');
  message.textContent = (hasFeatures ? NO_WEBASSEMBLY : TOO_OLD).join('\n');
  document.body.prepend(message);
  document.body.className = 'warned';
}
