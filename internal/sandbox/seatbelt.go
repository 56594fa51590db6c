package sandbox

import (
	"slices"
	"strings"
)

// seatbeltBase grants no network, no Mach service (the keychain is one), no
// IPC, and none of the sysctls that show other processes' arguments.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.version"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
`

const seatbeltDevices = `(allow file-read* (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// seatbeltNetwork includes one Unix socket and a few Mach services, because
// macOS looks up names and checks certificates in daemons.
const seatbeltNetwork = `(allow network-outbound (remote tcp "*:*") (remote udp "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local tcp "*:*") (local udp "*:*"))
(allow mach-lookup
  (global-name "com.apple.dnssd.service" "com.apple.system.opendirectoryd.libinfo"
    "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.trustd" "com.apple.trustd.agent"))
`

const seatbeltRead, seatbeltWrite = "file-read* file-map-executable", "file-write* file-link"

// seatbeltProfile returns the profile for macOS's sandbox-exec, in which the
// last rule that matches decides. It builds everywhere, to be tested anywhere.
func seatbeltProfile(p plan, system []string) string {
	guarded := slices.Concat(p.Deny, p.ReadOnly)
	var pinned []string
	for _, path := range guarded {
		pinned = append(pinned, above(path)...)
	}
	profile := seatbeltBase +
		seatbeltRule("allow "+seatbeltRead, "subpath", slices.Concat(system, p.Read, p.Write)) +
		seatbeltRule("allow "+seatbeltWrite, "subpath", p.Write) +
		seatbeltRule("deny process-exec "+seatbeltRead, "subpath", p.Deny) +
		seatbeltExposed(p) +
		seatbeltRule("deny "+seatbeltWrite, "subpath", guarded) +
		seatbeltRule("deny file-write-unlink file-write-create", "literal", pinned) +
		seatbeltRule("allow "+seatbeltRead+" "+seatbeltWrite, "subpath", []string{p.temp}) +
		seatbeltDevices
	if p.Network {
		profile += seatbeltNetwork
	}
	return profile
}

func seatbeltExposed(p plan) string {
	var rules strings.Builder
	// Sorting puts a folder before those inside it, which must have the last word.
	for _, folder := range slices.Sorted(slices.Values(p.Expose)) {
		inside := slices.DeleteFunc(p.stillDenied(folder), func(path string) bool {
			return !leadsTo(folder, path) && !leadsTo(path, folder)
		})
		rules.WriteString(seatbeltRule("allow file-read-metadata", "literal", above(folder)))
		rules.WriteString(seatbeltRule("allow process-exec "+seatbeltRead, "subpath", []string{folder}))
		rules.WriteString(seatbeltRule("deny process-exec "+seatbeltRead, "subpath", inside))
	}
	return rules.String()
}

func seatbeltRule(action, filter string, paths []string) string {
	if len(paths) == 0 {
		return "" // a rule with no filter would match every file
	}
	var rule strings.Builder
	rule.WriteString("(" + action)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		rule.WriteString("\n  (" + filter + " " + schemeString(path) + ")")
	}
	return rule.String() + ")\n"
}

// schemeString is not [strconv.Quote], whose \u escapes Scheme does not know.
func schemeString(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}
