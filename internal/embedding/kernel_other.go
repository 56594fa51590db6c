//go:build !amd64 && !arm64

package embedding

func kernels() []namedKernel { return nil }
