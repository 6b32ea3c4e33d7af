import type { MIMEType } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import sniffEncoding from "html-encoding-sniffer";

/** Decodes by the byte order mark, else the header's charset, else an HTML `<meta>` tag, else as UTF-8. */
export function decodeBody(bytes: Uint8Array, type: MIMEType | undefined): string {
  const encoding = sniffEncoding(bytes, {
    xml: type !== undefined && type.essence !== "text/html",
    transportLayerEncodingLabel: type?.params.get("charset") ?? undefined,
    defaultEncoding: "UTF-8",
  });
  return legacyHookDecode(bytes, encoding);
}
