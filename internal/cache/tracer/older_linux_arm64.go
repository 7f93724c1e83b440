package tracer

import "golang.org/x/sys/unix"

const ownArch = unix.AUDIT_ARCH_AARCH64

func olderProbes() []int32        { return nil }
func olderHandlers() handlerTable { return nil }
