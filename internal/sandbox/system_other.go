//go:build !darwin && !(linux && (amd64 || arm64))

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
)

// Main does nothing on a system that has no sandbox.
func Main() {}

func supported() error {
	return fmt.Errorf("there is no sandbox for %s/%s; use Linux on amd64 or arm64, or macOS", runtime.GOOS, runtime.GOARCH)
}

// Nothing gets past supported to use these.

const trialRemedy = ""

var systemFolders []string

func systemSecrets() []string { return nil }
func wrap(*exec.Cmd, plan)    { panic("unreachable") }
