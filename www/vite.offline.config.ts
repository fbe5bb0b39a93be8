/** Builds the whole app as one HTML file beside the site. A report file is this with a bundle after it. */

import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { mergeConfig, type Plugin } from 'vite';
import site from './vite.config.ts';

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const hashOf = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** The site's policy, with this file's own script and style in place of the site's origin. */
function policy(script: string, style: string): string {
  const sitePolicy = /content="(default-src[^"]*)"/.exec(readFileSync(local('index.html'), 'utf8'))?.[1];
  if (!sitePolicy) throw new Error('index.html has no Content-Security-Policy');
  return sitePolicy
    .replace("script-src 'self'", `script-src ${hashOf(script)}`)
    .replace("style-src 'self'", `style-src ${hashOf(style)}`)
    .replace("worker-src 'self'", 'worker-src blob:')
    .replaceAll(" 'self'", '');
}

/** Every element is marked, so that the app can copy itself into a report file. */
function html(code: string, style: string): string {
  // These would end the script element, or keep it from ending. They occur only in strings.
  const script = code.replace(/<(?=\/?script|!--)/gi, '\\x3C');
  const wasm = gzipSync(readFileSync(local('generated/npulens_bg.wasm'))).toString('base64');
  const logo = readFileSync(local('src/shell/logo.svg')).toString('base64');
  return `<!doctype html>
<html lang="en">
<meta data-app charset="utf-8">
<meta data-app http-equiv="Content-Security-Policy" content="${policy(script, style)}">
<meta data-app name="viewport" content="width=device-width, initial-scale=1">
<meta data-app name="referrer" content="no-referrer">
<meta data-app name="color-scheme" content="light dark">
<link data-app rel="icon" href="data:image/svg+xml;base64,${logo}">
<style data-app>${style}</style>
<script data-app type="text/plain" id="wasm">${wasm}</script>
<script data-app type="module">${script}</script>
<body data-state="empty">
`;
}

const singleFile: Plugin = {
  name: 'single-file',
  enforce: 'post',
  generateBundle: {
    // Vite finishes dynamic imports in this hook too.
    order: 'post',
    handler(_, files) {
      let [code, style] = ['', ''];
      for (const [name, file] of Object.entries(files)) {
        if (file.type === 'chunk') code += file.code;
        else if (name.endsWith('.css')) style += file.source;
        else throw new Error(`${name} is not inlined in the single-file app`);
        delete files[name];
      }
      this.emitFile({ type: 'asset', fileName: 'npulens-offline.html', source: html(code, style) });
    },
  },
};

export default mergeConfig(site, {
  plugins: [singleFile],
  publicDir: false,
  resolve: { alias: [{ find: /^.*\/locate$/, replacement: local('src/share/locate-offline.ts') }] },
  build: {
    emptyOutDir: false,
    assetsInlineLimit: () => true,
    modulePreload: false,
    chunkSizeWarningLimit: 2000,
    rolldownOptions: { input: local('src/main.tsx'), output: { codeSplitting: false } },
  },
});
