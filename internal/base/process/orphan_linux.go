package process

import "syscall"

// endWithParent covers the case in which we are killed and cannot clean up.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
