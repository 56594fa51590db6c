package fetch

import (
	"net/netip"
	"slices"
	"strings"
)

// plainlyPrivate says whether a host is known to be private without a lookup.
func plainlyPrivate(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && private(address) || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

var (
	// These are not on the public internet, though netip counts them as global.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carriers' NAT, and mesh VPNs
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 wrap an IPv4 address
		netip.MustParsePrefix("2002::/16"),
		netip.MustParsePrefix("fec0::/10"),
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func private(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) })
}
