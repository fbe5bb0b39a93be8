import type { Summary } from '../job/types';

export interface PackOptions {
  summary: boolean;
  keep_identifiers: boolean;
}

export interface KeptTexts {
  scripts: string[];
  libraries: string[];
  names: string[];
}

declare module '../worker/calls' {
  interface Calls {
    link(addressLength: number): string;
    open_link(link: string): Summary;
    markdown(lang: string): string;
    link_markdown(link: string, lang: string): string;
    kept_texts(summary: boolean): KeptTexts;
    pack(options: PackOptions, cancelToken: string): Uint8Array<ArrayBuffer>;
  }
}
