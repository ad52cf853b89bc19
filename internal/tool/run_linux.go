package tool

import "syscall"

// endWithParent has the kernel interrupt the tool if this process is killed.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }
