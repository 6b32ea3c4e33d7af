import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** An IPv6-only network reaches every IPv4 host through this prefix, so the IPv4 address inside decides. */
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

/** Whether an IP address belongs to the public internet. Text that is no address does not. */
export function isPublicAddress(text: string): boolean {
  if (ipaddr.IPv4.isValidFourPartDecimal(text)) return ipaddr.IPv4.parse(text).range() === "unicast";
  // ipaddr.js takes the obsolete form ::1.2.3.4 for a mapped address.
  if (!ipaddr.IPv6.isValid(text) || /^::\d+\./.test(text)) return false;
  const address = ipaddr.IPv6.parse(text);
  if (address.isIPv4MappedAddress() || address.match(NAT64)) {
    return isPublicAddress(address.toByteArray().slice(12).join("."));
  }
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}
