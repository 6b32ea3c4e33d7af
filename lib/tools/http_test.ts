import assert from "node:assert/strict";
import { isPublicAddress } from "./http.ts";

Deno.test("isPublicAddress() accepts the public internet alone", { permissions: "none" }, () => {
  const inward = `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1 172.31.255.255
    192.0.0.8 192.168.1.1 198.18.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 2001:db8::1 2001::1 2002:7f00:1:: 100::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 ::7f00:1 ::11.0.0.1 ::ffff:0:7f00:1 64:ff9b::a00:1 64:ff9b:1::b00:1
    2130706433 0x7f.1 011.0.0.1 localhost`;
  assert.deepEqual(inward.split(/\s+/).filter(isPublicAddress), []);
  const outward = "11.0.0.1 100.128.0.1 172.15.255.255 172.32.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::b00:1".split(" ");
  assert.deepEqual(outward.filter(isPublicAddress), outward);
});
