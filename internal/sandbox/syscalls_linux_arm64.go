package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// This architecture has only the newer form of each call.
var (
	harmlessLegacyCalls, legacyOpenCalls []uint32
	brokeredLegacyCalls, legacyGapCalls  handlers
)
