//go:build !darwin && !(linux && (amd64 || arm64))

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

func actAsHelper() {}

func supported() (abi int, err error) {
	return 0, fmt.Errorf("there is no sandbox for %s/%s; use Linux on amd64 or arm64, or macOS", runtime.GOOS, runtime.GOARCH)
}

// Nothing gets past supported to use these.

const trialRemedy = ""

var systemFolders, networkFiles []string

func systemSecrets() []string { return nil }
func wrap(*exec.Cmd, plan)    { panic("unreachable") }
