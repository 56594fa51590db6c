package sandbox

import (
	"fmt"
	"os/exec"
)

const (
	sandboxExec = "/usr/bin/sandbox-exec"
	trialRemedy = "macOS does not nest sandboxes, so run outside any other"
)

var systemFolders = []string{
	"/bin", "/sbin", "/usr", "/opt", "/nix/store", "/private/etc", "/private/var/select",
	"/private/var/db/dyld", "/private/var/db/timezone",
	// Not all of /System, which has the users' files under Volumes/Data.
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app",
}

// networkFiles serve name lookup and TLS, from outside the system's folders.
var networkFiles = []string{"/private/etc/resolv.conf"}

func systemSecrets() []string {
	return append(privateFiles("/private/etc", "/usr/local/etc", "/opt/homebrew/etc"),
		"/dev", "/Library/Keychains", "/private/var/db/dslocal", "/private/var/db/SystemKey")
}

// actAsHelper does nothing on macOS, which needs no helper process.
func actAsHelper() {}

func supported() (abi int, err error) {
	if _, err := exec.LookPath(sandboxExec); err != nil {
		return 0, fmt.Errorf("this macOS has no sandbox (%w); use a Linux virtual machine", err)
	}
	return 0, nil
}

func wrap(cmd *exec.Cmd, p plan) {
	args := []string{sandboxExec, "-p", seatbeltProfile(p, systemFolders), "--", cmd.Path}
	if len(cmd.Args) > 0 {
		args = append(args, cmd.Args[1:]...)
	}
	cmd.Path, cmd.Args = sandboxExec, args
}
