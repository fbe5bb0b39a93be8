/** Fetches a bundle or an archive from the team's own storage, and says why if it cannot. */

import type { Loader } from '../job/state';
import type { Failure } from '../worker/bindings';
import type { DroppedFile } from '../worker/calls';
import { failure } from '../worker/failure';

/** Browsers trust these even from a secure page. */
const LOOPBACK = /^(localhost|.*\.localhost|127(\.\d+){3}|\[::1\])$/;

export async function fetchFile(address: string, { report, abort }: Loader): Promise<DroppedFile> {
  const url = checked(address);
  // Without the query, which may hold a signature.
  const path = url.origin + url.pathname;
  report({ path });
  const response = await fetch(url, { signal: abort }).catch(async () => {
    throw await unreachable(url, abort);
  });
  if (!response.ok || !response.body) throw refused(path, response.status);
  if (response.headers.get('content-type')?.startsWith('text/html')) throw isPage(path);

  const total = Number(response.headers.get('content-length')) || undefined;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      report({ path, bytes, total });
      controller.enqueue(chunk);
    },
  });
  const blob = await new Response(response.body.pipeThrough(counter)).blob().catch(() => {
    throw failure(
      `The download of ${path} broke off. Reload the page to try again.`,
      `${path} 下载中断，请刷新页面重试。`,
    );
  });
  return { path: fileName(url), blob };
}

function checked(address: string): URL {
  const url = parsed(address);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw failure(
      `“${address}” is not an http or https address. To open a file on this computer, drop it on the page.`,
      `“${address}”不是 http 或 https 地址。如需打开本机文件，请将其拖入页面。`,
    );
  }
  if (location.protocol === 'https:' && url.protocol === 'http:' && !LOOPBACK.test(url.hostname)) {
    throw failure(
      `This page is served over https, so the browser blocks ${url.origin} as mixed content. Use an https address, or download the file and drop it here.`,
      `本页面通过 https 访问，浏览器会将 ${url.origin} 作为混合内容拦截。请改用 https 地址，或先下载文件再拖入。`,
    );
  }
  return url;
}

function parsed(address: string): URL | null {
  try {
    return new URL(address, location.href);
  } catch {
    return null;
  }
}

function fileName(url: URL): string {
  const name = url.pathname.split('/').at(-1) || url.hostname;
  return new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? name;
}

/** The browser hides why a request failed. One whose answer it need not show tells a refusal from silence. */
async function unreachable(url: URL, signal: AbortSignal): Promise<Failure> {
  const answers = await fetch(url, { method: 'HEAD', mode: 'no-cors', signal }).catch(() => null);
  if (!answers) {
    return failure(
      `${url.origin} cannot be reached. Check the address, the network or VPN, and the server's certificate.`,
      `无法连接 ${url.origin}。请检查地址、网络或 VPN，以及服务器证书。`,
    );
  }
  const header = `Access-Control-Allow-Origin: ${location.protocol === 'file:' ? '*' : location.origin}`;
  return failure(
    `${url.origin} answers, but does not let this page read the file (CORS). Have the server send “${header}”, or download the file and drop it here.`,
    `${url.origin} 有响应，但不允许本页面读取该文件（CORS 跨域限制）。请让服务器返回“${header}”，或先下载文件再拖入。`,
  );
}

function refused(path: string, status: number): Failure {
  if (status === 404 || status === 410) {
    return failure(
      `There is no file at ${path} (HTTP ${status}). It may have been moved or deleted.`,
      `${path} 不存在（HTTP ${status}），可能已被移动或删除。`,
    );
  }
  if (status === 401 || status === 403) {
    return failure(
      `${path} needs a login, or its signed address has expired (HTTP ${status}). Download the file and drop it here.`,
      `${path} 需要登录，或其签名地址已过期（HTTP ${status}）。请先下载文件再拖入。`,
    );
  }
  return failure(`The server answered HTTP ${status} for ${path}.`, `服务器对 ${path} 返回了 HTTP ${status}。`);
}

function isPage(path: string): Failure {
  return failure(
    `${path} is a web page, perhaps a login or a preview, not a bundle or an archive. Use the file's direct download address.`,
    `${path} 是一个网页（可能是登录页或预览页），而不是数据包或压缩包。请使用文件的直接下载地址。`,
  );
}
