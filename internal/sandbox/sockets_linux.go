//go:build amd64 || arm64

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

const socketType = allBits &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)

// socketFilter decides which sockets can be made. That is the only place to
// decide, since a filter cannot see the address that a socket is given later.
func socketFilter(p plan) filter {
	refuse := fail(unix.EPERM)

	// One of a pair of datagram sockets could still send to any address. The other
	// kinds stay connected for good, except that before Linux 6.2 a race could
	// free one of a pair of packet sockets to connect again.
	kinds := []uint32{unix.SOCK_STREAM}
	if !p.Network || p.abi >= truncateABI {
		kinds = append(kinds, unix.SOCK_SEQPACKET)
	}
	pair := slices.Concat(whenArg(0, allBits, allowIf(1, socketType, unix.EPERM, kinds...), unix.AF_UNIX), refuse)

	create, use := refuse, refuse
	if p.Network {
		// The protocol matters: the same two types also give ICMP, SCTP and more.
		tcpOrUDP := slices.Concat(
			whenArg(1, socketType, allowIf(2, allBits, unix.EPERM, 0, unix.IPPROTO_TCP), unix.SOCK_STREAM),
			whenArg(1, socketType, allowIf(2, allBits, unix.EPERM, 0, unix.IPPROTO_UDP), unix.SOCK_DGRAM),
			refuse)
		create, use = slices.Concat(whenArg(0, allBits, tcpOrUDP, unix.AF_INET, unix.AF_INET6), refuse), allow
	}
	return slices.Concat(
		when(pair, unix.SYS_SOCKETPAIR),
		when(create, unix.SYS_SOCKET),
		when(use, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4),
	)
}
