/** The single-file app, and the report file: the same with a bundle after it. */

import type { DroppedFile } from '../worker/calls';
import { failure } from '../worker/failure';

export const OFFLINE_APP = 'npulens-offline.html';
const BUNDLE_NAME = 'report.npulens';

/** A bundle is embedded in pieces, since a string cannot be of any length. */
const PIECE_BYTES = 12 << 20;
/** A proxy may add a script of its own at either end. */
const MARK_BYTES = 1 << 16;

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

function toBase64(piece: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ''));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(piece);
  });
}

/** The bundle of a report file, taken out of the document. */
export function takeEmbeddedBundle(): Promise<DroppedFile> | null {
  const pieces = [...document.querySelectorAll('script[data-bundle]')];
  if (pieces.length === 0) return null;
  for (const piece of pieces) piece.remove();
  return decoded(pieces);
}

async function decoded(pieces: Element[]): Promise<DroppedFile> {
  try {
    return { path: BUNDLE_NAME, blob: new Blob(pieces.map((piece) => fromBase64(piece.textContent))) };
  } catch {
    throw failure('This report file is damaged. Ask for it again.', '此报告文件已损坏，请重新获取。');
  }
}

/** The site keeps the single-file app beside itself; the app, which cannot fetch itself from disk, is its own head. */
export async function offlineApp(): Promise<Blob> {
  const own = [...document.querySelectorAll('[data-app]')].map((element) => element.outerHTML);
  if (own.length > 0)
    return new Blob(['<!doctype html>\n<html lang="en">\n', own.join('\n'), '\n<body data-state="empty">\n']);
  const response = await fetch(OFFLINE_APP).catch(() => null);
  const app = response?.ok ? await response.blob().catch(() => null) : null;
  if (app && (await isApp(app))) return app;
  if (app) {
    throw failure(
      `This site sent another page in place of ${OFFLINE_APP}, perhaps a sign-in page, so nothing was saved. Sign in again in another tab, or save a bundle instead.`,
      `本站点返回的不是 ${OFFLINE_APP}，而是其他页面（可能是登录页），因此未保存任何内容。请在另一个标签页重新登录，或改为保存数据包。`,
    );
  }
  throw failure(
    `${OFFLINE_APP} could not be fetched from this site. Check the connection, or save a bundle instead.`,
    `无法从本站点获取 ${OFFLINE_APP}。请检查网络连接，或改为保存数据包。`,
  );
}

/** Whether `page` begins and ends as the single-file app does. */
async function isApp(page: Blob): Promise<boolean> {
  const [head, tail] = await Promise.all([page.slice(0, MARK_BYTES).text(), page.slice(-MARK_BYTES).text()]);
  return head.includes('<meta data-app ') && tail.includes('<body data-state="empty">');
}

export async function reportFile(bundle: Blob): Promise<Blob> {
  const parts = [await offlineApp()];
  for (let start = 0; start < bundle.size; start += PIECE_BYTES) {
    const text = await toBase64(bundle.slice(start, start + PIECE_BYTES));
    parts.push(new Blob(['<script type="text/plain" data-bundle>', text, '</script>\n']));
  }
  return new Blob(parts);
}
