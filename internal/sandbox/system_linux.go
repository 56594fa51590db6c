//go:build amd64 || arm64

package sandbox

import (
	"fmt"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// Versions of Landlock, by what they added.
const (
	minABI      = 2 // Linux 5.19; before it, no file could move between folders
	truncateABI = 3 // Linux 6.2
	ioctlABI    = 5 // Linux 6.10
	scopeABI    = 6 // Linux 6.12: signals and abstract sockets
)

const trialRemedy = "it needs /proc, a writable temporary folder, kernel.yama.ptrace_scope at 0 or 1, " +
	"and a container, if any, that allows Landlock, seccomp listeners and process_vm_readv"

var systemFolders = []string{
	"/bin", "/sbin", "/usr", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/snap",
	"/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/lib/rpm",
}

// kernelFiles are the harmless parts of /dev, /proc and /sys. /proc/self cannot
// be among them, since a rule is for one folder and each process has its own.
var kernelFiles = []string{
	"/dev/random", "/dev/urandom",
	"/proc/cpuinfo", "/proc/filesystems", "/proc/loadavg", "/proc/meminfo", "/proc/stat", "/proc/uptime",
	"/proc/version", "/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
}

// networkFiles serve name lookup and TLS. They are often links that lead out of
// the system's folders, as to /run/systemd/resolve.
var networkFiles = []string{
	"/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem",
}

// sinks are the devices that may be written.
var sinks = []string{"/dev/null", "/dev/zero", "/dev/full"}

// systemSecrets are denied even if a policy grants the root folder.
func systemSecrets() []string {
	return append(privateFiles("/etc", "/usr/local/etc"),
		"/dev", "/proc", "/sys", "/run/secrets", "/run/credentials",
		"/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/etc/krb5.keytab")
}

func supported() (abi int, err error) {
	abi, err = landlock.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("the kernel offers no Landlock (%w); use Linux 5.19 or later, with landlock in its lsm= boot parameter", err)
	}
	if abi < minABI {
		return 0, fmt.Errorf("the kernel has version %d of Landlock and the sandbox needs %d; use Linux 5.19 or later", abi, minABI)
	}
	return abi, nil
}
