package embedding

import "golang.org/x/sys/cpu"

// kernels lists what this processor can run, fastest first.
func kernels() (all []namedKernel) {
	if cpu.X86.HasAVX512F {
		all = append(all, namedKernel{"AVX-512", kernelAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		all = append(all, namedKernel{"AVX2", kernelAVX2})
	}
	return all
}

//go:noescape
func kernelAVX512(c, a, b, bias *float32, depth, width, rowStep, colStep int)

//go:noescape
func kernelAVX2(c, a, b, bias *float32, depth, width, rowStep, colStep int)
